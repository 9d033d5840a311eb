#include "base/id_map.h"

#include <errno.h>
#include <stdlib.h>

#define MIN_CAPACITY 16

/* Ids are often consecutive, so they are spread by a multiplicative hash. */
static size_t home_of(const struct id_map *map, uint64_t id)
{
	return (size_t)((id * 0x9e3779b97f4a7c15ULL) >> 32) & (map->capacity - 1);
}

/* The slot that holds `id`, or the free one where it belongs. */
static struct id_slot *probe(const struct id_map *map, uint64_t id)
{
	size_t at = home_of(map, id);

	while (map->slots[at].id && map->slots[at].id != id)
		at = (at + 1) & (map->capacity - 1);
	return &map->slots[at];
}

static int resize(struct id_map *map, size_t capacity)
{
	struct id_map resized = { calloc(capacity, sizeof(struct id_slot)), capacity, map->count };

	if (!resized.slots)
		return -ENOMEM;
	id_map_for_each(map, slot)
		*probe(&resized, slot->id) = *slot;
	free(map->slots);
	*map = resized;
	return 0;
}

void *id_map_get(const struct id_map *map, uint64_t id)
{
	return map->count ? probe(map, id)->value : NULL;
}

int id_map_put(struct id_map *map, uint64_t id, void *value)
{
	struct id_slot *slot;

	if (2 * (map->count + 1) > map->capacity &&
	    resize(map, map->capacity ? 2 * map->capacity : MIN_CAPACITY))
		return -ENOMEM;
	slot = probe(map, id);
	map->count += !slot->id;
	*slot = (struct id_slot){ id, value };
	return 0;
}

void *id_map_remove(struct id_map *map, uint64_t id)
{
	size_t mask = map->capacity - 1;
	struct id_slot *slot = map->count ? probe(map, id) : NULL;
	size_t hole;
	void *value;

	if (!slot || !slot->id)
		return NULL;
	value = slot->value;
	hole = (size_t)(slot - map->slots);
	/* Later entries of the run move back, so that no lookup meets a gap. */
	for (size_t at = (hole + 1) & mask; map->slots[at].id; at = (at + 1) & mask) {
		if (((at - home_of(map, map->slots[at].id)) & mask) >= ((at - hole) & mask)) {
			map->slots[hole] = map->slots[at];
			hole = at;
		}
	}
	map->slots[hole] = (struct id_slot){ 0 };
	map->count--;
	if (map->capacity > 4096 && 16 * map->count < map->capacity)
		(void)resize(map, map->capacity / 4);
	return value;
}

void id_map_clear(struct id_map *map)
{
	free(map->slots);
	*map = (struct id_map){ 0 };
}
