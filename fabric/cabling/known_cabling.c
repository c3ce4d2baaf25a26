#include "fabric/cabling/known_cabling.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "fabric/names.h"
#include "fabric/node_name_map.h"
#include "util/alloc.h"
#include "util/rng.h"

/* Hosts */

/* Returns a hash of the text that ignores letter case, or 0 for no text. */
static uint64_t caseless_key(char *text, size_t length)
{
	for (size_t i = 0; i < length; i++)
		text[i] = (char)tolower((unsigned char)text[i]);
	return length ? rng_digest(text, length) : 0;
}

/* Stands for the name of the node's host without its domain. Returns 0 if it has no host. */
static uint64_t short_key(const struct fabric *fabric, uint32_t node)
{
	struct label name = node_host_name(fabric, node);

	return caseless_key(name.text, strlen(name.text));
}

/* Stands for the domain of a node that has a host. Returns 0 if its name has none. */
static uint64_t domain_key(const struct fabric *fabric, uint32_t node)
{
	struct label name = node_name(fabric, node);
	char *domain = name.text + strspn(name.text, " ");

	domain += name_without_domain(domain);
	return caseless_key(domain, strcspn(domain, " "));
}

void host_keys(const struct fabric *fabric, uint64_t *hosts)
{
	uint64_t *domains = xcalloc(fabric->node_count, sizeof(*domains));
	struct guid_map with_domain = { 0 }, ambiguous = { 0 };

	for (uint32_t node = 0; node < fabric->node_count; node++) {
		hosts[node] = short_key(fabric, node);
		domains[node] = hosts[node] ? domain_key(fabric, node) : 0;
		if (!domains[node])
			continue;

		uint32_t other = guid_map_get(&with_domain, hosts[node]);

		if (other != NO_INDEX && domains[other] != domains[node])
			guid_map_set(&ambiguous, hosts[node], 0);
		guid_map_set(&with_domain, hosts[node], node);
	}
	for (uint32_t node = 0; node < fabric->node_count; node++)
		if (domains[node] && guid_map_get(&ambiguous, hosts[node]) != NO_INDEX)
			hosts[node] += rng_mix(domains[node]);
	guid_map_clear(&with_domain);
	guid_map_clear(&ambiguous);
	free(domains);
}

static bool keys_differ(uint64_t a, uint64_t b)
{
	return a && b && a != b;
}

bool hosts_differ(const struct fabric *a, uint32_t a_node, const struct fabric *b, uint32_t b_node)
{
	uint64_t a_host = short_key(a, a_node), b_host = short_key(b, b_node);

	return a_host && b_host &&
	       (a_host != b_host || keys_differ(domain_key(a, a_node), domain_key(b, b_node)));
}

/* The cabling */

uint32_t cabling_port(const struct fabric *fabric, uint64_t guid, unsigned number)
{
	uint32_t node = fabric_node_by_guid(fabric, guid);

	return node == NO_INDEX || number > fabric->nodes[node].port_count
		       ? NO_INDEX
		       : fabric_port_at(fabric, node, number);
}

bool cabling_has_cable(const struct fabric *fabric, uint32_t node)
{
	for (unsigned number = 1; number <= fabric->nodes[node].port_count; number++)
		if (fabric->ports[fabric_port_at(fabric, node, number)].peer != NO_INDEX)
			return true;
	return false;
}

uint32_t cabling_first_end(const struct fabric *fabric, uint32_t port)
{
	uint32_t peer = fabric->ports[port].peer;

	if (peer == NO_INDEX)
		return port;

	uint64_t guid = fabric_node_of(fabric, port)->guid,
		 peer_guid = fabric_node_of(fabric, peer)->guid;

	if (fabric_is_switch_port(fabric, port) != fabric_is_switch_port(fabric, peer))
		return fabric_is_switch_port(fabric, port) ? peer : port;
	return (guid == peer_guid ? port < peer : guid < peer_guid) ? port : peer;
}

static void note_hosts(struct known_cabling *known)
{
	GROW(known->hosts, known->host_capacity, known->fabric->node_count);
	host_keys(known->fabric, known->hosts);
	known->changes++;
}

