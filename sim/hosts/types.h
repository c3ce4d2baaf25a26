/* The settings and the statistics of the emulated hosts. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { SIM_MAX_CHILDREN = 4 };

struct sim_host_options {
	uint64_t seed;
	bool ipv6; /* Also joins the all-nodes group and its own solicited-node group. */
	unsigned paths; /* How many peers each host looks up after joining. */
	/* The P_Keys of each host's child interfaces, such as ib0.8010; 0 for none. */
	uint16_t children[SIM_MAX_CHILDREN];
};

struct sim_host_stats {
	uint32_t hosts, active;
	uint32_t joined; /* Hosts that believe that they have joined all their groups. */
	/* Queries by outcome. A query whose retries all time out counts once, in `timeouts`. */
	uint64_t joins, refused_joins, paths, failed_paths, timeouts;
	uint64_t leaves, refused_leaves;
	uint64_t wrong_answers; /* Answers that Linux would drop or be misled by. */
	char last_wrong_answer[400];
};
