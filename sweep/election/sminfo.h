/* Our own side of the election: the SMInfo that we answer, and the Sets that we send and take. */
#pragma once

#include "sweep/election/election_rules.h"
#include "sweep/election/remote_sm.h"
#include "sweep/election/sm_state.h"

/* Starts zeroed but for `survey`, `peers.survey`, `role` and `obey`. */
struct election {
	struct survey *survey;
	struct remote_sms others;
	enum sm_role role;
	/* A peer's Set(SMInfo) has been accepted, and `role` must follow the event at once. */
	void (*obey)(struct election *election, enum sm_event event);
	bool yielding;
	uint32_t activity;
	uint64_t vacant_since_us, contested_since_us, reminded_us; /* 0 for not. */

	/* Our own handover. */
	bool offering, accepted;
};

uint8_t election_priority(const struct election *election);
/* What to do now. Only for when every peer has been asked. */
struct verdict election_judge(struct election *election);
/* Offers the subnet to a rival. `offering` ends with its answer, which `accepted` gives. */
void election_offer(struct election *election, const struct manager_info *rival);
/* A standby that outranks its master reminds it, since OpenSM waits for that. */
void election_remind_master(struct election *election, const struct manager_info *master,
			    uint32_t lid);

/* Answers a Get or Set(SMInfo), in any state. */
void election_answer(struct election *election, const struct mad_packet *packet,
		     const struct smp *smp);
/* The SMInfo, without its key, of us or of a manager that answers. */
bool election_cached_sm_info(const struct election *election, uint32_t port, struct sm_info *info);
size_t election_rivals(const struct election *election, struct manager_info rivals[MAX_MANAGERS]);
