/*
 * How each thing that the SA holds is spelt as a row. The _put functions add to a journal, which
 * may be NULL. The _get functions return false for a row that we would not have written.
 */
#pragma once

#include "fabric/groups.h"
#include "fabric/journal.h"
#include "mad/io.h"

/* An alias of 0 deletes. */
void row_put_alias(struct journal *journal, uint64_t port_guid, unsigned index, uint64_t alias);
bool row_get_alias(const struct row *row, unsigned *index, uint64_t *alias);

void row_put_group(struct journal *journal, const struct group *group, bool exists);
/* Fills in params, slot, shared and creator_guid. */
bool row_get_group(const struct row *row, struct group *group);

/* A JoinState of 0 deletes. */
void row_put_member(struct journal *journal, const struct group *group,
		    const struct group_member *member);
/* The group's MGID starts the row's name. */
bool row_get_member(const struct row *row, struct group_member *member);

/* `record` is a ServiceRecord with the lease that is left. */
void row_put_service(struct journal *journal, uint64_t port_guid, const uint8_t *record,
		     bool exists);
/* Takes the row's age off the lease, and returns false also if that ends it. */
bool row_get_service(const struct row *row, uint8_t *record);

/* Where a subscription's request came from, and its Reports go. */
struct subscriber {
	struct mad_address address;
	/* What the address's index stood for at our port, where keys can move. 0 if unknown. */
	uint16_t pkey;
	bool trusted;
};

/* `record` is an InformInfoRecord. A NULL subscriber deletes. */
void row_put_subscription(struct journal *journal, uint64_t port_guid, const uint8_t *record,
			  const struct subscriber *subscriber);
/* The record starts the row's value. */
bool row_get_subscription(const struct row *row, struct subscriber *subscriber);
