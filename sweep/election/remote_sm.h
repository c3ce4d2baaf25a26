/*
 * The other SMs, whose SMInfo is polled in the background. When an SM misses a poll, its port is
 * read. If the port has cleared IsSM, its link is down, or its kernel refuses SMInfo, the SM counts
 * as gone at once. A master that is merely silent still counts as alive, for master_timeout_s.
 */
#pragma once

#include "sweep/status.h"
#include "sweep/survey.h"
#include "util/error.h"

struct remote_sm {
	struct manager_info info;
	uint64_t heard_us, next_poll_us;
	uint64_t refused_until_us; /* It refused a handover, and is offered no other until then. */
	uint64_t standby_since_us; /* Since when it has been a standby. */
	uint64_t keyless_since_us; /* Since when it has lacked the M_Key in force; or 0. */
	unsigned hidden; /* Answers in this poll that showed its SM_Key as 0. */
	bool has_shown_key; /* Its last answer that showed an SM_Key had ours. */
	/* Times in a row that neither its port nor the facing switch port could be read. */
	unsigned blind_looks;
	bool heard; /* `info` is valid: the SM has answered, or is presumed to be master. */
	bool asked; /* A poll has ended since remote_sms_doubt(). */
	bool is_overruled; /* It is master too, but lacks the M_Key, so we go on writing. */
	bool polling, looking;
};

/* Starts zeroed but for `survey`. */
struct remote_sms {
	struct survey *survey;
	struct remote_sm list[MAX_MANAGERS];
	size_t count;
	uint64_t next_check_us, next_search_us; /* Rate limits for remote_sms_notice_caller(). */
	struct error last_loss; /* How the last master was lost; empty if none was. */
	/*
	 * Our directed routes to an SM have failed. A standby gets no traps, so it must discover
	 * again.
	 */
	bool lost_track;
};

/* Lists the ports that have IsSM now, and drops the others. */
void remote_sms_recount(struct remote_sms *others);
/* Polls all SMs again, as their SMInfo may be out of date. Their silence so far is not counted. */
void remote_sms_doubt(struct remote_sms *others);
/*
 * Finds a new SM by the SMInfo request that it has sent us. Its trap 144 goes only to the master,
 * and may be lost.
 */
void remote_sms_notice_caller(struct remote_sms *others, const struct mad_packet *request);
bool remote_sms_have_all_been_asked(const struct remote_sms *others);
/* Returns when to call it again. `watchful` polls faster, for an SM that may have to take over. */
uint64_t remote_sms_run(struct remote_sms *others, bool watchful);

/* NULL if there is no manager on that port. */
struct remote_sm *remote_sms_find(const struct remote_sms *others, uint32_t port);
/*
 * Lists the SMs that count as alive, and returns how many. A master may be silent for
 * `patience_us`.
 */
size_t remote_sms_alive(const struct remote_sms *others, uint64_t patience_us,
			struct manager_info *alive);

struct manager_info manager_info_of(const struct sm_info *info, uint32_t port);
struct sm_info sm_info_of(const struct manager_info *manager, uint64_t sm_key);
