/*
 * The binary heap of path_search.c: the vertices that have been offered a path, cheapest first. It
 * is inline because the search spends most of its time here.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct heap_entry {
	uint64_t cost;
	uint32_t vertex;
};

/* The owner gives both arrays room for every vertex. */
struct heap {
	struct heap_entry *entries;
	uint32_t *place; /* By vertex, while it is in the heap. */
	uint32_t size;
};

static inline void heap_put(struct heap *heap, uint32_t place, struct heap_entry entry)
{
	heap->entries[place] = entry;
	heap->place[entry.vertex] = place;
}

/* Lowers the cost of a vertex that is in the heap. */
static inline void heap_lower(struct heap *heap, uint32_t vertex, uint64_t cost)
{
	uint32_t place = heap->place[vertex];

	for (; place && heap->entries[(place - 1) / 2].cost > cost; place = (place - 1) / 2)
		heap_put(heap, place, heap->entries[(place - 1) / 2]);
	heap_put(heap, place, (struct heap_entry){ cost, vertex });
}

static inline void heap_add(struct heap *heap, uint32_t vertex, uint64_t cost)
{
	heap->place[vertex] = heap->size++;
	heap_lower(heap, vertex, cost);
}

static inline uint32_t heap_take(struct heap *heap)
{
	const struct heap_entry *entries = heap->entries;
	size_t size = --heap->size, place = 0;
	struct heap_entry cheapest = entries[0], last = entries[size];

	/* `last` is still in the array after the others, so every child has a sibling to read. */
	for (size_t child = 1; child < size; child = 2 * place + 1) {
		child += entries[child + 1].cost < entries[child].cost;
		if (entries[child].cost >= last.cost)
			break;
		heap_put(heap, place, entries[child]);
		place = child;
	}
	heap_put(heap, place, last);
	return cheapest.vertex;
}
