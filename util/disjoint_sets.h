/* Disjoint sets of the numbers from 0 to a count (union-find). */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/alloc.h"

/* Each number starts in a set of its own. The caller frees the array. */
static inline uint32_t *sets_create(uint32_t count)
{
	uint32_t *parents = xcalloc(count, sizeof(*parents));

	for (uint32_t i = 0; i < count; i++)
		parents[i] = i;
	return parents;
}

/* Returns the member that stands for the whole set. */
static inline uint32_t sets_find(uint32_t *parents, uint32_t member)
{
	while (parents[member] != member)
		member = parents[member] = parents[parents[member]];
	return member;
}

/* Returns false if the two were in one set already. */
static inline bool sets_unite(uint32_t *parents, uint32_t a, uint32_t b)
{
	a = sets_find(parents, a);
	b = sets_find(parents, b);
	parents[a] = b;
	return a != b;
}
