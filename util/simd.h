/*
 * The inner loops that compare and transpose forwarding tables. Each has a portable version and an
 * AVX2 version, which give the same result. The AVX2 versions are selected at program start if the
 * processor supports them.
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

/* Compares 64 bytes, such as two LFT blocks. Bit i of the result is set if a[i] != b[i]. */
static inline uint64_t simd_differences(const uint8_t *a, const uint8_t *b)
{
	return simd_chosen->differences(a, b);
}

/* Bit i of the result is set if values[i] != 0. `count` is at most 64. */
static inline uint64_t simd_nonzero(const uint16_t *values, unsigned count)
{
	return simd_chosen->nonzero(values, count);
}

/* Sets to[i][k] to from[k][i], for all i and k below SIMD_TILE. */
static inline void simd_transpose(const uint8_t *const *from, uint8_t *const *to)
{
	simd_chosen->transpose(from, to);
}
