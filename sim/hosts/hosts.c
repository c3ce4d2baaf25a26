/*
 * Starts and stops IPoIB interfaces on their ports' events, as Linux does (ipoib_event() in
 * ulp/ipoib/ipoib_verbs.c, and ib_sa_event() in core/sa_query.c).
 */
#include "sim/hosts/hosts.h"

#include <stdlib.h>

#include "sim/hosts/multicast.h"
#include "sim/hosts/path_queries.h"
#include "util/alloc.h"

enum { CLASS_TIMEOUT_MS = 3000, CLASS_RETRIES = 3 };

static struct host *host_at(const struct sim_hosts *all, uint32_t port)
{
	return all->slot_of[port] == NO_INDEX ? NULL : all->slots[all->slot_of[port]].host;
}

/* Linux asks the SA for ClassPortInfo 1 s after an event, and retries three times. */
static void ask_class_later(struct host *host, unsigned retries)
{
	struct sim_clock *clock = sim_clock(host->all->sim);

	host->class_retries = retries;
	if (!sim_timer_is_set(&host->class_timer))
		sim_timer_set(clock, &host->class_timer, clock->now_ns + SIM_S(1));
}

static void class_done(struct host_query *query, const uint8_t *reply)
{
	struct host *host = CONTAINER_OF(query, struct host, class_query);
	uint64_t refusals = 0;

	if (!host_was_answered(host, query, reply, &refusals)) {
		if (host->class_retries)
			ask_class_later(host, host->class_retries - 1);
	} else if (sa_field_get(&class_port_info_layout, reply + SA_DATA, CLASS_VERSION) !=
		   UMAD_SA_CLASS_VERSION) {
		host_complain(host->all, host->port, "ClassPortInfo", "ClassVersion is not 2");
	}
}

static void ask_class(struct sim_timer *timer)
{
	struct host *host = CONTAINER_OF(timer, struct host, class_timer);

	if (!host->class_query.waiting && host_port_is_active(host->all, host->port))
		host_client_ask(&host->client, &host->class_query, CLASS_TIMEOUT_MS);
}

static uint16_t parent_pkey(const struct sim_hosts *all, uint32_t port)
{
	const uint16_t *pkeys;

	sim_pkeys(all->sim, port, &pkeys);
	return pkeys[0] | SIM_PKEY_FULL_MEMBER;
}

static struct host *open_interface(struct sim_hosts *all, uint32_t port, uint16_t pkey)
{
	struct host *host = xcalloc(1, sizeof(*host));

	host->all = all;
	host->port = port;
	host->pkey = pkey;
	host->pkey_index = host_find_pkey(all->sim, port, pkey);
	host_client_open(&host->client, all->sim, all->kernel, port, rng_next(&all->rng));
	host_groups_start(host);
	return host;
}

static void close_interface(struct host **host)
{
	if (!*host)
		return;
	sim_timer_stop(sim_clock((*host)->all->sim), &(*host)->join_timer);
	sim_timer_stop(sim_clock((*host)->all->sim), &(*host)->class_timer);
	host_client_close(&(*host)->client);
	free(*host);
	*host = NULL;
}

/*
 * A child interface joins as soon as its P_Key is in the table, and again when the key moves to
 * another index (Linux, update_child_pkey() in ipoib_ib.c). The kernel joins a group only once for
 * all interfaces, so a child sends nothing while its parent is in the same partition.
 */
static void follow_child_pkeys(struct sim_hosts *all, struct host_slot *slot)
{
	for (size_t i = 0; i < SIM_MAX_CHILDREN && all->options.children[i]; i++) {
		uint16_t pkey = all->options.children[i] | SIM_PKEY_FULL_MEMBER;
		int index =
			pkey == slot->host->pkey ? -1 : host_find_pkey(all->sim, slot->port, pkey);

		if (slot->children[i] && slot->children[i]->pkey_index != index)
			close_interface(&slot->children[i]);
		if (!slot->children[i] && index >= 0)
			slot->children[i] = open_interface(all, slot->port, pkey);
	}
}

