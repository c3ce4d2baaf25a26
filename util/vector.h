/*
 * Inner loops over tables. Each has a portable form and one for AVX2, which give the same result.
 * The processor decides between them when the program starts.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { VECTOR_TILE = 16 };

struct vector_loops {
	uint64_t (*differences)(const uint8_t *a, const uint8_t *b);
	uint64_t (*nonzero)(const uint16_t *values, unsigned count);
	void (*transpose)(const uint8_t *const *from, uint8_t *const *to);
};

extern const struct vector_loops vector_portable;
extern const struct vector_loops *vector_chosen;

/* A bit for each of 64 bytes that is not the same in both. */
static inline uint64_t vector_differences(const uint8_t *a, const uint8_t *b)
{
	return vector_chosen->differences(a, b);
}

/* A bit for each of at most 64 values that is not 0. */
static inline uint64_t vector_nonzero(const uint16_t *values, unsigned count)
{
	return vector_chosen->nonzero(values, count);
}

/* Sets to[i][k] to from[k][i], for a square of VECTOR_TILE. */
static inline void vector_transpose(const uint8_t *const *from, uint8_t *const *to)
{
	vector_chosen->transpose(from, to);
}
