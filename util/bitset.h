/* Bit sets in plain arrays of 64-bit words. The caller owns the array and knows its size. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BITSET_WORDS(bits) (((bits) + 63) / 64)

static inline bool bitset_has(const uint64_t *set, size_t bit)
{
	return set[bit / 64] >> bit % 64 & 1;
}

static inline void bitset_add(uint64_t *set, size_t bit)
{
	set[bit / 64] |= UINT64_C(1) << bit % 64;
}

static inline void bitset_remove(uint64_t *set, size_t bit)
{
	set[bit / 64] &= ~(UINT64_C(1) << bit % 64);
}

/* Returns the 64 bits that start at `first`. The array must have one spare word at its end. */
static inline uint64_t bitset_word_at(const uint64_t *set, size_t first)
{
	return set[first / 64] >> first % 64 | set[first / 64 + 1] << 1 << (63 - first % 64);
}

/* Returns the first set bit at or after `from`, or `bits` if there is none. */
static inline size_t bitset_next(const uint64_t *set, size_t bits, size_t from)
{
	for (; from < bits; from = (from | 63) + 1) {
		uint64_t word = set[from / 64] >> from % 64;

		if (word) {
			from += __builtin_ctzll(word);
			break;
		}
	}
	return from < bits ? from : bits;
}

#define BITSET_FOREACH(bit, set, bits)                                   \
	for (size_t bit = bitset_next((set), (bits), 0); (bit) < (bits); \
	     (bit) = bitset_next((set), (bits), (bit) + 1))
