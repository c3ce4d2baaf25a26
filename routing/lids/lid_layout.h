/* LIDs for ports that have no claim to one. */
#pragma once

#include "routing/lids/lid_space.h"

/*
 * Numbers the live switches that have no LID, and then the other live ports with this LMC. When
 * the free LIDs are used up it takes those of absent ports; after that, some stay without.
 */
void lid_layout(struct lid_space *space, unsigned lmc);
