/* Our own side of the election: answers Get and Set(SMInfo), and sends handovers. */
#pragma once

#include "sweep/election/election_rules.h"
#include "sweep/election/remote_sm.h"
#include "sweep/election/sm_state.h"

/* Starts zeroed but for `survey`, `others.survey`, `role` and `obey`. */
struct election {
	struct survey *survey;
	struct remote_sms others;
	enum sm_role role;
	/* Called when another SM's Set(SMInfo) is accepted. It must change `role` at once. */
	void (*obey)(struct election *election, enum sm_event event);
	bool yielding;
	uint32_t activity;
	/*
	 * Since when there has been no master, or a second master, and when we last sent trap 144.
	 * Each is 0 if it does not apply.
	 */
	uint64_t vacant_since_us, contested_since_us, reminded_us;

	/* A handover that we have sent: it is under way, or was accepted. */
	bool offering, accepted;
};

uint8_t election_priority(const struct election *election);
/* Decides what to do now. Call it only when all other SMs have been polled. */
struct verdict election_judge(struct election *election);
/* Sends a handover to a rival. Its answer clears `offering`, and sets `accepted`. */
void election_offer(struct election *election, const struct manager_info *rival);
/* A standby that outranks the master sends it trap 144, which makes OpenSM look and hand over. */
void election_remind_master(struct election *election, const struct manager_info *master,
			    uint32_t lid);

/* Answers a Get or Set(SMInfo), in any state. */
void election_answer(struct election *election, const struct mad_packet *packet,
		     const struct smp *smp);
/* Our own SMInfo, or that of a recognised SM, without the SM_Key. False for any other port. */
bool election_cached_sm_info(const struct election *election, uint32_t port, struct sm_info *info);
size_t election_rivals(const struct election *election, struct manager_info rivals[MAX_MANAGERS]);
