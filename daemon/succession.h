/*
 * Keeps a standby warm, and passes what it has learnt on when it becomes master: the SA's tables,
 * and the partitions. If the master has not told its policy, the ports' own tables tell it.
 */
#pragma once

#include "daemon/drain_book.h"
#include "daemon/tenancy.h"
#include "sa/mirror.h"
#include "sa/sa.h"
#include "sweep/sweep.h"

/* Starts zeroed, but for what it borrows: these four, and the mirror's two. */
struct succession {
	struct sweep *sweep;
	struct sa *sa;
	struct tenancy *tenancy;
	struct drain_book *drain_book;
	struct mirror mirror;

	uint64_t master_guid; /* Of the last that we followed. */
	char *policy_text; /* The master's, as last heard. */
	bool is_in_office; /* We have published a plan since we last had none. */
	uint32_t *witnesses; /* The end ports that were in service then. */
	size_t witness_count;
	size_t unread; /* P_Key tables, when they were last counted. */
	uint64_t progress_us, count_us;
};

void succession_release(struct succession *succession);
/* After sa_publish(), with the same view. */
void succession_publish(struct succession *succession, const struct view *view);
/* After sweep_run(). Returns when to call it again. */
uint64_t succession_run(struct succession *succession);
/* As tenancy_context.check_ports. */
int succession_check_ports(struct succession *succession, struct error *err);
