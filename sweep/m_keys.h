/* The M_Keys that ports may hold, and the order in which to try them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The current key and the eight before it. */
enum { MAX_M_KEYS = 9 };

/* Protection levels: what a Get with a wrong key yields. */
enum { M_KEY_SHOWN, M_KEY_HIDDEN, M_KEY_SILENT };

/* Starts zeroed, which is no key at all. */
struct m_keys {
	uint64_t current; /* The one that we set; may be 0. */
	uint64_t candidates[MAX_M_KEYS]; /* None is 0: a port without a key takes any. */
	unsigned count, preferred;

	/* Of our own port, as last seen. A protection with no key means one that we lack. */
	uint64_t own;
	unsigned own_protection;
};

/* `earlier` has the latest first; those that do not fit are dropped. */
void m_keys_set(struct m_keys *keys, uint64_t current, const uint64_t *earlier, size_t count);
/* `shown` is the key in the port's own PortInfo, or 0. */
uint64_t m_keys_pick(const struct m_keys *keys, uint64_t shown, unsigned failures);
/*
 * The same where a wrong key may also be answered, with the secrets hidden. Once that has happened,
 * silence is only loss, and the keys take turns by `hidden`, the count of such answers.
 */
uint64_t m_keys_pick_in_turn(const struct m_keys *keys, uint64_t first, unsigned hidden,
			     unsigned failures);
/* How many different keys that gives. */
unsigned m_keys_choices(const struct m_keys *keys, uint64_t first);
/* Ports mostly agree, so what has worked for one is tried first on the next. */
void m_keys_prefer(struct m_keys *keys, uint64_t key);

void m_keys_note_own(struct m_keys *keys, uint64_t key, unsigned protection);

/* What the M_Key of an SMP entitles its sender to. */
enum m_key_access { M_KEY_NO_ACCESS, M_KEY_READS_NO_KEYS, M_KEY_READS, M_KEY_WRITES };

/* For an SMP that has come to our own port. */
enum m_key_access m_keys_access(const struct m_keys *keys, uint64_t key);
