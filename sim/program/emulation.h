/* All that a server emulates. */
#pragma once

#include "sim/faults.h"
#include "sim/hosts/hosts.h"

struct emulation {
	struct sim *sim;
	struct sim_kernel *kernel;
	struct sim_hosts *hosts; /* NULL if hosts are passive. */
	struct sim_host_stats hosts_at_reset;
	struct sim_impairment *impairments; /* By node. Each command changes only a part. */
};
