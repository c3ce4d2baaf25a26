/*
 * Encodes each SA registration as a row, for the store and for standbys. The _put functions add a
 * row to a journal, which may be NULL. The _get functions return false for a malformed row.
 */
#pragma once

#include "fabric/groups.h"
#include "fabric/journal.h"
#include "mad/io.h"

/* An alias of 0 deletes the row. */
void row_put_alias(struct journal *journal, uint64_t port_guid, unsigned index, uint64_t alias);
bool row_get_alias(const struct row *row, unsigned *index, uint64_t *alias);

void row_put_group(struct journal *journal, const struct group *group, bool exists);
/* Fills in params, mlid_index, shared and creator_guid. */
bool row_get_group(const struct row *row, struct group *group);

/* A JoinState of 0 deletes the row. */
void row_put_member(struct journal *journal, const struct group *group,
		    const struct group_member *member);
/* The row's name starts with the group's MGID. */
bool row_get_member(const struct row *row, struct group_member *member);

/* `record` is a ServiceRecord with the lease that is left. */
void row_put_service(struct journal *journal, uint64_t port_guid, const uint8_t *record,
		     bool exists);
/* Subtracts the row's age from the lease. Also returns false if the lease has then ended. */
bool row_get_service(const struct row *row, uint8_t *record);

/* The address from which a subscription came, and to which its Reports go. */
struct subscriber {
	struct mad_address address;
	/* The P_Key that address.pkey_index meant then, since indices can change. 0 if unknown. */
	uint16_t pkey;
	bool trusted;
};

/* `record` is an InformInfoRecord. A NULL subscriber deletes the row. */
void row_put_subscription(struct journal *journal, uint64_t port_guid, const uint8_t *record,
			  const struct subscriber *subscriber);
/* The row's value starts with the InformInfoRecord. */
bool row_get_subscription(const struct row *row, struct subscriber *subscriber);