static void boot(struct sim_hosts *all, struct host_slot *slot)
{
	struct host *host = slot->host =
		open_interface(all, slot->port, parent_pkey(all, slot->port));

	host->class_timer.fire = ask_class;
	host->class_query = (struct host_query){ .done = class_done,
						 .method = UMAD_METHOD_GET,
						 .attribute = UMAD_ATTR_CLASS_PORT_INFO };
	ask_class_later(host, CLASS_RETRIES);
	follow_child_pkeys(all, slot);
}

static void halt(struct host_slot *slot)
{
	for (size_t i = 0; i < SIM_MAX_CHILDREN; i++)
		close_interface(&slot->children[i]);
	close_interface(&slot->host);
}

/*
 * The parent interface uses the partition at P_Key index 0, and rejoins only if that partition
 * changes (Linux, update_parent_pkey() in ipoib_ib.c).
 */
static void follow_parent_pkey(struct host *host)
{
	host_groups_check_pkeys(host);
	if (host->pkey == parent_pkey(host->all, host->port))
		return;
	host->pkey = parent_pkey(host->all, host->port);
	host_groups_flush(host);
}

static void rejoin(struct host *host, enum sim_event event)
{
	if (event != SIM_EVENT_ACTIVE)
		host_groups_lose(host);
	host_groups_flush(host);
}

static void react(struct sim_hosts *all, struct host_slot *slot, enum sim_event event)
{
	if (event == SIM_EVENT_PKEY_CHANGE) {
		follow_parent_pkey(slot->host);
		follow_child_pkeys(all, slot);
		return;
	}
	if (event != SIM_EVENT_DOWN)
		ask_class_later(slot->host, CLASS_RETRIES);
	/* IPoIB does not rejoin for a new MasterSMLID alone. The SM must set ClientReregister. */
	if (event == SIM_EVENT_SM_CHANGE)
		return;
	rejoin(slot->host, event);
	for (size_t i = 0; i < SIM_MAX_CHILDREN; i++)
		if (slot->children[i])
			rejoin(slot->children[i], event);
}

static void on_event(struct sim_listener *listener, uint32_t port, enum sim_event event)
{
	struct sim_hosts *all = CONTAINER_OF(listener, struct sim_hosts, listener);

	/* IPoIB ignores a changed GID once its hardware address is set. */
	if (all->slot_of[port] == NO_INDEX || event == SIM_EVENT_GID_CHANGE)
		return;

	struct host_slot *slot = &all->slots[all->slot_of[port]];

	slot->changed_at = ++all->events;
	if (event == SIM_EVENT_REBOOT)
		halt(slot);
	else if (slot->host)
		react(all, slot, event);
	else if (event == SIM_EVENT_ACTIVE)
		boot(all, slot);
}

static void on_misaddressed(struct sim_listener *listener, uint32_t port,
			    const struct sim_file *file)
{
	struct sim_hosts *all = CONTAINER_OF(listener, struct sim_hosts, listener);
	const struct host *host = host_at(all, port);

	if (host && host->client.file == file)
		host_complain(all, port, "reply", "its GRH or path bits are not the request's");
}

bool sim_is_host_port(const struct fabric *fabric, uint32_t port)
{
	static const char mark[] = "Aggregation Node";
	const struct node *node = fabric_node_of(fabric, port);

	return node->type == NODE_ADAPTER && fabric->ports[port].number &&
	       fabric_guid_of(fabric, port) &&
	       !memmem(node->description, sizeof(node->description), mark, sizeof(mark) - 1);
}

static void add_slot(struct sim_hosts *all, uint32_t port)
{
	GROW(all->slots, all->slot_capacity, all->stats.hosts + 1);

	struct host_slot *slot = &all->slots[all->stats.hosts++];

	slot->port = port;
	if (host_port_is_active(all, port) &&
	    sim_kernel_has_device(all->kernel, sim_fabric(all->sim)->ports[port].node))
		boot(all, slot);
}

