/*
 * One LID's entries in all switches, while a job's routes to it are chosen. An entry may leave the
 * general solution for any link that brings packets nearer, if the engine admits every turn that
 * this makes. That includes the turns with the entries that it replaces in other switches, so the
 * tables are safe and complete in whatever order they are written.
 */
#pragma once

#include "routing/engine.h"

/* The links that the routes of jobs may use, and the engine's rule for turns between them. */
struct job_links {
	const struct fabric *fabric;
	const struct plan *general;
	const struct routing_engine *engine;
	const struct plan *engine_plan; /* The plan that holds the engine's state. */
	/* By switch. An absent switch has no row. */
	uint32_t *first_port;
	uint8_t *port_counts;
	const uint8_t **general_rows;
	uint32_t *far; /* By port: the other switch that it has a usable link to, or NO_INDEX. */
};

void job_links_init(struct job_links *links, const struct fabric *fabric,
		    const struct plan *general, const struct routing_engine *engine);
void job_links_release(struct job_links *links);

/* The port that an LFT entry names, if it has a usable link to a switch; otherwise NO_INDEX. */
static inline uint32_t job_links_exit(const struct job_links *links, uint32_t sw, uint8_t number)
{
	uint32_t port = links->first_port[sw] + number;

	return number <= links->port_counts[sw] && links->far[port] != NO_INDEX ? port : NO_INDEX;
}

enum column_version {
	COLUMN_GENERAL,
	COLUMN_HELD, /* What the switches have now. */
	COLUMN_CHOSEN,
	COLUMN_VERSIONS
};

struct job_column {
	const struct job_links *links;
	uint32_t target; /* The switch that delivers the LID. */
	/*
	 * By switch: the port by which packets leave, as an index into the fabric's ports. NO_INDEX
	 * unless it leads to a switch.
	 */
	uint32_t *exits[COLUMN_VERSIONS];
	bool *is_fixed; /* By switch: a flow depends on its chosen exit. */
	uint16_t *hops; /* By switch: the length of its route in the general solution. */

	/* The choices depend only on `hops`, so they are kept while that stays the same. */
	uint16_t *listed_hops;
	uint32_t *choices; /* A switch's list starts at the index of its port 0. */
	uint8_t *choice_counts; /* By switch; 0 until it is asked for. */
	uint32_t *path;
};

void job_column_init(struct job_column *column, const struct job_links *links);
void job_column_release(struct job_column *column);

/*
 * Starts on a LID, with the general solution chosen. `held` may be NULL. Returns false if that
 * solution does not lead to `target` from every switch.
 */
bool job_column_start(struct job_column *column, uint32_t lid, uint32_t target,
		      const struct plan *held);
/* Lists the exits that a switch other than the target may take. There is at least one. */
const uint32_t *job_column_choices(struct job_column *column, uint32_t sw, unsigned *count);
/*
 * Chooses and fixes the path from `source` that follows `exits` until it meets a fixed switch.
 * Returns NO_INDEX; or a switch whose exit is not allowed, and then nothing has changed.
 */
uint32_t job_column_take_path(struct job_column *column, uint32_t source, const uint32_t *exits);
/* Writes those chosen entries into the plan that differ from `exits`, which the plan has now.
 * Returns whether any does. */
bool job_column_write(const struct job_column *column, uint32_t lid, const uint32_t *exits,
		      struct plan *plan);
