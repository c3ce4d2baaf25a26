/*
 * How many SMPs the request window may have outstanding. As in TCP, the size grows while replies
 * return and halves on loss. Requests that are likely to time out get only a share of max_smps, so
 * that silent nodes cannot fill the window.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * How likely a try (one transmission of a request) is to go unanswered, and so hold its place in
 * the window until it times out.
 */
enum risk {
	RISK_LOW, /* A switch that answers. */
	RISK_SOME, /* A host that answers, or an unidentified node. */
	RISK_SWITCH, /* A switch that has missed its last try. */
	RISK_HIGH, /* Any other node that has missed its last try. */
	RISK_COUNT
};

struct congestion {
	uint32_t max_smps; /* Limits the sum of `outstanding` and `cut_count`. */
	uint32_t outstanding[RISK_COUNT];
	/* Tries that were given up because a link went down, but may have got through. */
	uint32_t cut_count;
	uint64_t cut_until_us; /* When the last reply to such a try would be overdue. */

	uint32_t size; /* Limits `in_window`. */
	uint32_t in_window; /* Outstanding tries that are not yet overdue. */
	uint32_t replies_at_size;
	bool has_shrunk;
	uint64_t shrunk_us;
};

/* Sets max_smps. It also initializes a zeroed `congestion`. */
void congestion_set_limit(struct congestion *congestion, uint32_t max_smps);
/* Whether max_smps, and the share of that risk, allow one more try. */
bool congestion_has_room(const struct congestion *congestion, enum risk risk);
/* Grows the window. Call it when a request is answered without loss. */
void congestion_widen(struct congestion *congestion);
/*
 * Halves the window. Call it when a retry, sent at `sent_us`, is answered, since that shows that an
 * earlier try was lost.
 */
void congestion_narrow(struct congestion *congestion, uint64_t sent_us, uint64_t now_us);