void known_cabling_replace(struct known_cabling *known, struct fabric *fabric)
{
	if (known->fabric)
		fabric_set_names(fabric, fabric_names(known->fabric));
	fabric_destroy(known->fabric);
	known->fabric = fabric;
	GROW(known->live_nodes, known->live_capacity, fabric->node_count);
	for (uint32_t node = 0; node < fabric->node_count; node++)
		known->live_nodes[node] = NO_INDEX;
	note_hosts(known);
}

void known_cabling_release(struct known_cabling *known)
{
	fabric_destroy(known->fabric);
	free(known->hosts);
	free(known->live_nodes);
	free(known->known_nodes);
}

uint32_t known_cabling_live_port(const struct known_cabling *known, const struct fabric *live,
				 uint32_t port)
{
	const struct port *end = &known->fabric->ports[port];
	uint32_t node = known->live_nodes[end->node];

	return node == NO_INDEX ? NO_INDEX : fabric_port_at(live, node, end->number);
}

bool known_cabling_is_up(const struct known_cabling *known, const struct fabric *live,
			 uint32_t port)
{
	uint32_t live_port = known_cabling_live_port(known, live, port);

	return live_port != NO_INDEX &&
	       (!live->ports[live_port].number || live->ports[live_port].peer != NO_INDEX);
}

/* Cables */

void known_cabling_forget(struct known_cabling *known, uint32_t port)
{
	struct fabric *fabric = known->fabric;
	const uint32_t ends[] = { port, fabric->ports[port].peer };

	if (ends[1] == NO_INDEX)
		return;
	fabric_disconnect(fabric, port);
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		struct port *end = &fabric->ports[ends[i]];

		end->last_peer = NO_INDEX;
		fabric->nodes[end->node].present = cabling_has_cable(fabric, end->node);
	}
	known->changes++;
}

static void forget_node(struct known_cabling *known, uint32_t node)
{
	for (unsigned number = 1; number <= known->fabric->nodes[node].port_count; number++)
		known_cabling_forget(known, fabric_port_at(known->fabric, node, number));
}

/* An absent switch has lost its place once other cables have taken all its trunks' ports. */
static void displace(struct known_cabling *known, uint32_t port)
{
	const struct fabric *fabric = known->fabric;
	uint32_t far = fabric_is_trunk(fabric, port) ? fabric->ports[fabric->ports[port].peer].node
						     : NO_INDEX;

	known_cabling_forget(known, port);
	if (far == NO_INDEX || known->live_nodes[far] != NO_INDEX)
		return;
	for (unsigned number = 1; number <= fabric->nodes[far].port_count; number++)
		if (fabric_is_trunk(fabric, fabric_port_at(fabric, far, number)))
			return;
	forget_node(known, far);
}

static void plug(struct known_cabling *known, uint32_t a, uint32_t b)
{
	struct fabric *fabric = known->fabric;

	displace(known, a);
	displace(known, b);
	fabric_connect(fabric, a, b);
	fabric->nodes[fabric->ports[a].node].present = true;
	fabric->nodes[fabric->ports[b].node].present = true;
	known->changes++;
}

/* Nodes */

static bool is_same_node(const struct node *a, const struct node *b)
{
	return a->guid == b->guid && a->type == b->type && a->port_count == b->port_count;
}

/* Returns NO_INDEX if there is no room for a new node. */
static uint32_t find_or_add(struct known_cabling *known, const struct node *seen, uint32_t hint)
{
	struct fabric *fabric = known->fabric;

	if (hint < fabric->node_count && is_same_node(&fabric->nodes[hint], seen) &&
	    fabric->nodes[hint].present)
		return hint;

	uint32_t node = fabric_node_by_guid(fabric, seen->guid);

	if (node != NO_INDEX && is_same_node(&fabric->nodes[node], seen))
		return node;
	if (node != NO_INDEX)
		forget_node(known, node);
	node = fabric_add_node(fabric, seen->guid, seen->type, seen->port_count);
	if (node == NO_INDEX)
		return NO_INDEX;
	fabric->nodes[node].present = false;
	GROW(known->hosts, known->host_capacity, fabric->node_count);
	GROW(known->live_nodes, known->live_capacity, fabric->node_count);
	known->hosts[node] = 0;
	return node;
}

