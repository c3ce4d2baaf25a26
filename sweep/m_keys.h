/* The M_Keys that ports may hold, and the order in which to try them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The current key and the eight before it. */
enum { MAX_M_KEYS = 9 };

/* M_KeyProtectBits: a Get with a wrong key shows the M_Key, shows it as 0, or is dropped. */
enum { M_KEY_SHOWN, M_KEY_HIDDEN, M_KEY_SILENT };

/* Starts zeroed, which is no key at all. */
struct m_keys {
	uint64_t current; /* The key that we write to ports; may be 0. */
	uint64_t candidates[MAX_M_KEYS]; /* 0 is never listed: a port without a key takes any. */
	unsigned count, preferred;

	/*
	 * Our own port's M_Key and protection level, as last seen. A level above 0 with a key of 0
	 * means that the port has a key that we lack.
	 */
	uint64_t own;
	unsigned own_protection;
};

/* `earlier` has the latest first; those that do not fit are dropped. */
void m_keys_set(struct m_keys *keys, uint64_t current, const uint64_t *earlier, size_t count);
/*
 * The key for a try that follows `failures` timeouts. `shown` is the key in the port's PortInfo, or
 * 0.
 */
uint64_t m_keys_pick(const struct m_keys *keys, uint64_t shown, unsigned failures);
/*
 * As m_keys_pick(), for a Get at protection level 1, where a wrong M_Key is answered but the keys
 * in the answer are 0. `hidden` counts such answers. After the first of them, a timeout can only be
 * a lost packet, so `hidden` selects the key instead of `failures`.
 */
uint64_t m_keys_pick_in_turn(const struct m_keys *keys, uint64_t first, unsigned hidden,
			     unsigned failures);
/* The number of different keys that m_keys_pick() goes through. */
unsigned m_keys_choices(const struct m_keys *keys, uint64_t first);
/* Most ports have the same key, so a key that has worked is tried first on the next port. */
void m_keys_prefer(struct m_keys *keys, uint64_t key);

void m_keys_note_own(struct m_keys *keys, uint64_t key, unsigned protection);

/* What the M_Key of an SMP entitles its sender to. */
enum m_key_access { M_KEY_NO_ACCESS, M_KEY_READS_NO_KEYS, M_KEY_READS, M_KEY_WRITES };

/* For an SMP that has come to our own port. */
enum m_key_access m_keys_access(const struct m_keys *keys, uint64_t key);
