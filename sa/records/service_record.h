/* ServiceRecords. A service lasts until its lease ends, or its port goes or loses the partition. */
#pragma once

#include "fabric/journal.h"
#include "mad/sa_registrations.h"
#include "sa/port_table.h"
#include "sa/query.h"

/* All of them fit in one table. */
enum { MAX_SERVICES_OF_PORT = 512, MAX_SERVICES = 90000 };

struct registration {
	struct holding holding;
	uint8_t record[SERVICE_RECORD_SIZE]; /* As it was set. */
	uint64_t ends_us; /* NO_DEADLINE without a lease. */
};

/* Starts zeroed. Release it with holdings_release(). */
struct registry {
	struct holdings table; /* Of struct registration. */
	uint64_t next_expiry_us;
	struct journal *journal; /* Borrowed, and told of every change; may be NULL. */
};

/* Adds a service, or replaces the owner's with that ID, GID and P_Key. NULL past a limit. */
struct registration *registry_add(struct registry *registry, struct tenure owner,
				  const uint8_t *record, uint64_t now_us);
void registry_remove(struct registry *registry, struct registration *registration);
/* Its record, with the lease that is left. */
void registration_copy(const struct registration *registration, uint64_t now_us,
		       uint8_t record[SERVICE_RECORD_SIZE]);

/* These answer Set, Delete, and Get or GetTable. */
int registry_set(struct registry *registry, struct query *query);
int registry_delete(struct registry *registry, struct query *query);
int registry_find(const struct registry *registry, struct query *query);

void registry_drop_alias(struct registry *registry, uint64_t port_guid, uint64_t alias);
void registry_prune(struct registry *registry, const struct view *view);
/* Removes what has expired, and returns when to call it again. */
uint64_t registry_expire(struct registry *registry, uint64_t now_us);
