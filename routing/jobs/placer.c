#include "routing/jobs/placer.h"

#include <math.h>
#include <stdlib.h>

#include "routing/jobs/idle_hosts.h"
#include "routing/jobs/senders.h"
#include "util/alloc.h"
#include "util/bitset.h"

/*
 * A cost of 1 is that of a flow that meets one other flow in every shift. The weights set the other
 * patterns against that. A ring's flow pays CROSS_WEIGHT for meeting any other ring, and
 * RING_WEIGHT on top if both go in the same direction.
 */
#define RING_WEIGHT 256.0F
#define CROSS_WEIGHT 32.0F
/* Meeting the job's own ring costs less, since that other flow can then make way. */
#define OWN_RING_SHARE 0.75F
#define HALVING_WEIGHT 0.25F
#define TREE_WEIGHT 0.05F
/* For using a link that the job leaves empty otherwise, if a later job will want that link. */
#define SPREAD_WEIGHT 0.5F
/* For changing an entry, before the job runs and while it runs. */
#define FIRST_MOVE_WEIGHT 0.001F
#define LATER_MOVE_WEIGHT 0.1F

/* An erroring link counts as slower than it is, but as better than a link that is shared. */
#define ERRORING_SHARE 0.75F

/* A smaller gain than this share of the cost may be a rounding error. */
#define LEAST_GAIN 1e-4F

/* How often a sender tries for another path, when the engine refuses a turn of its cheapest. */
enum { MAX_TRIES = 8 };
/* The work of pricing a link, and of reading a switch's entry, in the units of one step of one
 * flow. */
enum { LINK_WORK = 16, SWITCH_WORK = 8 };
/* What may be spent on a job. A unit takes about 4 ns. */
enum {
	WORK_PER_JOB = 2000000,
	WORK_PER_FURTHER_RAIL = 7000000,
	WORK_PER_PORT = 22000,
	MAX_ROUNDS = 6
};

/* The flows of the job in hand on one link. */
struct own_load {
	uint32_t ring[RING_DIRECTIONS], shifts, tree, senders;
	/* By step, or NULL. A count above 255 wraps around, which only misprices the link. */
	uint8_t *by_step;
};

struct search_result {
	uint64_t search; /* The search in which the rest was worked out. */
	float cost; /* Of the cheapest path from this switch. */
};

struct placer {
	const struct job_links *links;
	struct plan *plan;
	const struct plan *held;
	const uint64_t *held_lids;
	const atomic_bool *cancelled;
	float *mbps; /* By port: what the link can carry. */
	struct job_load *load; /* By port: the load of all jobs but the one in hand. */
	uint64_t *wanted; /* A bit set of the links that later jobs will want. */
	struct job_column column;

	/* For the job in hand. */
	struct senders senders;
	float flow_mbps;
	struct own_load *own; /* By port. */
	uint32_t *used, used_count; /* The ports whose `by_step` is set. */
	enum placer_task task;
	int64_t work_left;

	/* For the LID in hand. The arrays of exits are by switch. */
	uint32_t *former_exits, *best_exits;
	uint64_t *read_for; /* By switch: the serial of the last LID whose former exit was read. */
	uint64_t lid_serial,
		*refused; /* By port: the serial of the last LID that it was refused. */

	/* For the sender in hand. */
	const struct sender *sender;
	const uint32_t *preferred_exits; /* By switch: taking another exit counts as a move. */
	uint64_t search;
	struct search_result *results; /* By switch. */
};

struct placer *placer_create(const struct job_links *links, struct plan *plan,
			     const struct plan *held, const uint64_t *held_lids,
			     const uint64_t *holders, const uint64_t *erroring,
			     const atomic_bool *cancelled)
{
	const struct fabric *fabric = links->fabric;
	struct placer *placer = xcalloc(1, sizeof(*placer));

	*placer = (struct placer){
		links,
		plan,
		held,
		held_lids,
		cancelled,
		.mbps = xcalloc(fabric->port_count, sizeof(float)),
		.load = xcalloc(fabric->port_count, sizeof(struct job_load)),
		.own = xcalloc(fabric->port_count, sizeof(struct own_load)),
		.used = xcalloc(fabric->port_count, sizeof(uint32_t)),
		.former_exits = xcalloc(fabric->switch_count, sizeof(uint32_t)),
		.best_exits = xcalloc(fabric->switch_count, sizeof(uint32_t)),
		.read_for = xcalloc(fabric->switch_count, sizeof(uint64_t)),
		.refused = xcalloc(fabric->port_count, sizeof(uint64_t)),
		.results = xcalloc(fabric->switch_count, sizeof(struct search_result)),
	};
	job_column_init(&placer->column, links);
	placer->wanted = idle_hosts_find_links(links, holders);
	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (links->far[port] != NO_INDEX)
			placer->mbps[port] = (float)MAX(port_rate_mbps(&fabric->ports[port]), 1) *
					     (bitset_has(erroring, port) ? ERRORING_SHARE : 1);
	return placer;
}

