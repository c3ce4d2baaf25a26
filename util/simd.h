/*
 * Inner loops over tables. Each has a portable form and one for AVX2, which give the same result.
 * The processor decides between them when the program starts.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SIMD_TILE = 16 };

struct simd_loops {
	uint64_t (*differences)(const uint8_t *a, const uint8_t *b);
	uint64_t (*nonzero)(const uint16_t *values, unsigned count);
	void (*transpose)(const uint8_t *const *from, uint8_t *const *to);
};

extern const struct simd_loops simd_portable;
extern const struct simd_loops *simd_chosen;

/* A bit for each of 64 bytes that is not the same in both. */
static inline uint64_t simd_differences(const uint8_t *a, const uint8_t *b)
{
	return simd_chosen->differences(a, b);
}

/* A bit for each of at most 64 values that is not 0. */
static inline uint64_t simd_nonzero(const uint16_t *values, unsigned count)
{
	return simd_chosen->nonzero(values, count);
}

/* Sets to[i][k] to from[k][i], for a square of SIMD_TILE. */
static inline void simd_transpose(const uint8_t *const *from, uint8_t *const *to)
{
	simd_chosen->transpose(from, to);
}
