/* MCMemberRecord: encodes a group and a membership, and answers queries for them. */
#pragma once

#include "sa/query.h"

/* Overwrites `record` with the group's fields. The member's fields are left 0. */
void mcmember_put_group(uint8_t *record, const struct group_params *params, uint32_t mlid_index);
void mcmember_put_member(uint8_t *record, const uint8_t *port_gid,
			 const struct group_member *member);

/* Answers Get and GetTable. */
int mcmember_find(struct query *query);