void placer_destroy(struct placer *placer)
{
	job_column_release(&placer->column);
	free(placer->wanted);
	free(placer->mbps);
	free(placer->load);
	free(placer->own);
	free(placer->used);
	free(placer->former_exits);
	free(placer->best_exits);
	free(placer->read_for);
	free(placer->refused);
	free(placer->results);
	free(placer);
}

/* The load of other jobs */

void placer_add_load(struct placer *placer, const struct footprint *footprint)
{
	footprint_count(footprint, placer->load, 1);
}

bool placer_ring_is_congested(const struct placer *placer, const struct footprint *footprint)
{
	for (uint32_t i = 0; i < footprint->count; i++) {
		uint32_t port = footprint->links[i].port;

		if (footprint->links[i].load.either_ring &&
		    (float)placer->load[port].either_ring > placer->mbps[port])
			return true;
	}
	return false;
}

/* The job's own load */

static void count_sender(struct placer *placer, const struct sender *sender, const uint32_t *exits,
			 int sign)
{
	for (uint32_t port = exits[sender->sw]; port != NO_INDEX;
	     port = exits[placer->links->far[port]]) {
		struct own_load *own = &placer->own[port];

		if (!own->by_step) {
			own->by_step = xcalloc(placer->senders.step_count, 1);
			placer->used[placer->used_count++] = port;
		}
		for (unsigned way = 0; way < RING_DIRECTIONS; way++)
			own->ring[way] += sign * sender->ring[way];
		own->shifts += sign * sender->shift_count;
		own->senders += sign;
		own->tree += sign * sender->tree_flows;

		uint8_t *by_step = own->by_step;
		const uint16_t *step = sender->steps, *end = step + sender->step_count;

		for (; step < end; step++)
			by_step[*step] += sign;
		placer->work_left -= sender->step_count;
	}
}

static void count_senders(struct placer *placer, const uint32_t *exits, int sign)
{
	for (uint32_t i = 0; i < placer->senders.count; i++)
		count_sender(placer, &placer->senders.list[i], exits, sign);
}

/* Turns the job's own load into a footprint, and clears it. */
static struct footprint take_footprint(struct placer *placer)
{
	struct footprint footprint = { .links = xcalloc(placer->used_count,
							sizeof(struct used_link)) };
	uint64_t mbps = (uint64_t)placer->flow_mbps;

	for (uint32_t i = 0; i < placer->used_count; i++) {
		struct own_load *own = &placer->own[placer->used[i]];

		if (own->senders)
			footprint.links[footprint.count++] = (struct used_link){
				placer->used[i],
				{ { own->ring[0] * mbps, own->ring[1] * mbps },
				  MAX(own->ring[0], own->ring[1]) * mbps,
				  own->shifts * mbps / placer->senders.shift_count }
			};
		free(own->by_step);
		*own = (struct own_load){ 0 };
	}
	placer->used_count = 0;
	return footprint;
}

/* Costs. Loads are measured in flows of the job in hand. */

static float positive(float x)
{
	return x > 0 ? x : 0;
}

/* The sum, over the steps, of the flows that are too many if `room` fit beside the sender's. */
static float excess(const uint8_t *by_step, const uint16_t *steps, uint32_t count, float room)
{
	uint32_t flows = 0, crowded = 0, fitting = (uint32_t)positive(room);

	if (!by_step)
		return (float)count * positive(-room);
	for (uint32_t i = 0; room <= 0 && i < count; i++)
		flows += by_step[steps[i]];
	if (room <= 0)
		return (float)flows - (float)count * room;
	for (uint32_t i = 0; i < count; i++) {
		bool is_crowded = by_step[steps[i]] > fitting;

		flows += is_crowded ? by_step[steps[i]] : 0;
		crowded += is_crowded;
	}
	return (float)flows - (float)crowded * room;
}