void sim_hosts_follow(struct sim_hosts *hosts)
{
	const struct fabric *fabric = sim_fabric(hosts->sim);

	hosts->slot_of = xreallocarray(hosts->slot_of, fabric->port_count, sizeof(*hosts->slot_of));
	for (uint32_t port = hosts->port_count; port < fabric->port_count; port++) {
		hosts->slot_of[port] =
			sim_is_host_port(fabric, port) ? hosts->stats.hosts : NO_INDEX;
		if (hosts->slot_of[port] != NO_INDEX)
			add_slot(hosts, port);
	}
	hosts->port_count = fabric->port_count;
}

struct sim_hosts *sim_hosts_create(struct sim *sim, struct sim_kernel *kernel,
				   const struct sim_host_options *options)
{
	struct sim_hosts *all = xcalloc(1, sizeof(*all));

	all->listener = (struct sim_listener){ on_event, on_misaddressed };
	all->sim = sim;
	all->kernel = kernel;
	all->options = *options;
	all->rng.state = options->seed;
	sim_hosts_follow(all);
	sim_kernel_listen(kernel, &all->listener);
	return all;
}

void sim_hosts_destroy(struct sim_hosts *hosts)
{
	if (!hosts)
		return;
	sim_kernel_listen(hosts->kernel, NULL);
	for (uint32_t i = 0; i < hosts->stats.hosts; i++)
		halt(&hosts->slots[i]);
	free(hosts->slots);
	free(hosts->slot_of);
	free(hosts);
}

static bool has_joined_all(const struct host_slot *slot)
{
	for (size_t i = 0; i < SIM_MAX_CHILDREN; i++)
		if (slot->children[i] && !host_groups_all_joined(slot->children[i]))
			return false;
	return slot->host && host_groups_all_joined(slot->host);
}

struct sim_host_stats sim_hosts_stats(const struct sim_hosts *hosts)
{
	const struct fabric *fabric = sim_fabric(hosts->sim);
	struct sim_host_stats stats = hosts->stats;

	for (uint32_t i = 0; i < hosts->stats.hosts; i++) {
		const struct host_slot *slot = &hosts->slots[i];
		const struct port *port = &fabric->ports[slot->port];

		/* An adapter port that never had a cable does not count as a host. */
		stats.hosts -= port->peer == NO_INDEX && port->last_peer == NO_INDEX;
		stats.active += slot->host && port->state == PORT_ACTIVE;
		stats.joined += has_joined_all(slot);
	}
	return stats;
}

static const struct host *interface_in(const struct sim_hosts *all, uint32_t port, uint16_t pkey)
{
	const struct host *parent = host_at(all, port);

	pkey |= SIM_PKEY_FULL_MEMBER;
	for (size_t i = 0; parent && i < SIM_MAX_CHILDREN; i++) {
		const struct host *child = all->slots[all->slot_of[port]].children[i];

		if (child && child->pkey == pkey)
			return child;
	}
	return parent && parent->pkey == pkey ? parent : NULL;
}

static uint16_t broadcast_mlid(const struct host *host)
{
	if (!host || !host->groups[GROUP_BROADCAST].joined)
		return 0;
	return sa_field_get(&mcmember_layout, host->groups[GROUP_BROADCAST].query.record,
			    MCMEMBER_MLID);
}

uint16_t sim_host_broadcast_mlid(const struct sim_hosts *hosts, uint32_t port)
{
	return broadcast_mlid(host_at(hosts, port));
}

uint16_t sim_host_broadcast_mlid_in(const struct sim_hosts *hosts, uint32_t port, uint16_t pkey)
{
	return broadcast_mlid(interface_in(hosts, port, pkey));
}

void sim_hosts_ask_paths(struct sim_hosts *hosts)
{
	for (uint32_t i = 0; i < hosts->stats.hosts; i++) {
		struct host *host = hosts->slots[i].host;

		if (host && host_groups_all_joined(host))
			host_paths_ask(host, 1);
	}
}

void sim_host_restart(struct sim_hosts *hosts, uint32_t port)
{
	struct host *host = host_at(hosts, port);

	if (host)
		host_groups_flush(host);
}
