/*
 * The rates that an administrator has accepted for slow links, with `weftctl acknowledge`. Each is
 * an item of the record. It lasts until the link is seen at another rate, also while it is down.
 */
#pragma once

#include "daemon/record/record_keeper.h"
#include "sweep/sweep.h"

/* Whether acknowledging the problem means accepting the rates of its links. */
bool problem_is_of_rate(const struct problem *problem);
/* Accepts the rate at which each link of such a problem runs in `live`. */
void accepted_rates_put(struct record *draft, const struct problem *problem,
			const struct fabric *live);
/* Whether the item's link runs at another rate than the accepted one. */
bool accepted_rate_is_spent(const struct record_item *item, const struct fabric *live);
/* Gives the sweep the record's accepted rates. */
void accepted_rates_hand_over(const struct record *record, struct sweep *sweep);
