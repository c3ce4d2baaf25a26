#include "sim/hosts/multicast.h"

#include <sys/param.h>

#include "sim/hosts/path_queries.h"
#include "sim/hosts/reply_checks.h"
#include "util/alloc.h"

/* The timeout and the retries are those of core/multicast.c, and the backoff that of ipoib.h. */
enum { TIMEOUT_MS = 3000, LEAVE_RETRIES = 3, MAX_BACKOFF_S = 16, FULL_MEMBER_STATE = 1 };

#define LEAVE_MASK \
	(COMPONENT(MCMEMBER_MGID) | COMPONENT(MCMEMBER_PORT_GID) | COMPONENT(MCMEMBER_JOIN_STATE))

static unsigned wanted_groups(const struct host *host)
{
	return host->all->options.ipv6 ? GROUP_KINDS : GROUP_ALL_NODES;
}

bool host_groups_all_joined(const struct host *host)
{
	for (unsigned kind = 0; kind < wanted_groups(host); kind++)
		if (!host->groups[kind].joined)
			return false;
	return true;
}

static void join_soon(struct host *host)
{
	sim_timer_set(sim_clock(host->all->sim), &host->join_timer, 0);
}

static int find_pkey(const struct host_group *group)
{
	return host_find_pkey(group->host->all->sim, group->host->port,
			      sa_field_get(&mcmember_layout, group->query.record, MCMEMBER_PKEY));
}

static void leave_done(struct host_query *query, const uint8_t *reply)
{
	struct host_group *group = CONTAINER_OF(query, struct host_group, query);
	struct host *host = group->host;

	if (host_was_answered(host, query, reply, &host->all->stats.refused_leaves)) {
		host->all->stats.leaves++;
	} else if (group->leave_retries) {
		group->leave_retries--;
		host_client_ask(&host->client, query, TIMEOUT_MS);
	}
	join_soon(host);
}

/* Linux's send_leave() sends back the record that the SA returned for the join. */
static void leave(struct host_group *group)
{
	group->joined = false;
	if (group->lost)
		return;
	group->leave_retries = LEAVE_RETRIES;
	group->query.done = leave_done;
	group->query.method = UMAD_SA_METHOD_DELETE;
	group->query.mask = LEAVE_MASK;
	host_client_ask(&group->host->client, &group->query, TIMEOUT_MS);
}

/*
 * Checks and stores the SA's record. Returns false if it has no MLID that the host can attach to.
 */
static bool accept_record(struct host_group *group, const uint8_t *record)
{
	struct host *host = group->host;
	struct host_query *query = &group->query;
	struct error err;

	host->all->stats.joins++;
	if (!group->flushed && host_port_is_active(host->all, host->port) &&
	    host_check_join(host->all->sim, host->port, query->record, query->mask, record, &err))
		host_complain(host->all, host->port, "join", err.text);
	memcpy(query->record, record, MCMEMBER_RECORD_SIZE);
	group->pkey_index = find_pkey(group);
	return host_is_mlid(sa_field_get(&mcmember_layout, record, MCMEMBER_MLID));
}

static void join_done(struct host_query *query, const uint8_t *reply)
{
	struct host_group *group = CONTAINER_OF(query, struct host_group, query);
	struct host *host = group->host;

	group->joined = host_was_answered(host, query, reply, &host->all->stats.refused_joins) &&
			accept_record(group, reply + SA_DATA);
	if (group->joined && group->flushed) {
		leave(group);
	} else if (!group->joined && !group->flushed) {
		group->backoff_s = MIN(2 * group->backoff_s, MAX_BACKOFF_S);
		group->not_before_ns = sim_clock(host->all->sim)->now_ns + SIM_S(group->backoff_s);
	}
	if (!host->paths_granted && host_groups_all_joined(host)) {
		host->paths_granted = true;
		host_paths_ask(host, host->all->options.paths);
	}
	join_soon(host);
}

/*
 * An IPoIB MGID (RFC 4391): the scope, the IP version's signature, the P_Key and the low bits of
 * the IP address.
 */
static void put_mgid(const struct host *host, unsigned kind, uint8_t *mgid)
{
	uint64_t guid = fabric_guid_of(sim_fabric(host->all->sim), host->port);
	const uint64_t low[] = { [GROUP_BROADCAST] = 0xffffffff,
				 [GROUP_ALL_HOSTS] = 1,
				 [GROUP_ALL_NODES] = 1,
				 [GROUP_SOLICITED] = 0x1ff000000 | (guid & 0xffffff) };

	put16(mgid, 0xff10 | LINK_SCOPE);
	put16(mgid + 2, kind < GROUP_ALL_NODES ? 0x401b : 0x601b);
	put16(mgid + 4, host->pkey);
	put64(mgid + 8, low[kind]);
}

