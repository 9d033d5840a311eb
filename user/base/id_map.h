/* A hash table from non-zero 64-bit ids to pointers. All zeros is an empty table. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct id_slot {
	uint64_t id; /* 0 if the slot is free */
	void *value;
};

struct id_map {
	struct id_slot *slots;
	size_t capacity;
	size_t count;
};

void *id_map_get(const struct id_map *map, uint64_t id);
/* Replaces any earlier value. Fails only with -ENOMEM. */
int id_map_put(struct id_map *map, uint64_t id, void *value);
/* Returns the value that was there, or NULL. */
void *id_map_remove(struct id_map *map, uint64_t id);
/* Frees the table, not the values. */
void id_map_clear(struct id_map *map);

/* The table must not change during the loop. */
#define id_map_for_each(map, slot)                                                               \
	for (struct id_slot *slot = (map)->slots; slot && slot < (map)->slots + (map)->capacity; \
	     slot++)                                                                             \
		if (slot->id)
