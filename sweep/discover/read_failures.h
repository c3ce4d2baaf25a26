/*
 * What discovery does when a read fails, that is, a request with all its retries. Leaving out a
 * node that carries traffic would move or cut routes, so such a node may fail several times, and is
 * tried by other directed routes. Any other node is given up on at the first failure, and comes
 * back when it answers a ping.
 */
#pragma once

#include "sweep/survey.h"

/*
 * Call it first for every reply. Returns whether there is data to take. An agent that refuses one
 * attribute still counts as alive, and its other attributes are read.
 */
bool read_failures_conclude(const struct smp_request *request, const struct smp_result *result,
			    enum stale what);
/* Counts a failure of that end port's agent. After too many, the agent is mute. */
void read_failures_count(struct survey *survey, uint32_t agent);
/* Counts a failed Get(NodeInfo) through `port`. After too many, the port is `unidentified`. */
void read_failures_count_peer(struct survey *survey, uint32_t port);

/* Whether the known agent behind `port` fails its own reads too, so the link is not at fault. */
bool read_failures_blame_peer(const struct survey *survey, uint32_t port);
