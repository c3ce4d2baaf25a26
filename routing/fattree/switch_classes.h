/*
 * Chooses whole columns for a first plan. Switches with the same hosts and the same ascending links
 * are twins. Twins that are as far from the target form a cohort, for which one chooses. What each
 * switch has to decide is worked out once for a target, and serves all its hosts.
 */
#pragma once

#include "routing/fattree/balance.h"

struct switch_classes;

/* Borrows the balance. The caller owns the result. */
struct switch_classes *switch_classes_create(struct balance *balance);
void switch_classes_destroy(struct switch_classes *classes);

/* As balance_choose() does for a column that is movable throughout. */
void switch_classes_choose(struct switch_classes *classes, struct updn_paths *paths);
