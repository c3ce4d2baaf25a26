/*
 * Checks both the loops chosen for this processor and the portable ones against their definitions.
 */
#include "tests/unit/unit.h"
#include "util/rng.h"
#include "util/simd.h"

static void check_differences(const struct simd_loops *loops, struct rng *rng)
{
	uint64_t wanted = rng_mix(rng_below(rng, UINT32_MAX));
	uint8_t a[64], b[64];

	for (unsigned i = 0; i < 64; i++) {
		a[i] = rng_below(rng, 256);
		b[i] = a[i] ^ (wanted >> i & 1) << rng_below(rng, 8);
	}
	assert_int_equal(loops->differences(a, b), wanted);
}

/* The values end where their array does, so that a sanitizer sees any read beyond them. */
static void check_nonzero(const struct simd_loops *loops, struct rng *rng)
{
	unsigned count = 1 + rng_below(rng, 64);
	uint64_t wanted = rng_mix(rng_below(rng, UINT32_MAX)) >> (64 - count);
	uint16_t all[64], *values = all + 64 - count;

	for (unsigned i = 0; i < count; i++)
		values[i] = (wanted >> i & 1) << rng_below(rng, 16);
	assert_int_equal(loops->nonzero(values, count), wanted);
}

static void check_transpose(const struct simd_loops *loops, struct rng *rng)
{
	uint8_t in[SIMD_TILE][SIMD_TILE], out[SIMD_TILE][SIMD_TILE], *to[SIMD_TILE];
	const uint8_t *from[SIMD_TILE];

	for (unsigned i = 0; i < SIMD_TILE; i++) {
		from[i] = in[i];
		to[i] = out[i];
		for (unsigned k = 0; k < SIMD_TILE; k++)
			in[i][k] = rng_below(rng, 256);
	}
	loops->transpose(from, to);
	for (unsigned i = 0; i < SIMD_TILE; i++)
		for (unsigned k = 0; k < SIMD_TILE; k++)
			assert_int_equal(out[i][k], in[k][i]);
}

static void both_forms_give_the_same_bytes(void **state)
{
	struct rng rng = { 1 };

	for (unsigned round = 0; round < 2000; round++) {
		const struct simd_loops *loops = round % 2 ? simd_chosen : &simd_portable;

		check_differences(loops, &rng);
		check_nonzero(loops, &rng);
		check_transpose(loops, &rng);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(both_forms_give_the_same_bytes) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
