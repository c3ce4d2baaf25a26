/*
 * Chooses whole columns for a first plan. Switches with the same hosts and the same ascending links
 * are twins. Twins that are as far from the target form a cohort, for which one chooses. What each
 * switch has to decide is worked out once for a target, and serves all its hosts.
 */
#pragma once

#include "routing/fattree/balance.h"

struct cohorts;

/* Borrows the balance. The caller owns the result. */
struct cohorts *cohorts_create(struct balance *balance);
void cohorts_destroy(struct cohorts *cohorts);

/* As balance_choose() does for a column that is movable throughout. */
void cohorts_choose(struct cohorts *cohorts, struct paths *paths);
