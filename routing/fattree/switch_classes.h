/*
 * Speeds up a first plan by letting equivalent switches share one choice. Switches with the same
 * number of hosts and the same ascending links form a class. Of the members that are equally far
 * from the target, one chooses a link and the others follow. The options of each switch are listed
 * once for a target switch, and serve all that switch's hosts.
 */
#pragma once

#include "routing/fattree/balance.h"

struct switch_classes;

/* Borrows the balance. The caller owns the result. */
struct switch_classes *switch_classes_create(struct balance *balance);
void switch_classes_destroy(struct switch_classes *classes);

/* Gives the same result as balance_choose() does for an empty column. */
void switch_classes_choose(struct switch_classes *classes, struct updn_paths *paths);
