/*
 * ServiceRecords. A service lasts until its lease ends, or its endpoint leaves, restarts or loses
 * the service's partition.
 */
#pragma once

#include "fabric/journal.h"
#include "mad/sa_registrations.h"
#include "sa/ownership.h"
#include "sa/query.h"

/* MAX_SERVICES records fit into one answer of SA_MAX_TABLE_BYTES. */
enum { MAX_SERVICES_OF_PORT = 512, MAX_SERVICES = 90000 };

struct registration {
	struct owned_entry entry;
	uint8_t record[SERVICE_RECORD_SIZE]; /* As the host set it. */
	uint64_t ends_us; /* When the lease ends; NO_DEADLINE for an indefinite lease. */
};

/* Starts zeroed. Release it with owned_table_release(). */
struct service_table {
	struct owned_table table; /* Of struct registration. */
	uint64_t next_expiry_us;
	struct journal *journal; /* Borrowed. Every change is added to it. May be NULL. */
};

/*
 * Adds a service, or replaces the owner's service with that ID, GID and P_Key. NULL past a limit.
 */
struct registration *service_table_add(struct service_table *services, struct owner owner,
				       const uint8_t *record, uint64_t now_us);
void service_table_remove(struct service_table *services, struct registration *registration);
/* Copies the service's record, with ServiceLease set to the time that is left. */
void registration_copy(const struct registration *registration, uint64_t now_us,
		       uint8_t record[SERVICE_RECORD_SIZE]);

/* These answer Set, Delete, and Get or GetTable. */
int service_table_set(struct service_table *services, struct query *query);
int service_table_delete(struct service_table *services, struct query *query);
int service_table_find(const struct service_table *services, struct query *query);

void service_table_drop_alias(struct service_table *services, uint64_t port_guid, uint64_t alias);
void service_table_prune(struct service_table *services, const struct view *view);
/* Removes what has expired, and returns when to call it again. */
uint64_t service_table_expire(struct service_table *services, uint64_t now_us);