/*
 * Every other group is joined with the broadcast group's parameters, so that the SA can create the
 * group if it does not exist (Linux, ipoib_mcast_join()).
 */
static void copy_parameters(struct host_query *query, const uint8_t *broadcast)
{
	static const unsigned copied[] = { MCMEMBER_QKEY,     MCMEMBER_MTU, MCMEMBER_TRAFFIC_CLASS,
					   MCMEMBER_RATE,     MCMEMBER_SL,  MCMEMBER_FLOW_LABEL,
					   MCMEMBER_HOP_LIMIT };

	for (size_t i = 0; i < ARRAY_SIZE(copied); i++) {
		unsigned field = copied[i],
			 value = sa_field_get(&mcmember_layout, broadcast, field);

		query->mask |= COMPONENT(field);
		if (field == MCMEMBER_MTU || field == MCMEMBER_RATE) {
			query->mask |= COMPONENT(field - 1);
			sa_field_put_exactly(&mcmember_layout, query->record, field, value);
		} else {
			sa_field_put(&mcmember_layout, query->record, field, value);
		}
	}
}

static void join(struct host *host, unsigned kind)
{
	struct host_group *group = &host->groups[kind];
	struct host_query *query = &group->query;

	group->flushed = group->lost = false;
	*query = (struct host_query){ .done = join_done,
				      .method = UMAD_METHOD_SET,
				      .attribute = UMAD_SA_ATTR_MCMEMBER_REC,
				      .mask = LEAVE_MASK | COMPONENT(MCMEMBER_PKEY) };
	put_mgid(host, kind, query->record + sa_field_at(&mcmember_layout, MCMEMBER_MGID));
	host_put_gid(host->all, host->port,
		     query->record + sa_field_at(&mcmember_layout, MCMEMBER_PORT_GID));
	sa_field_put(&mcmember_layout, query->record, MCMEMBER_PKEY, host->pkey);
	sa_field_put(&mcmember_layout, query->record, MCMEMBER_JOIN_STATE, FULL_MEMBER_STATE);
	if (kind != GROUP_BROADCAST)
		copy_parameters(query, host->groups[GROUP_BROADCAST].query.record);
	host_client_ask(&host->client, query, TIMEOUT_MS);
}

/* IPoIB joins the broadcast group first, and then all other groups at once. */
static void join_what_is_due(struct sim_timer *timer)
{
	struct host *host = CONTAINER_OF(timer, struct host, join_timer);
	struct sim_clock *clock = sim_clock(host->all->sim);
	unsigned count = host->groups[GROUP_BROADCAST].joined ? wanted_groups(host) : 1;
	uint64_t next_ns = SIM_NEVER;

	if (!host_port_is_active(host->all, host->port) || !(host->pkey & SIM_PKEY_PARTITION))
		return;
	for (unsigned kind = 0; kind < count; kind++) {
		const struct host_group *group = &host->groups[kind];

		if (group->joined || group->query.waiting)
			continue;
		if (group->not_before_ns <= clock->now_ns)
			join(host, kind);
		else
			next_ns = MIN(next_ns, group->not_before_ns);
	}
	if (next_ns != SIM_NEVER)
		sim_timer_set(clock, timer, next_ns);
}

void host_groups_flush(struct host *host)
{
	for (unsigned kind = 0; kind < GROUP_KINDS; kind++) {
		struct host_group *group = &host->groups[kind];

		group->flushed = true;
		group->backoff_s = 1;
		group->not_before_ns = 0;
		if (group->joined)
			leave(group);
	}
	host->paths_granted = false;
	host->paths_owed = 0;
	join_soon(host);
}

void host_groups_lose(struct host *host)
{
	for (unsigned kind = 0; kind < GROUP_KINDS; kind++)
		host->groups[kind].lost = true;
}

void host_groups_check_pkeys(struct host *host)
{
	for (unsigned kind = 0; kind < GROUP_KINDS; kind++) {
		struct host_group *group = &host->groups[kind];
		int index = find_pkey(group);

		group->lost |= !group->joined || index < 0 || index != group->pkey_index;
	}
}

void host_groups_start(struct host *host)
{
	host->join_timer.fire = join_what_is_due;
	for (unsigned kind = 0; kind < GROUP_KINDS; kind++)
		host->groups[kind].host = host;
	host_groups_flush(host);
}
