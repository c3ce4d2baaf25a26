/*
 * Reads and writes the P_Key tables. An end port gets the keys that the policy grants it, and the
 * switch port that faces it gets the same keys, to enforce them. A table is read before it is
 * written, since a key that is in use must keep its index. While no policy is defined, tables are
 * only read.
 */
#pragma once

#include "config/policy.h"
#include "fabric/attr_cache.h"
#include "fabric/pkey_tables.h"
#include "sweep/context.h"
#include "sweep/survey.h"

/* Starts zeroed but for `survey` and `context`. */
struct pkeys {
	struct survey *survey;
	const struct sweep_context *context;
	struct policy *policy;
	struct key_table *tables; /* By port index. */
	size_t capacity;
	struct pkey_tables *pkey_tables; /* NULL if it must be made anew. */
	bool made_as_master; /* We were master when `pkey_tables` was made. */
	bool has_changed; /* The keys in force differ from the last pkeys_pkey_tables(). */
	unsigned reading; /* Tables that are being read in the background. */
	bool is_held; /* context->keys_read() has held the writes back. */
};

void pkeys_release(struct pkeys *pkeys);
/* Takes a reference. */
void pkeys_set_policy(struct pkeys *pkeys, struct policy *policy);
/* Queues reads of the hosts' tables that are not known. */
void pkeys_read(struct pkeys *pkeys);
/*
 * Passes the tables that were read to context->keys_read(), and queues the writes for its policy.
 */
void pkeys_write(struct pkeys *pkeys);
/*
 * Takes down a host's link if a withdrawn P_Key can be neither removed from the host nor filtered
 * by its switch.
 */
void pkeys_contain(struct pkeys *pkeys);
/* How many ports still need a write. Raises and ends their problems. */
uint32_t pkeys_unfinished(struct pkeys *pkeys);
/* Starts to read this port's table in the background, unless it is known. */
void pkeys_read_idly(struct pkeys *pkeys, uint32_t port);

/* The keys in force. Borrowed until the next call. */
struct pkey_tables *pkeys_pkey_tables(struct pkeys *pkeys);
/* The port's table as it was read or acknowledged. False if it has none, or it is not known. */
bool pkeys_cached(const struct pkeys *pkeys, uint32_t port, struct cached_pkeys *cached);
bool pkeys_cached_block(const struct pkeys *pkeys, uint32_t port, uint32_t block, uint16_t *keys);
