/*
 * A new plan starts with the rows of the last one, so that the work is proportional to what has
 * changed. A LID is "stale" if its holder has changed, or if the holder may be using an entry for
 * it whose link or whose general solution has. A stale LID's entries are reset to the general
 * solution, and its holder then takes back the paths that are still allowed.
 */
#include "routing/jobs/job_routes.h"

#include <stdlib.h>

#include "routing/jobs/placer.h"
#include "routing/jobs/senders.h"
#include "routing/table_diff.h"
#include "util/alloc.h"
#include "util/bitset.h"
#include "util/rng.h"
#include "util/simd.h"

/* What is kept with a plan, for making the next. */
struct job_state {
	struct placed_job {
		uint64_t digest;
		struct job_port *ports;
		uint64_t places; /* A digest of where its ports are. */
		bool needs_recount; /* Its paths may have changed since its footprint was made. */
		struct footprint footprint;
	} * jobs;
	uint32_t job_count;
	struct guid_map by_digest;
	uint64_t *holders; /* By LID: the digest of the job that holds it, or 0. */
	/* By port: a hash of all that decides whether jobs may use its link, and at what rate. */
	uint32_t *links;
	uint32_t port_count;

	/* The work that urgent calls have left. */
	uint64_t displaced[BITSET_WORDS(MAX_UNICAST_LID + 1)]; /* A bit set of LIDs. */
	bool links_have_changed, is_provisional;
};

struct overlay {
	const struct job_request *request;
	const struct plan *previous; /* NULL unless it has jobs that can be carried on. */
	const struct job_state *past; /* Its state. */
	struct plan *plan;
	struct job_state *state;
	struct job_links links;
	struct placer *placer;
	struct placement *placements; /* By job. */
	const struct placed_job **pasts; /* By job; NULL for a new one. */
	uint64_t *stale,
		*rerouted; /* Bit sets of LIDs. The general solution of the second has changed. */
	/* By port, as a Bloom filter of one word: the jobs that use its link in `previous`. */
	uint64_t *users;
	uint64_t uncounted; /* The same for the jobs whose links are not known. */
};

static void free_state(void *job_state)
{
	struct job_state *state = job_state;

	for (uint32_t i = 0; i < state->job_count; i++) {
		free(state->jobs[i].ports);
		free(state->jobs[i].footprint.links);
	}
	guid_map_clear(&state->by_digest);
	free(state->jobs);
	free(state->holders);
	free(state->links);
	free(state);
}

/* Finding what has changed */

/* Any change of the fabric makes a new general solution, even if its routes are the same. */
static bool has_same_fabric(const struct overlay *o)
{
	return o->previous && o->previous->base == o->request->general;
}

static void locate_jobs(struct overlay *o)
{
	const struct job_list *jobs = o->request->jobs;

	for (uint32_t i = 0; i < jobs->count; i++) {
		const struct job *job = jobs->jobs[i];
		struct placed_job *placed = &o->state->jobs[i];
		uint32_t past = o->past ? guid_map_get(&o->past->by_digest, job->digest) : NO_INDEX;

		o->pasts[i] = o->past && past != NO_INDEX ? &o->past->jobs[past] : NULL;

		struct job_port *ports = placed->ports =
			o->pasts[i] && has_same_fabric(o)
				? xmemdup(o->pasts[i]->ports, job->port_count, sizeof(*ports))
				: traffic_locate(job, o->request->fabric, o->plan->lid_count);

		o->placements[i] =
			(struct placement){ job, ports,
					    .is_due = xcalloc(job->port_count, sizeof(bool)) };
		placed->digest = job->digest;
		guid_map_set(&o->state->by_digest, job->digest, i);
		for (const struct job_port *port = ports; port < ports + job->port_count; port++) {
			placed->places =
				rng_mix(placed->places ^ ((uint64_t)port->lid << 32 | port->sw));
			if (port->lid && !o->state->holders[port->lid])
				o->state->holders[port->lid] = job->digest;
		}
	}
}

