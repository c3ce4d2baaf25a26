/* The evidence against cables between switches: lost packets, flaps and a low rate. */
#pragma once

#include "daemon/cabling/cabling_watch.h"
#include "daemon/record/record_drains.h"
#include "sweep/perfmgr/link_errors.h"

/* A cable between switches against which there is, or has been, evidence. */
struct suspect {
	uint32_t port, far; /* Its two ports, the lower first. */
	/* By cause: the evidence as a clause, such as "it has gone down 4 times"; or NULL. */
	char *evidence[DRAIN_CAUSES];
	unsigned lossy_verdicts;
	uint64_t faulted_us; /* When it last had errors or flapped. */
	int64_t first_flap_us, last_flap_us; /* Times of day. */
	uint64_t undrained_us; /* Errors from a reading that began before this do not count. */
	bool may_be_slow; /* It was undrained while slow, and has been slow ever since. */

	/* What holds it back, as of `judged`, which is a value of isolation.changes. */
	char *hindrance;
	uint64_t judged, retry_us;
};

/* Starts zeroed. */
struct suspects {
	struct suspect *list;
	size_t count, capacity;
	struct guid_map by_port;
};

struct evidence_sources {
	const struct fabric *fabric;
	struct cabling_watch *cabling;
	const struct problems *problems;
	uint64_t now_us;
	int64_t time_of_day_us;
};

/* Both go by the port's cable, and the first also by its last one. It accepts NO_INDEX. */
bool cable_joins_switches(const struct fabric *fabric, uint32_t port);
bool cable_is_slow(const struct fabric *fabric, uint32_t port);
/* Returns the fastest other link in service between the same two switches, or NO_INDEX. */
uint32_t cable_fastest_twin(const struct fabric *fabric, uint32_t port);

/* The port's cable must join switches. Adding a suspect invalidates the pointers to others. */
struct suspect *suspects_find(const struct suspects *suspects, const struct fabric *fabric,
			      uint32_t port);
struct suspect *suspects_find_or_add(struct suspects *suspects, const struct fabric *fabric,
				     uint32_t port);
void suspects_hear_errors(struct suspects *suspects, const struct link_verdict *verdict,
			  uint64_t now_us);
/* Brings the evidence of flaps and of low rates up to date. */
void suspects_gather(struct suspects *suspects, const struct evidence_sources *sources);
void suspects_release(struct suspects *suspects);

/* Returns the gravest cause with evidence, or DRAIN_ASKED if there is none. */
enum drain_cause suspect_cause(const struct suspect *suspect);
/* Takes ownership of the text, which may be NULL. */
void suspect_set_hindrance(struct suspect *suspect, char *hindrance);
/* Forgets all that is known against the cable. */
void suspect_acquit(struct suspect *suspect);
