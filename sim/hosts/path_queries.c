#include "sim/hosts/path_queries.h"

#include "sim/forwarding.h"
#include "sim/hosts/reply_checks.h"
#include "util/alloc.h"

enum { PATH_TIMEOUT_MS = 1000, PEER_DRAWS = 16 };

#define PATH_MASK                                                                      \
	(COMPONENT(PATH_DGID) | COMPONENT(PATH_SGID) | COMPONENT(PATH_TRAFFIC_CLASS) | \
	 COMPONENT(PATH_NUMB_PATH) | COMPONENT(PATH_PKEY))

/*
 * Picks a random peer that could have answered an ARP request: an Active port in the same
 * partition. Falls back on the host itself, or NO_INDEX.
 */
static uint32_t choose_peer(const struct host *host)
{
	struct sim_hosts *all = host->all;
	int index = host_find_pkey(all->sim, host->port, host->pkey);
	const uint16_t *pkeys;

	if (index < 0)
		return NO_INDEX;
	sim_pkeys(all->sim, host->port, &pkeys);
	for (unsigned draw = 0; draw < PEER_DRAWS; draw++) {
		uint32_t peer = all->slots[rng_below(&all->rng, all->stats.hosts)].port;

		if (peer != host->port && host_port_is_active(all, peer) &&
		    sim_accepts_pkey(all->sim, peer, pkeys[index]))
			return peer;
	}
	return sim_accepts_pkey(all->sim, host->port, pkeys[index]) ? host->port : NO_INDEX;
}

/* Whether the port has had an event since the query left, so that the response may be stale. */
static bool is_outdated(const struct host *host, uint32_t port)
{
	const struct sim_hosts *all = host->all;

	return all->slots[all->slot_of[port]].changed_at > host->path_asked_at ||
	       !host_port_is_active(all, port);
}

static void path_done(struct host_query *query, const uint8_t *reply)
{
	struct host *host = CONTAINER_OF(query, struct host, path_query);
	struct sim_hosts *all = host->all;
	struct error err;

	if (host_was_answered(host, query, reply, &all->stats.failed_paths)) {
		all->stats.paths++;
		if (!is_outdated(host, host->port) && !is_outdated(host, host->path_peer) &&
		    host_check_path(all->sim, host->port, host->path_peer, query->record,
				    reply + SA_DATA, &err))
			host_complain(all, host->port, "path", err.text);
	}
	host_paths_ask(host, 0);
}

static void ask(struct host *host, uint32_t peer)
{
	const uint8_t *broadcast = host->groups[GROUP_BROADCAST].query.record;
	struct host_query *query = &host->path_query;

	*query = (struct host_query){ .done = path_done,
				      .method = UMAD_METHOD_GET,
				      .attribute = UMAD_SA_ATTR_PATH_REC,
				      .mask = PATH_MASK };
	host_put_gid(host->all, peer, query->record + sa_field_at(&path_layout, PATH_DGID));
	host_put_gid(host->all, host->port, query->record + sa_field_at(&path_layout, PATH_SGID));
	sa_field_put(&path_layout, query->record, PATH_TRAFFIC_CLASS,
		     sa_field_get(&mcmember_layout, broadcast, MCMEMBER_TRAFFIC_CLASS));
	sa_field_put(&path_layout, query->record, PATH_NUMB_PATH, 1);
	sa_field_put(&path_layout, query->record, PATH_PKEY, host->pkey);
	host->path_peer = peer;
	host->path_asked_at = host->all->events;
	host_client_ask(&host->client, query, PATH_TIMEOUT_MS);
}

void host_paths_ask(struct host *host, unsigned count)
{
	host->paths_owed += count;
	while (host->paths_owed && !host->path_query.waiting &&
	       host->groups[GROUP_BROADCAST].joined) {
		uint32_t peer = choose_peer(host);

		host->paths_owed--;
		if (peer != NO_INDEX)
			ask(host, peer);
	}
}
