#include "util/simd.h"

static uint64_t differences(const uint8_t *a, const uint8_t *b)
{
	uint64_t bits = 0;

	for (unsigned i = 0; i < 64; i++)
		bits |= (uint64_t)(a[i] != b[i]) << i;
	return bits;
}

static uint64_t nonzero(const uint16_t *values, unsigned count)
{
	uint64_t bits = 0;

	for (unsigned i = 0; i < count; i++)
		bits |= (uint64_t)(values[i] != 0) << i;
	return bits;
}

static void transpose(const uint8_t *const *from, uint8_t *const *to)
{
	for (unsigned i = 0; i < SIMD_TILE; i++)
		for (unsigned k = 0; k < SIMD_TILE; k++)
			to[i][k] = from[k][i];
}

const struct simd_loops simd_portable = { differences, nonzero, transpose };
const struct simd_loops *simd_chosen = &simd_portable;

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))

AVX2 static uint32_t equal_32(const uint8_t *a, const uint8_t *b)
{
	return _mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)a),
						      _mm256_loadu_si256((const void *)b)));
}

AVX2 static uint64_t differences_avx2(const uint8_t *a, const uint8_t *b)
{
	return ~(equal_32(a, b) | (uint64_t)equal_32(a + 32, b + 32) << 32);
}

AVX2 static uint64_t nonzero_8(const uint16_t *values)
{
	__m128i zero = _mm_cmpeq_epi16(_mm_loadu_si128((const void *)values), _mm_setzero_si128());

	return (uint8_t)~_mm_movemask_epi8(_mm_packs_epi16(zero, zero));
}

/* The last group of eight values overlaps the one before, so that no load passes the end. */
AVX2 static uint64_t nonzero_avx2(const uint16_t *values, unsigned count)
{
	if (count < 8)
		return nonzero(values, count);

	uint64_t bits = nonzero_8(values + count - 8) << (count - 8);

	for (unsigned i = 0; i + 8 < count; i += 8)
		bits |= nonzero_8(values + i) << i;
	return bits;
}

/*
 * Write a byte's position as 8 bits: 4 for its row, then 4 for its column. Interleaving the two
 * halves of the tile rotates those bits by one place, so four rounds swap row and column.
 */
AVX2 static void transpose_avx2(const uint8_t *const *from, uint8_t *const *to)
{
	enum { HALF = SIMD_TILE / 2 };
	__m128i rows[2][SIMD_TILE];

#pragma GCC unroll 16
	for (unsigned k = 0; k < SIMD_TILE; k++)
		rows[0][k] = _mm_loadu_si128((const void *)from[k]);
#pragma GCC unroll 4
	for (unsigned round = 0; round < 4; round++) {
		const __m128i *in = rows[round % 2];
		__m128i *out = rows[1 - round % 2];

#pragma GCC unroll 8
		for (size_t k = 0; k < HALF; k++) {
			out[2 * k] = _mm_unpacklo_epi8(in[k], in[k + HALF]);
			out[2 * k + 1] = _mm_unpackhi_epi8(in[k], in[k + HALF]);
		}
	}
#pragma GCC unroll 16
	for (unsigned i = 0; i < SIMD_TILE; i++)
		_mm_storeu_si128((void *)to[i], rows[0][i]);
}

__attribute__((constructor)) static void choose_loops(void)
{
	static const struct simd_loops avx2 = { differences_avx2, nonzero_avx2, transpose_avx2 };

	__builtin_cpu_init();
	if (__builtin_cpu_supports("avx2"))
		simd_chosen = &avx2;
}
#endif
