/* Chooses LIDs for the endpoints that have no claim to one. */
#pragma once

#include "routing/lids/lid_space.h"

/*
 * Numbers the live switches that have no LID, and then the other live endpoints with this LMC. When
 * no LID is free it takes those of absent endpoints. After that, some stay without a LID.
 */
void lid_layout(struct lid_space *space, unsigned lmc);
