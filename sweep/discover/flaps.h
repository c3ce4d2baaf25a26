/*
 * Links that keep going down. From its second flap on, a link between switches is sidelined for a
 * time that doubles with each further flap. daemon/cabling/flapping_links.h reports such links, and
 * those of hosts.
 */
#pragma once

#include "fabric/fabric.h"

/* Starts zeroed. */
struct flaps {
	struct flap *list;
	size_t count, capacity;
	struct guid_map by_port;
};

void flaps_release(struct flaps *flaps);
/* Counts a flap of the link at `port`, which must still have its peer. Either end may be given. */
void flaps_note(struct flaps *flaps, const struct fabric *fabric, uint32_t port, uint64_t now_us);
/* Takes back the flaps that came just before the switch was lost, since its loss explains them. */
void flaps_excuse_switch(struct flaps *flaps, const struct fabric *fabric, uint32_t node,
			 uint64_t now_us);
/* Counts the link's flaps from 0 again. The next flaps_expire() ends its hold-down. */
void flaps_forget(struct flaps *flaps, const struct fabric *fabric, uint32_t port);
bool flaps_hold(const struct flaps *flaps, const struct fabric *fabric, uint32_t port);
/* Whether any link is held down. */
bool flaps_hold_any(const struct flaps *flaps);
/*
 * Ends the hold-downs that are over, and returns whether there were any. Lowers `*deadline` to the
 * end of the next.
 */
bool flaps_expire(struct flaps *flaps, uint64_t now_us, uint64_t *deadline);
