#include "sa/mcast/join_failures.h"

#include <arpa/inet.h>
#include <stdlib.h>

#include "sa/match.h"
#include "sa/pkey_checks.h"
#include "util/alloc.h"
#include "util/rng.h"

struct join_failure {
	struct join_cause cause; /* Owns its reason. */
	struct affected_ports affected;
	bool was_refused;
};

/* One search for the failures that can be foreseen. */
struct forecast {
	struct join_failures *failures;
	const struct fabric *fabric;
	const struct config *config;
	const struct groups *groups;
};

uint64_t join_cause_subject(const struct join_cause *cause)
{
	uint64_t hash = rng_mix(rng_mix(get64(cause->mgid)) ^ get64(cause->mgid + 8));

	for (const char *at = cause->reason; *at; at++)
		hash = rng_mix(hash ^ (uint8_t)*at);
	return hash;
}

static bool carries(struct capacity link, struct capacity needed)
{
	return link.mtu >= needed.mtu && link.rate_mbps >= needed.rate_mbps;
}

bool link_fits_group(struct capacity link, struct capacity needed, const char *holder,
		     struct error *why)
{
	if (link.mtu < needed.mtu)
		error_format(why, "its link has MTU %u, but %s MTU %u", link.mtu, holder,
			     needed.mtu);
	else if (link.rate_mbps < needed.rate_mbps)
		error_format(why, "its link runs at %s, but %s rate %s",
			     rate_phrase(link.rate_mbps).text, holder,
			     rate_phrase(needed.rate_mbps).text);
	return carries(link, needed);
}

void join_failures_add(struct join_failures *failures, const struct join_cause *cause,
		       uint32_t port, bool was_refused)
{
	uint64_t subject = join_cause_subject(cause);
	uint32_t at = guid_map_get(&failures->by_subject, subject);

	if (at == NO_INDEX) {
		at = failures->count++;
		GROW(failures->list, failures->capacity, failures->count);
		failures->list[at].cause = *cause;
		failures->list[at].cause.reason = xstrdup(cause->reason);
		guid_map_set(&failures->by_subject, subject, at);
	}
	failures->list[at].was_refused |= was_refused;
	if (guid_map_count(&failures->listed, (uint64_t)at << 32 | port, 1) > 1)
		return;
	affected_ports_add(&failures->list[at].affected, port);
	failures->port_count++;
}

/* Foreseeing */

static struct capacity needed_by(const struct partition_group *spec, const struct config *config)
{
	return (struct capacity){ spec->mtu,
				  group_rate_mbps(spec->rate_mbps, config->max_rate_code) };
}

/* The most that any group of the policy needs. Nearly every link carries that. */
static struct capacity most_needed(const struct policy *policy)
{
	struct capacity most = { 0 };

	for (size_t i = 0; i < policy->count; i++) {
		for (size_t j = 0; j < policy->partitions[i].group_count; j++) {
			most.mtu = MAX(most.mtu, policy->partitions[i].groups[j].mtu);
			most.rate_mbps =
				MAX(most.rate_mbps, policy->partitions[i].groups[j].rate_mbps);
		}
	}
	return most;
}

/* What the link will carry once it has trained under the settings `link_speeds` and `link_widths`.
 */
static struct capacity capacity_when_set(const struct forecast *forecast, uint32_t port)
{
	struct capacity link = port_capacity(forecast->fabric, port);
	struct port set = forecast->fabric->ports[port];

	set.speed = MIN(set.speed, forecast->config->link_speeds ?: set.speed);
	set.width = MIN(set.width, forecast->config->link_widths ?: set.width);
	link.rate_mbps = port_info_rate_mbps(&set) ?: link.rate_mbps;
	return link;
}