static uint64_t filter_bit(uint64_t digest)
{
	return UINT64_C(1) << digest % 64;
}

static void find_users(struct overlay *o)
{
	o->users = xcalloc(o->request->fabric->port_count, sizeof(*o->users));
	for (const struct placed_job *job = o->past->jobs; job < o->past->jobs + o->past->job_count;
	     job++) {
		o->uncounted |= job->needs_recount ? filter_bit(job->digest) : 0;
		for (uint32_t i = 0; i < job->footprint.count; i++)
			o->users[job->footprint.links[i].port] |= filter_bit(job->digest);
	}
}

/* Notes that the last plan's entry for the LID, which names that port, may not stay. */
static void doubt_entry(struct overlay *o, uint32_t sw, uint32_t lid, uint8_t number)
{
	uint64_t holder = o->past->holders[lid];

	if (!holder || number > o->links.port_counts[sw])
		return;
	if (!o->users)
		find_users(o);
	if ((o->users[o->links.first_port[sw] + number] | o->uncounted) & filter_bit(holder))
		bitset_add(o->stale, lid);
}

static uint32_t hash_link(const struct job_links *links, uint32_t index)
{
	const struct fabric *fabric = links->fabric;
	const struct port *port = &fabric->ports[index];

	if (links->far[index] == NO_INDEX)
		return 0;

	const struct fabric_switch *far = &fabric->switches[links->far[index]];
	bool avoided =
		port->avoided || fabric->ports[port->peer].avoided || far->avoided || far->frozen;

	return rng_mix((uint64_t)port->peer << 32 | port->width << 16 | port->speed << 8 |
		       avoided) |
	       1;
}

static void note_changed_links(struct overlay *o)
{
	const struct fabric *fabric = o->request->fabric;

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		uint32_t then = o->past && port < o->past->port_count ? o->past->links[port] : 0;

		o->state->links[port] = hash_link(&o->links, port);
		if (o->state->links[port] == then)
			continue;
		o->state->links_have_changed = true;

		const struct lft *row =
			then ? engine_row_of(o->previous, fabric_switch_of(fabric, port)) : NULL;

		for (uint32_t lid = 0; row && lid < MIN(row->lid_count, o->plan->lid_count); lid++)
			if (row->port[lid] == fabric->ports[port].number)
				doubt_entry(o, fabric_switch_of(fabric, port), lid, row->port[lid]);
	}
}

/* Starts from the switch's last row, with the changes that the general solution has had since. */
static void inherit_row(struct overlay *o, uint32_t sw)
{
	const struct lft *now = o->request->general->lft[sw];
	const struct lft *then = engine_row_of(o->previous->base, sw);

	if (!now || !then)
		return;
	lft_put(o->plan->lft[sw]);
	o->plan->lft[sw] = engine_inherit_row(o->previous, sw, now->lid_count);
	for (uint32_t first = 0; now != then && first < now->lid_count; first += LFT_BLOCK_SIZE) {
		bool is_known = first < then->lid_count;
		uint64_t changes = is_known
					   ? simd_differences(now->port + first, then->port + first)
					   : UINT64_MAX;

		BITSET_FOREACH (i, &changes, LFT_BLOCK_SIZE) {
			if (is_known)
				doubt_entry(o, sw, first + i, o->plan->lft[sw]->port[first + i]);
			bitset_add(o->rerouted, first + i);
			engine_set_port(o->plan, sw, first + i, now->port[first + i]);
		}
	}
}

static bool has_moved(const struct overlay *o, uint32_t index)
{
	return !o->pasts[index] || o->pasts[index]->places != o->state->jobs[index].places;
}

