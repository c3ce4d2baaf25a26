/* The last master's partitions, as far as the ports' P_Key tables tell them. */
#pragma once

#include "config/config.h"
#include "fabric/fabric.h"
#include "fabric/recall.h"

/* The end ports whose P_Keys bear witness to the last master's policy. All have been read. */
struct witnesses {
	const struct fabric *fabric;
	const struct recall *recall;
	const uint32_t *ports;
	size_t count;
	uint64_t last_master_guid;
};

/*
 * `ours`, with each partition that the ports do not bear out as they hold it, be it unknown to us.
 * Gives one reference, to `ours` itself if all agree; NULL, with `err` filled in, past a limit.
 */
struct policy *policy_from_ports(struct policy *ours, const struct config *config,
				 const struct witnesses *witnesses, struct error *err);
