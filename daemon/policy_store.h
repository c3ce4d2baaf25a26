/* The documents that keep the policy in force across restarts. `store` is NULL if nothing is kept.
 */
#pragma once

#include "config/policy.h"
#include "store/store.h"

/* Whose word the policy rests on. */
enum policy_source { SOURCE_OURS, SOURCE_MASTER, SOURCE_UNKNOWN };

/* One reference; undefined if none is stored. NULL, with `err` filled in, if it cannot be read. */
struct policy *policy_store_load(struct store *store, struct error *err);
/* Waits for the disk. */
int policy_store_write(struct store *store, const struct policy *policy, struct error *err);
/* What cannot be read is SOURCE_UNKNOWN, and so is settled by asking the ports. */
enum policy_source policy_store_load_source(struct store *store);

/* These two wait for the disk, and log a failure. */
void policy_store_write_source(struct store *store, enum policy_source source);
/* Keeps a copy for the administrator, which weft never reads. */
void policy_store_set_aside(struct store *store, const struct policy *policy);