static void note_changed_holders(struct overlay *o)
{
	for (uint32_t lid = 0; lid < MIN(o->plan->lid_count, o->previous->lid_count); lid++)
		if (o->past->holders[lid] &&
		    (o->past->holders[lid] != o->state->holders[lid] || o->request->checks_all))
			bitset_add(o->stale, lid);
	for (uint32_t i = 0; i < o->state->job_count; i++) {
		const struct placement *placement = &o->placements[i];

		for (uint32_t k = 0;
		     o->pasts[i] && has_moved(o, i) && k < placement->job->port_count; k++)
			if (o->state->holders[placement->ports[k].lid] == placement->job->digest)
				bitset_add(o->stale, placement->ports[k].lid);
	}
}

/* Rows */

static void reset_stale_lids(struct overlay *o)
{
	uint32_t *lids = xcalloc(o->plan->lid_count, sizeof(*lids)), count = 0;

	BITSET_FOREACH (lid, o->stale, o->plan->lid_count)
		lids[count++] = lid;
	for (uint32_t sw = 0; sw < o->plan->switch_count; sw++) {
		const struct lft *general = o->request->general->lft[sw];

		for (uint32_t i = 0; general != o->plan->lft[sw] && i < count; i++)
			engine_set_port(o->plan, sw, lids[i], general->port[lids[i]]);
	}
	free(lids);
}

/* Later steps take rows with the same address for equal, and skip them. */
static void share_rows(struct plan *plan, const struct plan *previous)
{
	engine_share_equal_rows(plan, plan->base);
	engine_share_equal_rows(plan, previous);
}

/* Jobs */

/* Makes those of the job's own ports due whose LIDs are in a bit set, or all if that is NULL. */
static void mark_due(const struct overlay *o, struct placement *placement, const uint64_t *lids)
{
	for (uint32_t i = 0; i < placement->job->port_count; i++) {
		uint32_t lid = placement->ports[i].lid;

		placement->is_due[i] = o->state->holders[lid] == placement->job->digest &&
				       (!lids || bitset_has(lids, lid));
	}
}

/* Whether the job sends to a LID that another job holds, and that may have new paths. */
static bool follows_others(const struct overlay *o, const struct placement *placement)
{
	for (uint32_t i = 0; i < placement->job->port_count; i++) {
		uint32_t lid = placement->ports[i].lid;

		if ((bitset_has(o->stale, lid) || bitset_has(o->rerouted, lid)) &&
		    o->state->holders[lid] != placement->job->digest)
			return true;
	}
	return false;
}

static void inherit_footprint(struct overlay *o, uint32_t index)
{
	const struct footprint *past = &o->pasts[index]->footprint;

	o->placements[index].footprint =
		(struct footprint){ xmemdup(past->links, past->count, sizeof(*past->links)),
				    past->count };
	placer_add_load(o->placer, past);
}

static void keep_paths(struct overlay *o, uint32_t index)
{
	struct placement *placement = &o->placements[index];
	const struct plan *found = o->request->found;
	bool *needs_recount = &o->state->jobs[index].needs_recount;

	mark_due(o, placement, found ? NULL : o->stale);
	placer_keep(o->placer, placement, found ?: o->previous);
	*needs_recount = has_moved(o, index) || o->pasts[index]->needs_recount ||
			 follows_others(o, placement);
	for (uint32_t i = 0; i < placement->job->port_count; i++) {
		if (!placement->is_due[i])
			continue;
		bitset_add(o->state->displaced, placement->ports[i].lid);
		*needs_recount = true;
	}
}

/*
 * A ring that a fault has pushed onto a shared link leaves it as soon as it can. A job that is
 * found with no routes of its own may have been announced just before the last master went. That
 * cannot be told if the general solution was adopted, since it may then hold the job's routes.
 */
static bool may_move_ring(const struct overlay *o, uint32_t index)
{
	return o->request->found
		       ? !o->placements[index].has_kept_routes && !o->request->general->adopted
		       : o->state->links_have_changed;
}

