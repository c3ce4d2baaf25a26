#include "mad/congestion.h"

#include <sys/param.h>

enum { FIRST_SIZE = 4 }; /* OpenSM's default for max_wire_smps. */

void congestion_set_limit(struct congestion *congestion, uint32_t max_smps)
{
	congestion->max_smps = max_smps;
	congestion->size = MIN(congestion->size ?: FIRST_SIZE, max_smps);
}

/* A quarter of max_smps is kept for switches that answer. Silent hosts get at most a quarter. */
bool congestion_has_room(const struct congestion *congestion, enum risk risk)
{
	const uint32_t *out = congestion->outstanding;
	uint32_t most = congestion->max_smps, quarter = MAX(most / 4, 1);
	uint32_t at_risk = out[RISK_SOME] + out[RISK_SWITCH] + out[RISK_HIGH];

	if (out[RISK_LOW] + at_risk + congestion->cut_count >= most)
		return false;
	switch (risk) {
	case RISK_LOW:
		return true;
	case RISK_SOME: /* Even in a window of two, one silent node must not keep every host out. */
		return at_risk < most - quarter || !out[RISK_SOME];
	default:
		return at_risk < MAX(most - quarter, 1) &&
		       (risk == RISK_SWITCH || out[RISK_HIGH] < quarter);
	}
}

/* Grows by one for each reply until the first loss, and then by one for each full window. */
void congestion_widen(struct congestion *congestion)
{
	if (congestion->size >= congestion->max_smps ||
	    (congestion->has_shrunk && ++congestion->replies_at_size < congestion->size))
		return;
	congestion->size++;
	congestion->replies_at_size = 0;
}

/* Requests that were in flight together count as one loss. */
void congestion_narrow(struct congestion *congestion, uint64_t sent_us, uint64_t now_us)
{
	if (congestion->has_shrunk && sent_us <= congestion->shrunk_us)
		return;
	congestion->size = MAX(congestion->size / 2, 1);
	congestion->replies_at_size = 0;
	congestion->has_shrunk = true;
	congestion->shrunk_us = now_us;
}
