#include "sa/mcast/refusals.h"

#include <arpa/inet.h>
#include <stdlib.h>

#include "fabric/names.h"
#include "sa/ownership.h"
#include "util/alloc.h"

#define JOIN_REFUSED "join-refused"

/* The set of logged refusals is emptied at this size, after which they may be logged again. */
enum { MAX_LOGGED = 1 << 17 };

struct refused_port {
	struct refusal latest;
	bool is_problem;
	/* The broadcast group that the port cannot join, and the port's state at that time. */
	uint8_t broadcast[GID_SIZE];
	struct owner owner;
	uint64_t keys_digest;
};

void refusals_release(struct refusals *refusals)
{
	for (size_t i = 0; i < refusals->count; i++)
		free(refusals->ports[i].latest.reason);
	free(refusals->ports);
	guid_map_clear(&refusals->by_guid);
	guid_map_clear(&refusals->logged);
}

static struct refused_port *find(const struct refusals *refusals, uint64_t port_guid)
{
	uint32_t index = guid_map_get(&refusals->by_guid, port_guid);

	return index == NO_INDEX ? NULL : &refusals->ports[index];
}

static struct refused_port *find_or_add(struct refusals *refusals, uint64_t port_guid)
{
	struct refused_port *refused = find(refusals, port_guid);

	if (refused)
		return refused;
	GROW(refusals->ports, refusals->capacity, refusals->count + 1);
	guid_map_set(&refusals->by_guid, port_guid, refusals->count);
	return &refusals->ports[refusals->count++];
}

static uint64_t hash_of(uint64_t port_guid, const struct refusal *refusal)
{
	uint64_t hash = rng_mix(rng_mix(port_guid) ^ get64(refusal->mgid));

	hash = rng_mix(hash ^ get64(refusal->mgid + 8));
	for (const char *at = refusal->reason; *at; at++)
		hash = rng_mix(hash ^ (uint8_t)*at);
	return hash;
}

static void begin_problem(struct refusals *refusals, struct refused_port *refused,
			  const struct query *query)
{
	refusals->problem_count++;
	refused->is_problem = true;
	memcpy(refused->broadcast, refused->latest.mgid, GID_SIZE);
	refused->owner = owner_of(query->view->fabric, query->requester);
	refused->keys_digest = pkeys_digest(query->view, query->requester);
}

static void end_problem(struct refusals *refusals, struct refused_port *refused)
{
	refusals->problem_count--;
	refused->is_problem = false;
	problems_clear(refusals->problems, JOIN_REFUSED, refused->owner.guid);
}

/*
 * Logs the refusal once. Hosts retry for ever, so what the log's rate limit suppresses now is
 * logged at a later retry.
 */
static void tell(struct refusals *refusals, struct refused_port *refused, const struct query *query,
		 bool cut_off)
{
	const struct refusal *latest = &refused->latest;
	uint64_t guid = query->view->fabric->endpoints[query->requester].guid;
	uint64_t hash = hash_of(guid, latest);
	bool begins = cut_off && !refused->is_problem;
	bool logs = (begins || guid_map_get(&refusals->logged, hash) == NO_INDEX) &&
		    log_limit_allows(&refusals->log_limit, latest->at_us);
	char name[INET6_ADDRSTRLEN];
	struct error line;

	error_format(&line, "%s cannot join multicast group %s: %s",
		     endpoint_label(query->view->fabric, query->requester).text,
		     inet_ntop(AF_INET6, latest->mgid, name, sizeof(name)), latest->reason);
	if (logs) {
		if (++refusals->logged_count % MAX_LOGGED == 0)
			guid_map_clear(&refusals->logged);
		guid_map_set(&refusals->logged, hash, 0);
		/* Raising a new problem logs it. */
		if (begins)
			begin_problem(refusals, refused, query);
		else
			log_warning("%s", line.text);
	}
	if (cut_off && refused->is_problem && !memcmp(refused->broadcast, latest->mgid, GID_SIZE))
		problems_raise(refusals->problems, JOIN_REFUSED, guid, "%s", line.text);
}

void refusals_add(struct refusals *refusals, const struct query *query, const uint8_t *mgid,
		  const char *reason, bool cut_off)
{
	struct refused_port *refused =
		find_or_add(refusals, query->view->fabric->endpoints[query->requester].guid);

	free(refused->latest.reason);
	refused->latest.reason = xstrdup(reason);
	refused->latest.at_us = query->io->now_us(query->io);
	memcpy(refused->latest.mgid, mgid, GID_SIZE);
	tell(refusals, refused, query, cut_off);
}

void refusals_note_join(struct refusals *refusals, uint64_t port_guid, const uint8_t *mgid)
{
	struct refused_port *refused = find(refusals, port_guid);

	if (!refused)
		return;
	if (refused->is_problem && !memcmp(refused->broadcast, mgid, GID_SIZE))
		end_problem(refusals, refused);
	if (!memcmp(refused->latest.mgid, mgid, GID_SIZE)) {
		free(refused->latest.reason);
		refused->latest.reason = NULL;
	}
}

void refusals_prune(struct refusals *refusals, const struct view *view)
{
	for (size_t i = 0; refusals->problem_count && i < refusals->count; i++) {
		struct refused_port *refused = &refusals->ports[i];

		if (refused->is_problem &&
		    (!view || !owner_lasts(&refused->owner, view->fabric) ||
		     refused->keys_digest != pkeys_digest(view, refused->owner.endpoint)))
			end_problem(refusals, refused);
	}
}

const struct refusal *refusals_latest(const struct refusals *refusals, uint64_t port_guid)
{
	const struct refused_port *refused = find(refusals, port_guid);

	return refused && refused->latest.reason ? &refused->latest : NULL;
}
