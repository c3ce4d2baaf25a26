/* Everything that a weftsim server emulates: the fabric, the kernels and the IPoIB hosts. */
#pragma once

#include "sim/faults.h"
#include "sim/hosts/hosts.h"

struct emulation {
	struct sim *sim;
	struct sim_kernel *kernel;
	struct sim_hosts *hosts; /* NULL unless the server runs IPoIB hosts (--hosts). */
	struct sim_host_stats hosts_at_reset;
	/* By node. `loss`, `delay` and `only` each change some fields, and keep the others. */
	struct sim_impairment *impairments;
};
