/*
 * The other managers, polled in the background. One that misses a poll is looked at more closely:
 * if its port has cleared IsSM, its link is down or its kernel refuses for it, it is gone at once.
 * A master that is merely silent still counts, for master_timeout_s.
 */
#pragma once

#include "sweep/status.h"
#include "sweep/survey.h"
#include "util/error.h"

struct remote_sm {
	struct manager_info info;
	uint64_t heard_us, next_poll_us;
	uint64_t refused_until_us; /* It turned a handover down, and is not offered another yet. */
	uint64_t standby_since_us; /* While it is one. */
	uint64_t keyless_since_us; /* 0 for not; see manager_info. */
	unsigned hidden; /* Answers in this poll that have hidden its SM_Key. */
	bool has_shown_key; /* Our SM_Key, since it has been listed. */
	unsigned blind_looks; /* In a row: not even the switch before it answered. */
	bool heard; /* `info` is its own word, or we have presumed it. */
	bool asked; /* A poll has ended since remote_sms_doubt(). */
	bool is_overruled; /* It is master too, and we go on regardless. */
	bool polling, looking;
};

/* Starts zeroed but for `survey`. */
struct remote_sms {
	struct survey *survey;
	struct remote_sm list[MAX_MANAGERS];
	size_t count;
	uint64_t next_check_us, next_search_us; /* For callers that we do not know. */
	struct error last_loss; /* How the last master went; empty if none has. */
	bool lost_track; /* Our routes to one have failed, and a standby hears of no change. */
};

/* Takes in the ports that have IsSM now, and drops the rest. */
void remote_sms_recount(struct remote_sms *others);
/* What they last said may be out of date: asks them all again, and holds no silence against them.
 */
void remote_sms_doubt(struct remote_sms *others);
/* A new manager's trap reaches no standby, and may be lost. But it polls us, with this SMP. */
void remote_sms_notice_caller(struct remote_sms *others, const struct mad_packet *request);
bool remote_sms_have_all_been_asked(const struct remote_sms *others);
/* Returns when to call it again. `watchful` is for a manager that may have to take over. */
uint64_t remote_sms_run(struct remote_sms *others, bool watchful);

/* NULL if there is no manager on that port. */
struct remote_sm *remote_sms_find(const struct remote_sms *others, uint32_t port);
/* Lists those that count as alive, and returns how many. A master has `patience_us` to speak. */
size_t remote_sms_alive(const struct remote_sms *others, uint64_t patience_us,
			struct manager_info *alive);

struct manager_info manager_info_of(const struct sm_info *info, uint32_t port);
struct sm_info sm_info_of(const struct manager_info *manager, uint64_t sm_key);