/* Returns whether the port can join. */
static bool foresee_join(const struct forecast *forecast, uint32_t port,
			 const struct partition_group *spec)
{
	struct capacity needed = needed_by(spec, forecast->config),
			when_set = capacity_when_set(forecast, port);
	const struct group *group =
		forecast->groups ? groups_find(forecast->groups, spec->mgid) : NULL;
	bool is_in_force = group && group->params.mtu == needed.mtu &&
			   group->params.rate_mbps == needed.rate_mbps;
	const char *holder = is_in_force ? "the group has" : "the settings give the group";
	struct error why;
	struct join_cause cause = { .reason = why.text };

	if (carries(when_set, needed))
		return true;
	if (link_fits_group(port_capacity(forecast->fabric, port), needed, holder, &why))
		error_format(&why,
			     "`link_speeds` and `link_widths` set its link to %s, but %s rate %s",
			     rate_phrase(when_set.rate_mbps).text, holder,
			     rate_phrase(needed.rate_mbps).text);
	memcpy(cause.mgid, spec->mgid, sizeof(cause.mgid));
	join_failures_add(forecast->failures, &cause, port, false);
	return false;
}

/* A port that misses several groups of a partition is listed for the first. */
static void foresee_partition(const struct forecast *forecast, uint32_t port,
			      const struct partition *partition)
{
	for (size_t i = 0; i < partition->group_count; i++)
		if (!foresee_join(forecast, port, &partition->groups[i]))
			return;
}

void join_failures_foresee(struct join_failures *failures, const struct fabric *fabric,
			   const struct policy *policy, const struct config *config,
			   const struct groups *groups, const struct partition *only)
{
	struct forecast forecast = { failures, fabric, config, groups };
	struct capacity most = most_needed(policy);
	uint16_t keys[MAX_GRANTED_KEYS];

	for (uint32_t index = 0; index < fabric->endpoint_count; index++) {
		uint32_t port = fabric->endpoints[index].port;

		if (!fabric_is_live_endpoint(fabric, index) ||
		    fabric_is_switch_port(fabric, port) ||
		    carries(capacity_when_set(&forecast, port), most))
			continue;

		struct policy_subject subject = endpoint_subject(fabric, index);
		size_t count = policy_keys(policy, &subject, keys, MAX_GRANTED_KEYS);

		for (size_t i = 0; i < MIN(count, MAX_GRANTED_KEYS); i++) {
			const struct partition *partition = policy_find(policy, keys[i]);

			if (!only || partition == only)
				foresee_partition(&forecast, port, partition);
		}
	}
}

/* Reporting */

static void raise_failure(const struct join_failure *failure, const struct fabric *fabric,
			  struct problems *problems)
{
	struct problem_details details = {
		affected_ports_places(&failure->affected, fabric),
		failure->was_refused ? SEVERITY_CRITICAL : SEVERITY_WARNING,
		.advice = failure->cause.advice,
	};
	struct error names = affected_ports_names(&failure->affected, fabric);
	uint64_t subject = join_cause_subject(&failure->cause);
	char group[INET6_ADDRSTRLEN];

	inet_ntop(AF_INET6, failure->cause.mgid, group, sizeof(group));
	if (failure->affected.count == 1)
		problems_raise_at(problems, JOIN_REFUSED, subject, details,
				  "%s cannot join multicast group %s: %s", names.text, group,
				  failure->cause.reason);
	else
		problems_raise_at(problems, JOIN_REFUSED, subject, details,
				  "%zu ports cannot join multicast group %s, each because %s: %s",
				  failure->affected.count, group, failure->cause.reason,
				  names.text);
}

void join_failures_report(struct join_failures *failures, const struct fabric *fabric,
			  struct problems *problems)
{
	problems_clear_except(problems, JOIN_REFUSED, &failures->by_subject);
	for (struct join_failure *failure = failures->list;
	     failure < failures->list + failures->count; failure++) {
		raise_failure(failure, fabric, problems);
		free((char *)failure->cause.reason);
		free(failure->affected.ports);
	}
	free(failures->list);
	guid_map_clear(&failures->by_subject);
	guid_map_clear(&failures->listed);
}
