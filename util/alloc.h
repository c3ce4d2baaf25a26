/*
 * Memory allocation that never returns NULL. Running out of memory aborts the process, and systemd
 * restarts weftd. That is acceptable because the switches keep forwarding meanwhile, and because
 * every input has a size limit that is checked before it allocates.
 */
#pragma once

#include <stddef.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define ALLOCATOR __attribute__((returns_nonnull, warn_unused_result))

/* The caller frees each result. A count of 0 is allowed. */
ALLOCATOR void *xcalloc(size_t count, size_t size);
ALLOCATOR void *xreallocarray(void *old, size_t count, size_t size);
ALLOCATOR void *xmemdup(const void *from, size_t count, size_t size);
ALLOCATOR char *xstrdup(const char *text);
ALLOCATOR __attribute__((format(printf, 1, 2))) char *xasprintf(const char *format, ...);

/*
 * Returns `array` with room for `count` elements, doubling `*capacity` as needed. New elements are
 * zeroed.
 */
ALLOCATOR void *xgrow(void *array, size_t *capacity, size_t count, size_t size);
#define GROW(array, capacity, count) \
	((array) = xgrow((array), &(capacity), (count), sizeof(*(array))))
