/* A host's memberships, kept as IPoIB and the kernel's multicast module keep them. */
#pragma once

#include "sim/hosts/state.h"

/* Starts joining. */
void host_groups_start(struct host *host);
/* The SA is taken to have forgotten the memberships, so no flush will leave them. */
void host_groups_lose(struct host *host);
/* The same, for groups whose P_Key is no longer at the index where it was. */
void host_groups_check_pkeys(struct host *host);
/* Leaves all groups that are not lost, and joins them anew if the port is Active. */
void host_groups_flush(struct host *host);
bool host_groups_all_joined(const struct host *host);
