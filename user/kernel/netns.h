/* Network namespaces, known by inode number. An open descriptor keeps one alive. */
#pragma once

#include <stdint.h>

/* These return a descriptor, or -ENOENT if the namespace found there is not `inode`. */
int netns_open(const char *path, uint32_t inode);
int netns_of_process(uint32_t pid, uint32_t inode);
int netns_of_socket(int socket, uint32_t inode);

/* The calling thread's own. */
int netns_current(uint32_t *inode);
int netns_enter(int fd);

/* Visits the namespace of every process and every mounted one, so most of them many times. */
void netns_for_each(void (*visit)(void *context, uint32_t inode, const char *path), void *context);
