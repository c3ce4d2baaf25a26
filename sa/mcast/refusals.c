#include "sa/mcast/refusals.h"

#include <arpa/inet.h>
#include <stdlib.h>

#include "fabric/names.h"
#include "sa/ownership.h"
#include "util/alloc.h"

/* The set of logged refusals is emptied at this size, after which they may be logged again. */
enum { MAX_LOGGED = 1 << 17 };
/*
 * Naming thousands of ports takes milliseconds. So beyond this many, the problems rest for a time
 * for each port before they are worked out again.
 */
enum { FEW_PORTS = 256, REST_US_PER_PORT = 200 };

struct refused_port {
	struct refusal latest;
	/*
	 * Why the port cannot join its broadcast group, and the port's state at that time. The
	 * reason is owned, and is NULL unless the port is cut off.
	 */
	struct join_cause cut_off;
	struct owner owner;
	uint64_t keys_digest;
};

void refusals_release(struct refusals *refusals)
{
	for (size_t i = 0; i < refusals->count; i++) {
		free(refusals->ports[i].latest.reason);
		free((char *)refusals->ports[i].cut_off.reason);
	}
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

static void end_cut_off(struct refusals *refusals, struct refused_port *refused)
{
	if (!refused->cut_off.reason)
		return;
	free((char *)refused->cut_off.reason);
	refused->cut_off.reason = NULL;
	refusals->cut_off_count--;
	refusals->is_stale = true;
}

/*
 * A port is listed for one broadcast group at a time. A new cause is a new problem and so a line in
 * the log, whose rate is limited. Hosts retry for ever, so what is held back now comes later.
 */
static void note_cut_off(struct refusals *refusals, struct refused_port *refused,
			 const struct query *query, const struct join_cause *cause)
{
	uint64_t subject = join_cause_subject(cause);

	if (refused->cut_off.reason && subject == join_cause_subject(&refused->cut_off))
		return;
	if (!problems_find(refusals->problems, JOIN_REFUSED, subject) &&
	    subject != refusals->last_subject &&
	    !log_limit_allows(&refusals->log_limit, refused->latest.at_us))
		return;
	end_cut_off(refusals, refused);
	refused->cut_off = *cause;
	refused->cut_off.reason = xstrdup(cause->reason);
	refused->owner = owner_of(query->view->fabric, query->requester);
	refused->keys_digest = pkeys_digest(query->view, query->requester);
	refusals->last_subject = subject;
	refusals->cut_off_count++;
	refusals->is_stale = true;
}

static void log_refusal(enum log_level level, const struct query *query, const uint8_t *mgid,
			const char *reason)
{
	char name[INET6_ADDRSTRLEN];

	if (level <= log_get_level())
		log_write(level, "%s cannot join multicast group %s: %s",
			  endpoint_label(query->view->fabric, query->requester).text,
			  inet_ntop(AF_INET6, mgid, name, sizeof(name)), reason);
}

/* A cause is a warning once, however many hosts it affects and however often they retry. */
static bool is_news(struct refusals *refusals, const struct join_cause *cause, uint64_t now_us)
{
	uint64_t subject = join_cause_subject(cause);

	if (guid_map_get(&refusals->logged, subject) != NO_INDEX ||
	    !log_limit_allows(&refusals->log_limit, now_us))
		return false;
	if (++refusals->logged_count % MAX_LOGGED == 0)
		guid_map_clear(&refusals->logged);
	guid_map_set(&refusals->logged, subject, 0);
	return true;
}

void refusals_add(struct refusals *refusals, const struct query *query,
		  const struct join_cause *cause, bool cut_off)
{
	struct refused_port *refused =
		find_or_add(refusals, query->view->fabric->endpoints[query->requester].guid);

	free(refused->latest.reason);
	refused->latest.reason = xstrdup(cause->reason);
	refused->latest.at_us = query->io->now_us(query->io);
	memcpy(refused->latest.mgid, cause->mgid, GID_SIZE);
	if (cut_off &&
	    (!refused->cut_off.reason || !memcmp(refused->cut_off.mgid, cause->mgid, GID_SIZE)))
		note_cut_off(refusals, refused, query, cause);
	else
		log_refusal(is_news(refusals, cause, refused->latest.at_us) ? LEVEL_WARNING
									    : LEVEL_DEBUG,
			    query, cause->mgid, cause->reason);
}

void refusals_count_routine(struct refusals *refusals, const struct query *query,
			    const uint8_t *mgid)
{
	refusals->without_group++;
	log_refusal(LEVEL_DEBUG, query, mgid, "the group has no listener");
}

void refusals_note_join(struct refusals *refusals, uint64_t port_guid, const uint8_t *mgid)
{
	struct refused_port *refused = find(refusals, port_guid);

	if (!refused)
		return;
	if (!memcmp(refused->cut_off.mgid, mgid, GID_SIZE))
		end_cut_off(refusals, refused);
	if (!memcmp(refused->latest.mgid, mgid, GID_SIZE)) {
		free(refused->latest.reason);
		refused->latest.reason = NULL;
	}
}

void refusals_prune(struct refusals *refusals, const struct view *view)
{
	for (size_t i = 0; refusals->cut_off_count && i < refusals->count; i++) {
		struct refused_port *refused = &refusals->ports[i];

		if (refused->cut_off.reason &&
		    (!view || !owner_lasts(&refused->owner, view->fabric) ||
		     refused->keys_digest != pkeys_digest(view, refused->owner.endpoint)))
			end_cut_off(refusals, refused);
	}
	refusals->is_stale = true;
	if (!view)
		problems_clear_kind(refusals->problems, JOIN_REFUSED);
}

uint64_t refusals_report(struct refusals *refusals, const struct view *view,
			 const struct policy *policy, const struct config *config,
			 const struct groups *groups, uint64_t now_us)
{
	struct join_failures failures = { 0 };

	if (!refusals->is_stale)
		return NO_DEADLINE;
	if (now_us < refusals->rest_until_us)
		return refusals->rest_until_us;
	join_failures_foresee(&failures, view->fabric, policy, config, groups, NULL);
	for (size_t i = 0; refusals->cut_off_count && i < refusals->count; i++) {
		const struct refused_port *refused = &refusals->ports[i];

		if (refused->cut_off.reason)
			join_failures_add(&failures, &refused->cut_off,
					  fabric_port_behind(view->fabric, refused->owner.endpoint),
					  true);
	}
	if (failures.port_count > FEW_PORTS)
		refusals->rest_until_us = now_us + failures.port_count * REST_US_PER_PORT;
	refusals->is_stale = false;
	refusals->last_subject = 0;
	join_failures_report(&failures, view->fabric, refusals->problems);
	return NO_DEADLINE;
}

const struct refusal *refusals_latest(const struct refusals *refusals, uint64_t port_guid)
{
	const struct refused_port *refused = find(refusals, port_guid);

	return refused && refused->latest.reason ? &refused->latest : NULL;
}
