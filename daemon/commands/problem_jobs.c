#include "daemon/commands/problem_jobs.h"

#include <stdlib.h>
#include <string.h>

#include "routing/jobs/job_routes.h"
#include "util/alloc.h"
#include "util/bitset.h"

/* For each port, a linked list of the jobs that use its cable. */
struct users {
	const struct fabric *fabric;
	uint32_t *first; /* By port: one more than the index of its first entry, or 0. */
	struct user {
		uint32_t job, next;
	} * entries;
	size_t count, capacity;
};

static void add_cable(struct users *users, uint32_t port, uint32_t job)
{
	if (port >= users->fabric->port_count)
		return;

	const uint32_t ends[] = { port, users->fabric->ports[port].last_peer };

	for (size_t i = 0; i < ARRAY_SIZE(ends) && ends[i] != NO_INDEX; i++) {
		GROW(users->entries, users->capacity, users->count + 1);
		users->entries[users->count++] = (struct user){ job, users->first[ends[i]] };
		users->first[ends[i]] = users->count;
	}
}

static struct users find_users(const struct view *view, const struct job_list *jobs)
{
	struct users users = { view->fabric,
			       .first = xcalloc(view->fabric->port_count, sizeof(uint32_t)) };

	GROW(users.entries, users.capacity, 2 * jobs->port_count);

	for (uint32_t i = 0; i < jobs->count; i++) {
		const struct job *job = jobs->jobs[i];
		const struct footprint *footprint = job_routes_footprint(view->plan, job);

		for (uint32_t k = 0; k < job->port_count; k++)
			add_cable(&users, fabric_port_by_guid(view->fabric, job->guids[k]), i);
		for (uint32_t k = 0; footprint && k < footprint->count; k++)
			add_cable(&users, footprint->links[k].port, i);
	}
	return users;
}

/* Adds the users of a port, or of all ports of a node, to the bit set `touched`. */
static void mark_users(const struct users *users, const struct problem_end *end, uint64_t *touched)
{
	uint32_t node = end->guid ? fabric_node_by_guid(users->fabric, end->guid) : NO_INDEX;

	for (unsigned number = 1;
	     node != NO_INDEX && number <= users->fabric->nodes[node].port_count; number++) {
		if (end->port && end->port != number)
			continue;
		for (uint32_t at = users->first[fabric_port_at(users->fabric, node, number)]; at--;
		     at = users->entries[at].next)
			bitset_add(touched, users->entries[at].job);
	}
}

static json_t *list_touched(const struct job_list *jobs, const uint64_t *touched)
{
	json_t *ids = json_array();
	json_int_t count = 0;

	BITSET_FOREACH (i, touched, jobs->count)
		if (count++ < PROBLEM_MAX_JOBS)
			json_array_append_new(ids, json_string(jobs->jobs[i]->id));
	if (count)
		return json_pack("{s:o, s:I}", "jobs", ids, "job_count", count);
	json_decref(ids);
	return json_null();
}

json_t *problem_jobs(const struct problem_summary *summary, const struct view *view,
		     const struct job_list *jobs)
{
	if (!jobs->count || !summary->count)
		return NULL;

	struct users users = find_users(view, jobs);
	uint64_t *touched = xcalloc(BITSET_WORDS(jobs->count), sizeof(*touched));
	json_t *list = json_array();

	for (size_t i = 0; i < summary->count; i++) {
		const struct problem_places *places = &summary->list[i].problem.places;

		memset(touched, 0, BITSET_WORDS(jobs->count) * sizeof(*touched));
		for (size_t k = 0; k < places->count; k++) {
			mark_users(&users, &places->list[k].at, touched);
			mark_users(&users, &places->list[k].peer, touched);
		}
		json_array_append_new(list, list_touched(jobs, touched));
	}
	free(touched);
	free(users.first);
	free(users.entries);
	return list;
}
