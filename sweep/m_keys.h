/* The M_Keys that ports may hold, and the order in which to try them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The current key and the eight before it. */
enum { MAX_M_KEYS = 9 };

/* Starts zeroed, which is no key at all. */
struct m_keys {
	uint64_t current; /* The one that we set; may be 0. */
	uint64_t candidates[MAX_M_KEYS]; /* None is 0: a port without a key takes any. */
	unsigned count, preferred;
};

/* `earlier` has the latest first; those that do not fit are dropped. */
void m_keys_set(struct m_keys *keys, uint64_t current, const uint64_t *earlier, size_t count);
/* `shown` is the key in the port's own PortInfo, or 0. */
uint64_t m_keys_pick(const struct m_keys *keys, uint64_t shown, unsigned failures);

/* What the M_Key of an SMP entitles its sender to. */
enum m_key_access { M_KEY_NO_ACCESS, M_KEY_READS_NO_KEYS, M_KEY_READS, M_KEY_WRITES };

/* For an SMP with `key` that has come to our own port, which is protected at that level. */
enum m_key_access m_keys_access(const struct m_keys *keys, unsigned protection, uint64_t key);
/* Ports mostly agree, so what has worked for one is tried first on the next. */
void m_keys_prefer(struct m_keys *keys, uint64_t key);