static void learn_node(struct known_cabling *known, const struct fabric *live, uint32_t live_index)
{
	const struct node *seen = &live->nodes[live_index];
	struct fabric *fabric = known->fabric;
	uint32_t node =
		seen->present ? find_or_add(known, seen, known->known_nodes[live_index]) : NO_INDEX;

	known->known_nodes[live_index] = node;
	if (node == NO_INDEX)
		return;
	known->live_nodes[node] = live_index;
	fabric->nodes[node].system_guid = seen->system_guid;
	for (unsigned number = 0; number <= (seen->type == NODE_SWITCH ? 0 : seen->port_count);
	     number++) {
		uint64_t guid = fabric_guid_of(live, seen->first_port + number);
		uint32_t port = fabric_port_at(fabric, node, number);

		if (guid && guid != fabric_guid_of(fabric, port)) {
			fabric_set_port_guid(fabric, port, guid);
			known->changes++;
		}
	}
}

/* Returns the same port in the known cabling, or NO_INDEX. */
static uint32_t known_port(const struct known_cabling *known, const struct fabric *live,
			   uint32_t live_port)
{
	uint32_t node =
		live_port == NO_INDEX ? NO_INDEX : known->known_nodes[live->ports[live_port].node];

	return node == NO_INDEX
		       ? NO_INDEX
		       : fabric_port_at(known->fabric, node, live->ports[live_port].number);
}

/* Descriptions */

/* The names of the hosts' adapters that have a cable. Starts zeroed, and is filled when needed. */
struct names_in_use {
	bool is_filled;
	struct guid_map holders; /* From name_key() to a node; one that is up, if there is any. */
	struct guid_map incomplete_hosts; /* From a host to the number of its absent adapters. */
};

static uint64_t name_key(const struct fabric *fabric, uint32_t node)
{
	struct label name = node_name(fabric, node);

	return rng_digest(name.text, strlen(name.text));
}

static void fill_names(struct names_in_use *names, const struct known_cabling *known)
{
	for (uint32_t node = 0; node < known->fabric->node_count; node++) {
		if (!known->hosts[node] || !known->fabric->nodes[node].present)
			continue;

		uint64_t key = name_key(known->fabric, node);
		bool is_absent = known->live_nodes[node] == NO_INDEX;

		if (is_absent)
			guid_map_count(&names->incomplete_hosts, known->hosts[node], 1);
		if (!is_absent || guid_map_get(&names->holders, key) == NO_INDEX)
			guid_map_set(&names->holders, key, node);
	}
	names->is_filled = true;
}

/*
 * An adapter of a known host keeps its old name where the new one would hide a loss:
 *
 * - A host that is booting shows its adapters' factory descriptions for a while.
 * - A host renumbers its adapters when one has dropped off the bus.
 * - Any host can take the description of another's adapter.
 */
static bool keeps_name(const struct known_cabling *known, const struct names_in_use *names,
		       uint32_t node, const struct fabric *live)
{
	uint32_t seen = known->live_nodes[node];
	uint64_t key = name_key(live, seen);
	uint32_t holder = guid_map_get(&names->holders, key);

	if (guid_map_get(&names->incomplete_hosts, known->hosts[node]) != NO_INDEX &&
	    !hosts_differ(known->fabric, node, live, seen))
		return true;
	return holder != NO_INDEX && holder != node &&
	       (known->live_nodes[holder] == NO_INDEX ||
		name_key(live, known->live_nodes[holder]) == key);
}

/*
 * A new adapter in the port of an absent one replaces that one. If the host lacks another too, the
 * new adapter may have that other's number, so it takes its predecessor's name. Returns whether it
 * has.
 */
