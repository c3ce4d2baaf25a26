/*
 * What discovery makes of a read that fails. A strike is a request with all its retries. Leaving
 * out something that carries traffic would move or cut routes, so it gets several, by other routes
 * where there are any. Anything else gets one, and joins when it answers a ping.
 */
#pragma once

#include "sweep/survey.h"

/*
 * Starts a reply's handling. Returns whether there is data to take. An agent that refuses one
 * detail is alive all the same, and the rest of it is read.
 */
bool read_failures_conclude(const struct smp_request *request, const struct smp_result *result,
			    enum stale what);
/* A strike for that end port's agent. After its last, it is mute. */
void read_failures_count(struct survey *survey, uint32_t agent);
/* A strike for whatever is behind `port`. After its last, that is unidentified. */
void read_failures_count_peer(struct survey *survey, uint32_t port);

/* Whether the known agent behind `port` fails its own reads too, so the link is not at fault. */
bool read_failures_blame_peer(const struct survey *survey, uint32_t port);
