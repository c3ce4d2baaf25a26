/*
 * The traffic that a job is taken to have. In every pattern, a rank sends to another rank on each
 * rail that both have, and all rails work at once.
 *
 * In a ring, rank i sends to rank i + 1, or to i - 1. All-to-all goes in steps, called "shifts", in
 * which rank i sends to rank i + k. In step j of recursive halving or doubling, the ranks whose
 * numbers differ in bit j exchange data. In NCCL's double binary tree, each rank exchanges data
 * with its parent and its children in two trees at once.
 */
#pragma once

#include "fabric/jobs.h"

enum { RING_DIRECTIONS = 2 };
/* A rank has children in one tree only, so it sends up to four flows, and each gets a quarter. */
enum { TREE_COUNT = 2, TREE_FLOWS_PER_HOST = 4 };

/* Where one of a job's ports is. A host that is away stays where it was last seen. */
struct job_port {
	uint32_t lid; /* Its base LID, or 0 if packets cannot be routed to it. */
	uint32_t sw;
	uint32_t exit_port; /* The port of `sw` that leads to it. */
	uint32_t mbps; /* 0 while it has no link. */
};

/* Returns an array in the order of the job's GUIDs, for the caller to free. */
struct job_port *traffic_locate(const struct job *job, const struct fabric *fabric,
				uint32_t lid_count);

/* The rank's parent in one of the two trees over `count` ranks; NO_INDEX for the root. */
uint32_t traffic_tree_parent(uint32_t count, unsigned tree, uint32_t rank);

/* The number of steps of recursive halving among `count` ranks. */
static inline unsigned traffic_halving_steps(uint32_t count)
{
	return count > 1 ? 32 - __builtin_clz(count - 1) : 0;
}