static bool inherit_name(struct known_cabling *known, const struct names_in_use *names,
			 uint32_t node, const struct fabric *live)
{
	struct fabric *fabric = known->fabric;
	uint32_t seen = known->live_nodes[node];

	for (unsigned number = 1; number <= live->nodes[seen].port_count; number++) {
		uint32_t far = known_port(known, live,
					  live->ports[fabric_port_at(live, seen, number)].peer);

		if (far == NO_INDEX || fabric->ports[far].peer == NO_INDEX)
			continue;

		uint32_t old = fabric->ports[fabric->ports[far].peer].node;
		uint32_t absent = guid_map_get(&names->incomplete_hosts, known->hosts[old]);

		if (known->live_nodes[old] == NO_INDEX && absent != NO_INDEX && absent > 1 &&
		    !hosts_differ(fabric, old, live, seen)) {
			memcpy(fabric->nodes[node].description, fabric->nodes[old].description,
			       NODE_DESCRIPTION_SIZE);
			return true;
		}
	}
	return false;
}

/*
 * Returns whether the node has taken a description. An adapter that is new, or is
 * named for the first time, replaces an absent one of that name.
 */
static bool learn_description(struct known_cabling *known, struct names_in_use *names,
			      uint32_t index, const struct fabric *live)
{
	uint32_t seen = known->live_nodes[index];
	struct node *node = &known->fabric->nodes[index];

	if (node->present &&
	    !memcmp(node->description, live->nodes[seen].description, sizeof(node->description)))
		return false;

	bool has_host = short_key(live, seen), is_new = !node->present || !known->hosts[index];

	if (!names->is_filled && (has_host || !node->present))
		fill_names(names, known);
	if (!node->present && node->type == NODE_ADAPTER && inherit_name(known, names, index, live))
		return true;
	if (has_host ? !is_new && keeps_name(known, names, index, live) : known->hosts[index] != 0)
		return false;
	memcpy(node->description, live->nodes[seen].description, sizeof(node->description));
	if (!has_host)
		return true;

	uint64_t key = name_key(live, seen);
	uint32_t holder = guid_map_get(&names->holders, key);

	if (holder != NO_INDEX && known->live_nodes[holder] == NO_INDEX)
		forget_node(known, holder);
	guid_map_set(&names->holders, key, index);
	return true;
}

static void learn_descriptions(struct known_cabling *known, const struct fabric *live)
{
	struct names_in_use names = { 0 };
	bool has_changed = false;

	for (uint32_t node = 0; node < known->fabric->node_count; node++)
		if (known->live_nodes[node] != NO_INDEX &&
		    cabling_has_cable(live, known->live_nodes[node]))
			has_changed |= learn_description(known, &names, node, live);
	if (has_changed)
		note_hosts(known);
	guid_map_clear(&names.holders);
	guid_map_clear(&names.incomplete_hosts);
}

/* Replaced switches */

/*
 * Returns the absent switch that a cable of the new switch used to lead to, or NO_INDEX. A host's
 * cable counts only in the same port, since hosts of a dead switch are often moved elsewhere.
 */
static uint32_t predecessor_of(const struct known_cabling *known, const struct fabric *live,
			       const struct node *seen)
{
	const struct fabric *fabric = known->fabric;

	for (unsigned number = 1; number <= seen->port_count; number++) {
		uint32_t far = known_port(known, live, live->ports[seen->first_port + number].peer);
		uint32_t old = far == NO_INDEX ? NO_INDEX : fabric->ports[far].peer;

		if (fabric_is_switch_port(fabric, old) &&
		    known->live_nodes[fabric->ports[old].node] == NO_INDEX &&
		    (fabric_is_switch_port(fabric, far) || fabric->ports[old].number == number))
			return fabric->ports[old].node;
	}
	return NO_INDEX;
}

/* The cables that have not been plugged into the new switch yet become its lost cables. */
static void inherit_cables(struct known_cabling *known, const struct fabric *live, uint32_t heir,
			   uint32_t old)
{
	const struct fabric *fabric = known->fabric;

	for (unsigned number = 1; number <= fabric->nodes[old].port_count; number++) {
		uint32_t far = fabric->ports[fabric_port_at(fabric, old, number)].peer;

		known_cabling_forget(known, fabric_port_at(fabric, old, number));
		if (far != NO_INDEX && fabric->ports[far].node != old &&
		    number <= fabric->nodes[heir].port_count &&
		    !known_cabling_is_up(known, live, far) &&
		    !known_cabling_is_up(known, live, fabric_port_at(fabric, heir, number)))
			plug(known, fabric_port_at(fabric, heir, number), far);
	}
}

