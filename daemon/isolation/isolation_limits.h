/* Decides whether one more cable between switches may be isolated. doc/isolation.md has the rules.
 */
#pragma once

#include "daemon/isolation/uplinks.h"
#include "util/error.h"

enum isolation_limit { LIMIT_NONE, LIMIT_FABRIC, LIMIT_SWITCH, LIMIT_LAST_WAY };

/* The most cables that may be isolated in the whole fabric. */
unsigned isolation_fabric_limit(const struct fabric *fabric);
/*
 * Checks the limits at both switches of the cable, which must be present. The cable may have no
 * link. Returns the limit that holds it back, with a clause in `why`. Unless a switch's limit does
 * so while that switch has other cables in service, this searches the whole fabric.
 */
enum isolation_limit isolation_check_cable(const struct uplinks *uplinks, uint32_t port,
					   struct error *why);
