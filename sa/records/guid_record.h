/* Set and Delete of a GUIDInfoRecord: a port's alias GUIDs, and what hangs on them. */
#pragma once

#include "sa/mcast/group_members.h"
#include "sa/query.h"
#include "sa/records/service_record.h"

/* All borrowed. */
struct alias_editor {
	struct aliases *aliases;
	struct group_members *group_members;
	struct service_table *services;
	struct notices *notices;
};

/* Answers with the whole block, in which a GUID that was refused reads as 0. */
int alias_edit(const struct alias_editor *editor, struct query *query);
/* Takes an alias from its port, if it is one, with its memberships and services. */
void alias_revoke(const struct alias_editor *editor, const struct view *view, uint64_t alias);
