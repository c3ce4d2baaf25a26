/*
 * An IPoIB interface's multicast joins and leaves, after Linux's ulp/ipoib/ipoib_multicast.c and
 * core/multicast.c.
 */
#pragma once

#include "sim/hosts/state.h"

/* Starts to join the interface's groups. */
void host_groups_start(struct host *host);
/*
 * Marks every membership as lost, which Linux does when the port goes down, changes its LID or gets
 * ClientReregister (mcast_event_handler()). The host sends no leave for a lost membership.
 */
void host_groups_lose(struct host *host);
/* Marks as lost the memberships whose P_Key has moved or gone (Linux, process_group_error()). */
void host_groups_check_pkeys(struct host *host);
/* Leaves every group that is not lost, and joins all groups again if the port is Active. */
void host_groups_flush(struct host *host);
bool host_groups_all_joined(const struct host *host);