static void learn_replacements(struct known_cabling *known, const struct fabric *live)
{
	uint32_t *predecessors = xcalloc(live->switch_count, sizeof(*predecessors));

	for (uint32_t sw = 0; sw < live->switch_count; sw++) {
		uint32_t node = known->known_nodes[live->switches[sw].node];

		predecessors[sw] =
			node == NO_INDEX || known->fabric->nodes[node].present
				? NO_INDEX
				: predecessor_of(known, live, fabric_switch_node(live, sw));
	}
	for (uint32_t sw = 0; sw < live->switch_count; sw++)
		if (predecessors[sw] != NO_INDEX)
			inherit_cables(known, live, known->known_nodes[live->switches[sw].node],
				       predecessors[sw]);
	free(predecessors);
}

/* New cables */

static bool leads_to(const struct fabric *fabric, uint32_t port, uint32_t node)
{
	uint32_t peer = fabric->ports[port].peer;

	return peer != NO_INDEX && fabric->ports[peer].node == node;
}

/* A new cable between two switches is taken for one of their lost cables, in other ports. */
static void forget_moved(struct known_cabling *known, const struct fabric *live, uint32_t a,
			 uint32_t b)
{
	const struct fabric *fabric = known->fabric;
	const struct node *near = fabric_node_of(fabric, a);
	uint32_t far = fabric->ports[b].node;

	if (!near->present || leads_to(fabric, a, far) ||
	    leads_to(fabric, b, fabric->ports[a].node))
		return;
	for (uint32_t port = near->first_port + 1; port <= near->first_port + near->port_count;
	     port++) {
		if (leads_to(fabric, port, far) && !known_cabling_is_up(known, live, port) &&
		    !known_cabling_is_up(known, live, fabric->ports[port].peer)) {
			known_cabling_forget(known, port);
			return;
		}
	}
}

static void learn_cables(struct known_cabling *known, const struct fabric *live)
{
	struct {
		uint32_t a, b;
	} *cables = NULL;
	size_t count = 0, capacity = 0;

	for (uint32_t port = 0; port < live->port_count; port++) {
		if (live->ports[port].peer == NO_INDEX || live->ports[port].peer < port)
			continue;

		uint32_t a = known_port(known, live, port),
			 b = known_port(known, live, live->ports[port].peer);

		if (a == NO_INDEX || b == NO_INDEX || known->fabric->ports[a].peer == b)
			continue;
		if (fabric_is_trunk(live, port))
			forget_moved(known, live, a, b);
		GROW(cables, capacity, count + 1);
		cables[count].a = a;
		cables[count++].b = b;
	}
	for (size_t i = 0; i < count; i++)
		plug(known, cables[i].a, cables[i].b);
	free(cables);
}

bool known_cabling_learn(struct known_cabling *known, const struct fabric *live)
{
	struct fabric *fabric = known->fabric;
	uint32_t old_count = fabric->node_count;
	uint32_t *before = xmemdup(known->live_nodes, old_count, sizeof(*before));
	bool has_new_switch = false;

	if (fabric_names(fabric) != fabric_names(live)) {
		fabric_set_names(fabric, fabric_names(live));
		note_hosts(known);
	}
	GROW(known->known_nodes, known->known_capacity, live->node_count);
	for (uint32_t node = 0; node < old_count; node++)
		known->live_nodes[node] = NO_INDEX;
	for (uint32_t node = 0; node < live->node_count; node++)
		learn_node(known, live, node);
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
		uint32_t node = fabric->switches[sw].node;

		has_new_switch |= known->live_nodes[node] != NO_INDEX &&
				  (node >= old_count || before[node] == NO_INDEX);
	}
	free(before);
	learn_descriptions(known, live);
	learn_replacements(known, live);
	learn_cables(known, live);
	return has_new_switch;
}