static float ring_excess(const struct placer *placer, uint32_t port)
{
	const struct job_load *load = &placer->load[port];
	float sum = 0;

	for (unsigned way = 0; way < RING_DIRECTIONS; way++) {
		float room = placer->mbps[port] -
			     (float)(placer->own[port].ring[way] + 1) * placer->flow_mbps;

		if (placer->sender->ring[way])
			sum += RING_WEIGHT * positive((float)load->ring[way] - room) +
			       CROSS_WEIGHT * positive((float)load->either_ring - room);
	}
	return (load->either_ring ? 1 : OWN_RING_SHARE) * sum / placer->flow_mbps;
}

static float link_cost(struct placer *placer, uint32_t port)
{
	const struct senders *senders = &placer->senders;
	const struct sender *sender = placer->sender;
	const struct own_load *own = &placer->own[port];
	float capacity = placer->mbps[port] / placer->flow_mbps;
	float others = (float)placer->load[port].shifts / placer->flow_mbps;
	float room = capacity - others - 1, per_shift = 1 / (float)senders->shift_count;
	float cost = excess(own->by_step, sender->steps, sender->shift_count, room) * per_shift;

	placer->work_left -= LINK_WORK + sender->step_count;
	/* A job that fills the links that it uses leaves whole links to later jobs. */
	if (bitset_has(placer->wanted, port))
		cost += SPREAD_WEIGHT * (float)sender->shift_count * per_shift *
			positive(1 - (float)own->shifts * per_shift / capacity);
	if (sender->step_count > sender->shift_count)
		cost += HALVING_WEIGHT *
			excess(own->by_step, sender->steps + sender->shift_count,
			       sender->step_count - sender->shift_count, room) /
			(float)(senders->step_count - senders->shift_count);
	if (sender->tree_flows) {
		float share = (float)sender->tree_flows / TREE_FLOWS_PER_HOST;

		cost += TREE_WEIGHT * share *
			positive((float)own->tree / TREE_FLOWS_PER_HOST + share + others -
				 capacity);
	}
	if (sender_is_in_ring(sender))
		cost += ring_excess(placer, port);
	return cost / capacity;
}

static float path_cost(struct placer *placer, const uint32_t *exits)
{
	float cost = 0;

	for (uint32_t port = exits[placer->sender->sw]; port != NO_INDEX;
	     port = exits[placer->links->far[port]])
		cost += link_cost(placer, port);
	return cost;
}

/* The search */

static float cheapest_from(struct placer *placer, uint32_t sw, float move_cost);

