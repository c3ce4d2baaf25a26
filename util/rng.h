/*
 * A seeded random number generator (SplitMix64), and hashes built on it. A seed gives the same
 * sequence on every machine.
 */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct rng {
	uint64_t state; /* Initialize this with the seed. */
};

/* SplitMix64's output function, which is also a good hash of one 64-bit word. */
static inline uint64_t rng_mix(uint64_t x)
{
	x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
	return x ^ x >> 31;
}

/*
 * Returns a hash of the bytes, which is never 0 and is the same on every machine. The hash detects
 * accidental changes; it is not cryptographic.
 */
static inline uint64_t rng_digest(const void *bytes, size_t length)
{
	uint64_t digest = length;

	for (size_t at = 0; at < length; at += sizeof(digest)) {
		uint64_t word = 0;

		memcpy(&word, (const char *)bytes + at,
		       length - at < sizeof(word) ? length - at : sizeof(word));
		digest = rng_mix(digest ^ be64toh(word));
	}
	return digest | 1;
}

static inline uint64_t rng_next(struct rng *rng)
{
	return rng_mix(rng->state += UINT64_C(0x9e3779b97f4a7c15));
}

/* Returns a number from 0 to bound - 1, or 0 if `bound` is 0. */
static inline uint32_t rng_below(struct rng *rng, uint32_t bound)
{
	return (rng_next(rng) >> 32) * bound >> 32;
}

static inline bool rng_chance(struct rng *rng, double probability)
{
	return (double)(rng_next(rng) >> 11) * 0x1p-53 < probability;
}