/* A job that shares hosts with a job whose routes move is recounted only at its next change. */
static void refine_jobs(struct overlay *o)
{
	struct job_state *state = o->state;

	for (uint32_t i = 0; i < state->job_count; i++) {
		if (!state->jobs[i].needs_recount)
			continue;
		mark_due(o, &o->placements[i], state->displaced);
		placer_place(o->placer, &o->placements[i], PLACE_AGAIN);
		state->jobs[i].needs_recount = false;
	}
	for (uint32_t i = 0; i < state->job_count; i++) {
		if (!may_move_ring(o, i) ||
		    !placer_ring_is_congested(o->placer, &o->placements[i].footprint))
			continue;
		mark_due(o, &o->placements[i], NULL);
		placer_place(o->placer, &o->placements[i], PLACE_RINGS);
	}
	memset(state->displaced, 0, sizeof(state->displaced));
	state->links_have_changed = false;
}

static bool could_be_refined(const struct overlay *o)
{
	for (uint32_t i = 0; i < o->state->job_count; i++)
		if (o->state->jobs[i].needs_recount ||
		    (may_move_ring(o, i) &&
		     placer_ring_is_congested(o->placer, &o->placements[i].footprint)))
			return true;
	return false;
}

static bool has_displaced_flows(const struct overlay *o)
{
	for (size_t i = 0; i < ARRAY_SIZE(o->state->displaced); i++)
		if (o->state->displaced[i])
			return true;
	return false;
}

static void place_jobs(struct overlay *o)
{
	uint32_t count = o->state->job_count;
	bool all_are_running = o->request->found;

	for (uint32_t i = 0; i < count; i++)
		if (o->pasts[i])
			inherit_footprint(o, i);
	for (uint32_t i = 0; i < count; i++)
		if (all_are_running || o->pasts[i])
			keep_paths(o, i);
	o->state->is_provisional = o->request->is_urgent &&
				   (all_are_running ? has_displaced_flows(o) : could_be_refined(o));
	if (!o->state->is_provisional)
		refine_jobs(o);
	for (uint32_t i = 0; !all_are_running && i < count; i++) {
		if (o->pasts[i])
			continue;
		mark_due(o, &o->placements[i], NULL);
		placer_place(o->placer, &o->placements[i], PLACE_FIRST);
	}
}

static struct plan *begin_plan(const struct job_request *request)
{
	struct plan *general = request->general, *plan = plan_copy(general, request->fabric);
	struct job_state *state = xcalloc(1, sizeof(*state));

	state->job_count = request->jobs->count;
	state->jobs = xcalloc(state->job_count, sizeof(*state->jobs));
	state->holders = xcalloc(plan->lid_count, sizeof(*state->holders));
	state->port_count = request->fabric->port_count;
	state->links = xcalloc(state->port_count, sizeof(*state->links));
	plan->base = plan_get(general);
	plan->reason = general->reason ? xstrdup(general->reason) : NULL;
	plan->choice = general->choice;
	plan->has_jobs = true;
	plan->engine_state = state;
	plan->free_engine_state = free_state;
	return plan;
}

/* Both directions of a link suffer from its errors, since each carries the other's credits. */
static uint64_t *mark_erroring(const struct job_request *request)
{
	const struct fabric *fabric = request->fabric;
	uint64_t *ports = xcalloc(BITSET_WORDS(fabric->port_count), sizeof(*ports));

	for (uint32_t i = 0; i < request->erroring_count; i++) {
		uint32_t port = request->erroring[i];

		if (port >= fabric->port_count || fabric->ports[port].peer == NO_INDEX)
			continue;
		bitset_add(ports, port);
		bitset_add(ports, fabric->ports[port].peer);
	}
	return ports;
}

struct plan *job_routes_place(const struct job_request *request)
{
	const struct plan *previous = request->previous;
	uint32_t count = request->jobs->count;
	struct overlay o = {
		.request = request,
		.previous = previous && previous->has_jobs && !request->found ? previous : NULL,
		.plan = begin_plan(request),
		.placements = xcalloc(count, sizeof(struct placement)),
		.pasts = xcalloc(count, sizeof(void *)),
		.rerouted = xcalloc(BITSET_WORDS(request->general->lid_count), sizeof(uint64_t)),
		.stale = xcalloc(BITSET_WORDS(request->general->lid_count), sizeof(uint64_t)),
	};
	uint64_t *erroring = mark_erroring(request);