/* Makes `exit` the switch's best if it is cheaper than `*best`. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the route is long. */
static void try_exit(struct placer *placer, uint32_t sw, uint32_t exit, float cost, float move_cost,
		     float *best)
{
	if (cost >= *best || placer->refused[exit] == placer->lid_serial)
		return;
	cost += link_cost(placer, exit);
	if (cost >= *best)
		return;
	cost += cheapest_from(placer, placer->links->far[exit], move_cost);
	if (cost >= *best)
		return;
	*best = cost;
	placer->best_exits[sw] = exit;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the route is long. */
static float cheapest_from(struct placer *placer, uint32_t sw, float move_cost)
{
	struct job_column *column = &placer->column;
	struct search_result *result = &placer->results[sw];

	if (sw == column->target)
		return 0;
	if (result->search == placer->search)
		return result->cost;

	uint32_t former = column->is_fixed[sw] ? column->exits[COLUMN_CHOSEN][sw]
					       : placer->preferred_exits[sw];
	unsigned count = 0;
	const uint32_t *choices =
		column->is_fixed[sw] ? NULL : job_column_choices(column, sw, &count);
	float best = INFINITY;

	placer->best_exits[sw] = column->exits[COLUMN_CHOSEN][sw];
	/* Every exit that is tried leads nearer, even if a repair has changed the distances. */
	if (column->hops[placer->links->far[former]] < column->hops[sw])
		try_exit(placer, sw, former, 0, move_cost, &best);
	for (unsigned i = 0; i < count && best > move_cost; i++)
		if (choices[i] != former)
			try_exit(placer, sw, choices[i], move_cost, move_cost, &best);
	*result = (struct search_result){ placer->search, best };
	return best;
}

static void take_cheapest_path(struct placer *placer, const uint32_t *preferred_exits)
{
	const struct sender *sender = placer->sender;
	struct job_column *column = &placer->column;
	float move_cost = (placer->task == PLACE_FIRST ? FIRST_MOVE_WEIGHT : LATER_MOVE_WEIGHT) *
			  (float)MAX(sender->shift_count, 1) / (float)placer->senders.shift_count;

	placer->preferred_exits = preferred_exits;
	for (unsigned tries = 0; tries < MAX_TRIES; tries++) {
		placer->search++;
		cheapest_from(placer, sender->sw, move_cost);

		uint32_t sw = job_column_take_path(column, sender->sw, placer->best_exits);

		if (sw == NO_INDEX)
			return;
		placer->refused[placer->best_exits[sw]] = placer->lid_serial;
	}
	/* What no flow has fixed is the general solution, which is always allowed. */
	job_column_take_path(column, sender->sw, column->exits[COLUMN_CHOSEN]);
}

/* Reads the paths that the senders have in `tables`, and no other entries. */
static void read_former_paths(struct placer *placer, const struct plan *tables, uint32_t lid)
{
	placer->lid_serial++;
	for (uint32_t i = 0; i < placer->senders.count; i++) {
		for (uint32_t sw = placer->senders.list[i].sw;
		     placer->read_for[sw] != placer->lid_serial;) {
			uint32_t exit =
				job_links_exit(placer->links, sw, plan_port(tables, sw, lid));

			placer->read_for[sw] = placer->lid_serial;
			placer->former_exits[sw] = exit;
			sw = exit == NO_INDEX ? sw : placer->links->far[exit];
		}
	}
}

/* Off the senders' paths, a job's LID has the general solution. */
static bool start_column(struct placer *placer, const struct job_port *port)
{
	bool is_held = placer->held && placer->held_lids[port->lid];

	placer->work_left -= SWITCH_WORK * (int64_t)placer->plan->switch_count;
	if (!job_column_start(&placer->column, port->lid, port->sw, is_held ? placer->held : NULL))
		return false;
	for (uint32_t sw = 0; sw < placer->plan->switch_count; sw++)
		if (placer->read_for[sw] != placer->lid_serial)
			placer->former_exits[sw] = placer->column.exits[COLUMN_GENERAL][sw];
	return true;
}

/* Takes the flows on the former paths out of the load, and returns what they cost. */
static float lift_senders(struct placer *placer)
{
	float cost = 0;

	for (uint32_t i = placer->senders.count; i--;) {
		placer->sender = &placer->senders.list[i];
		count_sender(placer, placer->sender, placer->former_exits, -1);
		cost += path_cost(placer, placer->former_exits);
	}
	return cost;
}

/*
 * Chooses a path for each sender, adds its flows to the load, and returns what they cost. With
 * `only_rings`, the other senders merely follow where they meet the path of a ring.
 */
static float route_senders(struct placer *placer, bool only_rings)
{
	struct job_column *column = &placer->column;
	const uint32_t *chosen = column->exits[COLUMN_CHOSEN];
	float cost = 0;

	for (uint32_t i = 0; i < placer->senders.count; i++) {
		const struct sender *sender = placer->sender = &placer->senders.list[i];
		bool stays =
			only_rings && !sender_is_in_ring(sender) &&
			job_column_take_path(column, sender->sw, placer->former_exits) == NO_INDEX;

		if (!stays)
			take_cheapest_path(placer, placer->former_exits);
		cost += path_cost(placer, chosen);
		count_sender(placer, sender, chosen, 1);
	}
	return cost;
}

/* The rings are seen to even when the work allowed for a job has been used up. */
static bool is_for_rings(const struct placer *placer)
{
	return placer->task == PLACE_RINGS || placer->work_left < 0;
}

/* Moves the routes to the port if that makes them cheaper, and returns whether it did. */
static bool improve_lid(struct placer *placer, const struct job_port *port)
{
	struct job_column *column = &placer->column;
	bool only_rings = is_for_rings(placer);

	if (!placer->senders.count || !start_column(placer, port))
		return false;

	float before = lift_senders(placer), after = route_senders(placer, only_rings);

	if (after < before * (1 - LEAST_GAIN)) {
		job_column_write(column, port->lid, placer->former_exits, placer->plan);
		return true;
	}
	count_senders(placer, column->exits[COLUMN_CHOSEN], -1);
	count_senders(placer, placer->former_exits, 1);
	return false;
}

/* Jobs */

/* Goes through a job's ports that have a LID, rail by rail. */
struct cursor {
	uint32_t rank, rail, index;
	bool is_started, has_next_rail;
};

static bool advance(const struct placer *placer, const struct placement *placement,
		    struct cursor *at)
{
	const struct job *job = placement->job;

	while (!engine_is_cancelled(placer->cancelled)) {
		at->rank += at->is_started;
		at->is_started = true;
		if (at->rank == job->host_count) {
			if (!at->has_next_rail)
				break;
			*at = (struct cursor){ .rail = at->rail + 1, .is_started = true };
		}
		at->has_next_rail |= at->rail + 1 < job_rails(job, at->rank);
		at->index = job->first[at->rank] + at->rail;
		if (at->rail < job_rails(job, at->rank) && placement->ports[at->index].lid)
			return true;
	}
	return false;
}

static void begin_job(struct placer *placer, const struct placement *placement,
		      enum placer_task task)
{
	senders_init(&placer->senders, placement->job, placement->ports,
		     placer->plan->switch_count);
	placer->task = task;
	placer->flow_mbps = 1;
	for (uint32_t i = 0; i < placement->job->port_count; i++)
		placer->flow_mbps = MAX(placer->flow_mbps, (float)placement->ports[i].mbps);
}

/* Returns the job's own load, which now counts as that of another job. */
static struct footprint end_job(struct placer *placer)
{
	struct footprint footprint = take_footprint(placer);

	senders_release(&placer->senders);
	footprint_count(&footprint, placer->load, 1);
	return footprint;
}

/* Returns whether any flow is displaced. Only those flows are added to the job's own load. */
static bool keep_senders(struct placer *placer)
{
	struct job_column *column = &placer->column;
	bool is_displaced = false;

	for (uint32_t i = 0; i < placer->senders.count; i++) {
		placer->sender = &placer->senders.list[i];
		if (job_column_take_path(column, placer->sender->sw, placer->former_exits) ==
		    NO_INDEX)
			continue;
		take_cheapest_path(placer, column->exits[COLUMN_GENERAL]);
		count_sender(placer, placer->sender, column->exits[COLUMN_CHOSEN], 1);
		is_displaced = true;
	}
	return is_displaced;
}

void placer_keep(struct placer *placer, struct placement *placement, const struct plan *old)
{
	struct job_column *column = &placer->column;

	if (!memchr(placement->is_due, true, placement->job->port_count))
		return;
	begin_job(placer, placement, PLACE_AGAIN);
	for (struct cursor at = { 0 }; advance(placer, placement, &at);) {
		const struct job_port *port = &placement->ports[at.index];

		if (!placement->is_due[at.index] ||
		    !job_column_start(column, port->lid, port->sw, NULL))
			continue;
		senders_list(&placer->senders, at.rank, at.rail);
		read_former_paths(placer, old, port->lid);
		placement->is_due[at.index] = keep_senders(placer);
		placement->has_kept_routes |= job_column_write(
			column, port->lid, column->exits[COLUMN_GENERAL], placer->plan);
	}
	free(end_job(placer).links);
}

/* Lists the port's senders, and reads the paths that they have in the plan. */
static const struct job_port *take_up(struct placer *placer, const struct placement *placement,
				      const struct cursor *at)
{
	const struct job_port *port = &placement->ports[at->index];

	senders_list(&placer->senders, at->rank, at->rail);
	read_former_paths(placer, placer->plan, port->lid);
	placer->work_left -= 2 * (int64_t)placer->senders.step_count;
	return port;
}

static void count_job(struct placer *placer, const struct placement *placement, bool only_due,
		      int sign)
{
	for (struct cursor at = { 0 }; advance(placer, placement, &at);) {
		if (only_due && !placement->is_due[at.index])
			continue;
		take_up(placer, placement, &at);
		count_senders(placer, placer->former_exits, sign);
	}
}

/* Whether a ring's flow to that port crosses a link that is too slow for the rings on it. */
static bool ring_is_congested(const struct placer *placer, const struct placement *placement,
			      const struct cursor *at)
{
	const struct job *job = placement->job;
	uint32_t lid = placement->ports[at->index].lid;

	for (unsigned way = 0; way < RING_DIRECTIONS; way++) {
		uint32_t rank = (at->rank + (way ? 1 : job->host_count - 1)) % job->host_count;
		const struct job_port *from = &placement->ports[job->first[rank] + at->rail];

		if (at->rail >= job_rails(job, rank) || !from->lid)
			continue;
		for (uint32_t sw = from->sw, port;
		     (port = job_links_exit(placer->links, sw, plan_port(placer->plan, sw, lid))) !=
		     NO_INDEX;
		     sw = placer->links->far[port])
			if ((float)placer->load[port].either_ring +
				    (float)placer->own[port].ring[way] * placer->flow_mbps >
			    placer->mbps[port])
				return true;
	}
	return false;
}

/* Returns whether any route has moved. */
static bool improve_job(struct placer *placer, const struct placement *placement)
{
	bool has_moved = false;

	for (struct cursor at = { 0 }; advance(placer, placement, &at);)
		if (placement->is_due[at.index] &&
		    (!is_for_rings(placer) || ring_is_congested(placer, placement, &at)))
			has_moved |= improve_lid(placer, take_up(placer, placement, &at));
	return has_moved;
}

/* Takes the flows to the due ports out of the load, and returns what they cost. */
static float lift_job(struct placer *placer, const struct placement *placement)
{
	float cost = 0;

	for (struct cursor at = { 0 }; advance(placer, placement, &at);) {
		if (!placement->is_due[at.index])
			continue;
		take_up(placer, placement, &at);
		cost += lift_senders(placer);
	}
	return cost;
}

/*
 * Builds the job's routes up from nothing, and keeps them if they cost less than the present ones.
 * That packs a small job onto few links. A large job does better by amending the general solution,
 * whose regular pattern no such search finds.
 */
static void try_from_nothing(struct placer *placer, const struct placement *placement)
{
	struct plan *plan = placer->plan,
		    *former = plan_create(plan->switch_count, plan->lid_count);
	float gain = lift_job(placer, placement);

	for (uint32_t sw = 0; sw < plan->switch_count; sw++)
		former->lft[sw] = lft_get(plan->lft[sw]);
	for (struct cursor at = { 0 }; advance(placer, placement, &at);) {
		if (!placement->is_due[at.index])
			continue;

		const struct job_port *port = take_up(placer, placement, &at);

		if (!start_column(placer, port)) {
			count_senders(placer, placer->former_exits, 1);
			continue;
		}

		gain -= route_senders(placer, false);
		job_column_write(&placer->column, port->lid, placer->former_exits, plan);
	}
	if (gain <= 0) {
		struct lft **rows = plan->lft;

		count_job(placer, placement, true, -1);
		plan->lft = former->lft;
		former->lft = rows;
		count_job(placer, placement, true, 1);
	}
	plan_put(former);
}

void placer_place(struct placer *placer, struct placement *placement, enum placer_task task)
{
	const struct job *job = placement->job;
	int64_t work = WORK_PER_JOB +
		       (int64_t)WORK_PER_FURTHER_RAIL * (job->port_count / job->host_count - 1) +
		       (int64_t)WORK_PER_PORT * job->port_count;

	footprint_count(&placement->footprint, placer->load, -1);
	begin_job(placer, placement, task);
	count_job(placer, placement, false, 1);
	placer->work_left = work;
	for (int round = 0; round < MAX_ROUNDS; round++) {
		bool has_moved = improve_job(placer, placement);

		if (task == PLACE_FIRST && !round && placer->work_left > work / 2)
			try_from_nothing(placer, placement);
		else if (!has_moved)
			break;
	}
	free(placement->footprint.links);
	placement->footprint = end_job(placer);
}
