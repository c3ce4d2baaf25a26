/* A cumulative histogram of durations, for the metrics. */
#pragma once

#include <stdint.h>

enum { DURATION_BUCKETS = 11 };

/* Starts zeroed. */
struct histogram {
	uint64_t count, total_us;
	uint64_t within[DURATION_BUCKETS]; /* The number that took no longer than each bound. */
};

/* 1 ms, 3 ms, 10 ms and so on, to 100 s. */
static inline uint64_t histogram_bound_us(unsigned bucket)
{
	uint64_t bound = bucket % 2 ? 3000 : 1000;

	for (unsigned i = 0; i < bucket / 2; i++)
		bound *= 10;
	return bound;
}

static inline void histogram_add(struct histogram *durations, uint64_t us)
{
	durations->count++;
	durations->total_us += us;
	for (unsigned i = 0; i < DURATION_BUCKETS; i++)
		durations->within[i] += us <= histogram_bound_us(i);
}
