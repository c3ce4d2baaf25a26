/* Set and Delete of a GUIDInfoRecord, by which a host manages its port's alias GUIDs. */
#pragma once

#include "sa/mcast/group_members.h"
#include "sa/query.h"
#include "sa/records/service_record.h"

/* The tables that an alias appears in. All are borrowed. */
struct alias_editor {
	struct aliases *aliases;
	struct group_members *group_members;
	struct service_table *services;
	struct notices *notices;
};

/* Answers with the whole block of GUIDs, in which a refused GUID reads as 0. */
int alias_edit(const struct alias_editor *editor, struct query *query);
/* Removes an alias with its memberships and services. Does nothing if the GUID is no alias. */
void alias_revoke(const struct alias_editor *editor, const struct view *view, uint64_t alias);