	o.state = o.plan->engine_state;
	o.past = o.previous ? o.previous->engine_state : NULL;
	if (o.past) {
		memcpy(o.state->displaced, o.past->displaced, sizeof(o.past->displaced));
		o.state->links_have_changed = o.past->links_have_changed;
	}
	job_links_init(&o.links, request->fabric, request->general, request->engine);
	locate_jobs(&o);
	note_changed_links(&o);
	if (o.previous) {
		for (uint32_t sw = 0; sw < o.plan->switch_count; sw++)
			inherit_row(&o, sw);
		note_changed_holders(&o);
		reset_stale_lids(&o);
	}
	o.placer = placer_create(&o.links, o.plan, has_same_fabric(&o) ? previous : NULL,
				 o.past ? o.past->holders : NULL, o.state->holders, erroring,
				 request->cancelled);
	place_jobs(&o);
	share_rows(o.plan, previous);
	for (uint32_t i = 0; i < count; i++) {
		o.state->jobs[i].footprint = o.placements[i].footprint;
		free(o.placements[i].is_due);
	}
	placer_destroy(o.placer);
	job_links_release(&o.links);
	free(erroring);
	free(o.users);
	free(o.rerouted);
	free(o.stale);
	free(o.pasts);
	free(o.placements);
	return o.plan;
}

bool job_routes_are_provisional(const struct plan *plan)
{
	return plan && plan->has_jobs &&
	       ((const struct job_state *)plan->engine_state)->is_provisional;
}

const struct footprint *job_routes_footprint(const struct plan *plan, const struct job *job)
{
	const struct job_state *state = plan && plan->has_jobs ? plan->engine_state : NULL;
	uint32_t index = state ? guid_map_get(&state->by_digest, job->digest) : NO_INDEX;

	return state && index != NO_INDEX ? &state->jobs[index].footprint : NULL;
}

/* Tables that were found in the switches */

/* The walk ends at an entry that is erased already, so a loop in the tables ends it too. */
static void erase_path(const struct fabric *fabric, struct plan *tables, uint32_t sw,
		       const struct job_port *to)
{
	while (sw != NO_INDEX && sw != to->sw) {
		const struct node *node = fabric_switch_node(fabric, sw);
		uint8_t number = plan_port(tables, sw, to->lid);

		if (number == NO_ROUTE || number > node->port_count)
			return;
		engine_set_port(tables, sw, to->lid, NO_ROUTE);
		sw = fabric_switch_of(fabric, fabric->ports[node->first_port + number].peer);
	}
}

/* Skips the LIDs in `lids`, since an older job holds those, and adds the others. */
static void erase_job(const struct job *job, const struct fabric *fabric, struct plan *tables,
		      uint64_t *lids)
{
	struct job_port *ports = traffic_locate(job, fabric, MAX_UNICAST_LID + 1);
	struct senders senders;

	senders_init(&senders, job, ports, fabric->switch_count);
	for (uint32_t rank = 0; rank < job->host_count; rank++) {
		for (uint32_t rail = 0; rail < job_rails(job, rank); rail++) {
			const struct job_port *to = &ports[job->first[rank] + rail];

			if (!to->lid || bitset_has(lids, to->lid))
				continue;
			bitset_add(lids, to->lid);
			senders_list(&senders, rank, rail);
			for (uint32_t i = 0; i < senders.count; i++)
				erase_path(fabric, tables, senders.list[i].sw, to);
		}
	}
	senders_release(&senders);
	free(ports);
}

struct plan *job_routes_erase(const struct job_list *jobs, const struct fabric *fabric,
			      const struct plan *found, uint64_t *lids)
{
	struct plan *tables = table_diff_copy_rows(fabric, found, found->lid_count);

	for (uint32_t i = 0; i < jobs->count + jobs->ended_count; i++)
		erase_job(jobs->jobs[i], fabric, tables, lids);
	return tables;
}
