/* Who is master: SMInfo, asked of other managers and answered to them. */
#pragma once

#include "sweep/status.h"
#include "sweep/survey.h"

struct manager_info {
	uint64_t guid;
	uint32_t port, activity;
	uint8_t priority;
	enum sm_state state;
};

struct election {
	struct survey *survey;
	enum sm_state state;
	struct manager_info *rivals; /* Those that answered in the last round. */
	size_t rival_count, rival_capacity;
	struct manager_info leader; /* Whom we stand by for. */
	uint64_t next_poll_us;
	unsigned missed_polls;
	bool polling;
	bool handed_over; /* A master has given us the subnet. */
	bool leader_lost;
	uint32_t activity;
};

/* Higher priority wins, then the lower GUID. */
bool manager_outranks(const struct manager_info *a, const struct manager_info *b);
/* Whom a manager in `self`'s place must stand by for: an index into `rivals`, or -1. */
int election_leader(const struct manager_info *self, const struct manager_info *rivals,
		    size_t count);

/* The election starts zeroed but for `survey` and `state`. */
void election_release(struct election *election);
/* Asks every other port with IsSM; the window's pending count says when all have answered. */
void election_canvass(struct election *election);
/* Judges the answers. Returns false, with `leader` set, if we must stand by. */
bool election_won(struct election *election);
/* As a standby: polls the leader when due, and sets `leader_lost`. Returns the next such time. */
uint64_t election_poll(struct election *election);
/* The SMInfo, without its key, of us or of a manager that has answered. */
bool election_recall(struct election *election, uint32_t port, uint8_t *data);
/* Answers a Get or Set(SMInfo), in any state. */
void election_answer(struct election *election, const struct mad_packet *packet);
