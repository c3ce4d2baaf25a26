/* The IPoIB broadcast group, from which hosts copy the parameters of all their other groups. */
#pragma once

#include "config/config.h"
#include "fabric/groups.h"
#include "util/problems.h"

/*
 * Makes the group, or brings it in line with `config`. Members have cached its MTU and rate and
 * demand them in every join, so while it has any, a change waits and is listed as a problem.
 */
void ipoib_settle(struct groups *groups, const struct config *config, struct problems *problems);

bool mgid_is_ipoib(const uint8_t mgid[16]);
/* The broadcast group with the scope and P_Key of an IPoIB MGID, or NULL. */
struct group *ipoib_broadcast_of(const struct groups *groups, const uint8_t mgid[16]);
