/*
 * Links that keep going down. From its second flap on, a link between switches is kept out of
 * service for a time that doubles with each further one. Other links are only reported.
 */
#pragma once

#include "fabric/fabric.h"
#include "util/problems.h"

/* Starts zeroed. */
struct flaps {
	struct flap *list;
	size_t count, capacity;
	struct guid_map by_port;
};

void flaps_release(struct flaps *flaps);
/* The link at `port`, which still has its peer, has been down. Both ends may say so. */
void flaps_note(struct flaps *flaps, const struct fabric *fabric, uint32_t port, uint64_t now_us,
		struct problems *problems);
bool flaps_hold(const struct flaps *flaps, const struct fabric *fabric, uint32_t port);
/* Whether that may be so for any link. */
bool flaps_hold_any(const struct flaps *flaps);
/* Ends the holds that are over, and returns whether there was any. Lowers `*deadline` to the next.
 */
bool flaps_expire(struct flaps *flaps, uint64_t now_us, struct problems *problems,
		  uint64_t *deadline);
