/* Seeded randomness (SplitMix64): the same seed gives the same draws on every machine. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct rng {
	uint64_t state; /* The seed, to begin with. */
};

/* Also a good hash of one word. */
static inline uint64_t rng_mix(uint64_t x)
{
	x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
	return x ^ x >> 31;
}

/* Of any bytes; never 0, and the same on every machine. It notices change, but not malice. */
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

/* 0 to bound - 1; 0 if bound is. */
static inline uint32_t rng_below(struct rng *rng, uint32_t bound)
{
	return (rng_next(rng) >> 32) * bound >> 32;
}

static inline bool rng_chance(struct rng *rng, double probability)
{
	return (double)(rng_next(rng) >> 11) * 0x1p-53 < probability;
}
