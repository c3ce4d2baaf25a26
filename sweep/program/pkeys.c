#include "sweep/program/pkeys.h"

#include <stdlib.h>
#include <sys/param.h>

#include "fabric/names.h"
#include "mad/capabilities.h"
#include "sweep/program/pkey_layout.h"
#include "sweep/program/ports.h"
#include "util/alloc.h"

enum { MAX_KEYS = 2048 };

struct key_table {
	uint16_t *keys; /* The first `length` entries; the rest are 0. */
	uint16_t length;
	uint16_t fresh; /* As in struct pkey_layout. */
	uint8_t table_epoch; /* The low bits of its switch's table_epoch when it was read. */
	bool busy : 1;
	bool is_unusual : 1; /* When last read, it held anything but 0xffff at index 0. */
	bool awaits_check : 1; /* It has been read, and context->keys_read() has yet to judge it. */
	bool has_more : 1; /* It holds a key that the policy does not grant. */
	bool overfull : 1, reported : 1;
};

void pkeys_release(struct pkeys *pkeys)
{
	for (size_t port = 0; port < pkeys->capacity; port++)
		free(pkeys->tables[port].keys);
	free(pkeys->tables);
	policy_put(pkeys->policy);
	pkey_tables_put(pkeys->pkey_tables);
}

static void outdate_pkey_tables(struct pkeys *pkeys)
{
	pkey_tables_put(pkeys->pkey_tables);
	pkeys->pkey_tables = NULL;
	pkeys->has_changed = true;
}

static struct policy_subject subject_of(const struct fabric *fabric, uint32_t end_port)
{
	const struct node *node = fabric_node_of(fabric, end_port);

	return (struct policy_subject){ fabric_guid_of(fabric, end_port), node->guid, node->type,
					end_port == fabric->own_port };
}

/*
 * The SA forgets a port's groups as soon as its key is withdrawn. If `next` grants the key again
 * before it has left the table, the host sees no change, and needs ClientReregister to join again.
 */
static void reregister_if_regranted(struct pkeys *pkeys, uint32_t port, const struct policy *next)
{
	const struct key_table *table = &pkeys->tables[port];
	struct survey_port *entry = &pkeys->survey->ports[port];
	struct policy_subject subject = subject_of(pkeys->survey->fabric, port);

	for (uint32_t i = 0; i < table->length; i++)
		if (policy_grants(next, &subject, table->keys[i]) &&
		    !policy_grants(pkeys->policy, &subject, table->keys[i])) {
			entry->writes.needs_reregister = true;
			entry->writes.checked = false;
		}
}

void pkeys_set_policy(struct pkeys *pkeys, struct policy *policy)
{
	struct survey *survey = pkeys->survey;

	for (uint32_t port = 0; survey->enforcing && port < pkeys->capacity; port++)
		if (pkeys->tables[port].has_more)
			reregister_if_regranted(pkeys, port, policy);
	policy_get(policy);
	policy_put(pkeys->policy);
	survey->policy = pkeys->policy = policy;
	survey->enforcing = policy->is_defined;
	for (uint32_t port = 0; port < survey->fabric->port_count; port++)
		survey->ports[port].writes.keyed = survey->ports[port].writes.trusted = false;
	outdate_pkey_tables(pkeys);
}

/* Tables */

static uint32_t capacity_of(const struct pkeys *pkeys, uint32_t port)
{
	return MIN(survey_key_capacity(pkeys->survey, port), MAX_KEYS);
}

static uint32_t block_size(const struct pkeys *pkeys)
{
	return pkeys->survey->codec->pkeys_per_block;
}

static uint8_t table_epoch_of(const struct pkeys *pkeys, uint32_t port)
{
	const struct survey *survey = pkeys->survey;

	return fabric_is_switch_port(survey->fabric, port)
		       ? survey_switch_of(survey, port)->table_epoch
		       : 0;
}

static bool is_known(const struct pkeys *pkeys, uint32_t port)
{
	return pkeys->survey->ports[port].writes.keys_known &&
	       pkeys->tables[port].table_epoch == table_epoch_of(pkeys, port);
}

static uint16_t key_at(const struct key_table *table, uint32_t index)
{
	return index < table->length ? table->keys[index] : 0;
}

static void take_block(struct pkeys *pkeys, uint32_t port, uint32_t block, const uint16_t *keys)
{
	struct key_table *table = &pkeys->tables[port];
	uint32_t first = block * block_size(pkeys);
	uint32_t end = MIN(first + block_size(pkeys), capacity_of(pkeys, port));

	for (uint32_t i = first; i < end; i++) {
		uint16_t key = keys[i - first];

		if (!(key & PKEY_DEFAULT))
			key = 0; /* Empty, whatever its membership bit says. */
		if (key && i >= table->length) {
			size_t length = table->length;

			GROW(table->keys, length, i + 1);
			table->length = length;
		}
		if (i < table->length)
			table->keys[i] = key;
		if (key)
			table->fresh = MAX(table->fresh, i + 1);
	}
}

/* The end port whose keys `port` must hold; NO_INDEX for a switch port that faces none. */
static uint32_t owner_of(const struct fabric *fabric, uint32_t port)
{
	if (fabric_is_end_port(fabric, port))
		return fabric_is_live_end_port(fabric, port) ? port : NO_INDEX;
	return fabric_is_switch_port(fabric, fabric->ports[port].peer) ? NO_INDEX
								       : fabric->ports[port].peer;
}

static bool is_host(const struct fabric *fabric, uint32_t port)
{
	return fabric->ports[port].number && fabric_is_live_end_port(fabric, port);
}

/* Removes from `keys` all but the default P_Key and those that the table has already. */
static size_t withhold_new_keys(const struct key_table *table, uint16_t *keys, size_t count)
{
	size_t kept = 0;

	for (size_t k = 0; k < count; k++) {
		bool is_there = (keys[k] & PKEY_DEFAULT) == PKEY_DEFAULT;

		for (uint32_t i = 0; i < table->length; i++)
			is_there |= table->keys[i] == keys[k];
		if (is_there)
			keys[kept++] = keys[k];
	}
	return kept;
}

/* Adds the table's keys of other partitions than the default one. */
static size_t keep_old_keys(const struct key_table *table, uint16_t keys[MAX_KEYS], size_t count)
{
	for (uint32_t i = 0; i < table->length && count < MAX_KEYS; i++) {
		bool is_new = table->keys[i] && (table->keys[i] & PKEY_DEFAULT) != PKEY_DEFAULT;

		for (size_t k = 0; k < count; k++)
			is_new &= keys[k] != table->keys[i];
		if (is_new)
			keys[count++] = table->keys[i];
	}
	return count;
}

static size_t granted_keys(const struct pkeys *pkeys, uint32_t end_port, uint16_t keys[MAX_KEYS])
{
	struct policy_subject subject = subject_of(pkeys->survey->fabric, end_port);
	size_t count = policy_keys(pkeys->policy, &subject, keys, MAX_KEYS);

	return MIN(count, MAX_KEYS);
}

/* Fills `wanted` with what the table should hold. */
static void lay_out(const struct pkeys *pkeys, uint32_t port, uint16_t wanted[MAX_KEYS])
{
	const struct fabric *fabric = pkeys->survey->fabric;
	struct key_table *table = &pkeys->tables[port];
	/*
	 * Our own table always counts as in service, since QP1 is in use before the port is Active.
	 */
	struct pkey_layout layout = { wanted, capacity_of(pkeys, port), table->fresh,
				      fabric->ports[port].state > PORT_INIT ||
					      port == fabric->own_port };
	uint16_t keys[MAX_KEYS];
	uint32_t owner = owner_of(fabric, port);
	size_t count = granted_keys(pkeys, owner, keys);

	if (pkeys->is_held)
		count = withhold_new_keys(&pkeys->tables[owner], keys, count);
	/*
	 * The administrator's record, which we are waiting for, may grant the keys that are in use.
	 */
	if (pkeys->is_held && fabric->ports[owner].state == PORT_ACTIVE)
		count = keep_old_keys(&pkeys->tables[owner], keys, count);
	for (uint32_t i = 0; i < roundup(layout.capacity, block_size(pkeys)); i++)
		wanted[i] = key_at(table, i);
	table->overfull = pkey_layout_apply(&layout, keys, count);
}

/* SMPs. A port has one under way at a time. */

static void advance(struct pkeys *pkeys, uint32_t port);

static void send_block(struct pkeys *pkeys, const struct smp_handler *handler, uint32_t port,
		       uint32_t block)
{
	const struct fabric *fabric = pkeys->survey->fabric;
	uint32_t number = fabric_is_switch_port(fabric, port) ? fabric->ports[port].number : 0;

	pkeys->tables[port].busy = true;

	pkeys->reading += handler->queue == QUEUE_BACKGROUND;
	survey_send(pkeys->survey, handler, pkeys, port, UMAD_SM_ATTR_PKEY_TABLE,
		    MODIFIER(.block = block, .port = number));
}

/* Returns whether the request worked. */
static bool conclude(const struct smp_request *request, const struct smp_result *result)
{
	struct pkeys *pkeys = request->owner;
	struct survey *survey = pkeys->survey;

	pkeys->tables[request->subject].busy = false;
	pkeys->reading -= request->handler->queue == QUEUE_BACKGROUND;
	if (result->data)
		return survey_is_ready(survey, request->subject);
	survey->ports[request->subject].writes.keys_known = false;
	if (request->handler->queue != QUEUE_BACKGROUND)
		survey_write_failed(survey, request->subject, FAILED_KEYS, result);
	return false;
}

static bool is_plain(const struct key_table *table)
{
	for (uint32_t i = 1; i < table->length; i++)
		if (table->keys[i])
			return false;
	return key_at(table, 0) == FULL_DEFAULT_PKEY;
}

static void on_read(const struct smp_request *request, const struct smp_result *result)
{
	struct pkeys *pkeys = request->owner;
	uint32_t port = request->subject, next = request->modifier.block + 1;
	struct key_table *table = &pkeys->tables[port];

	if (!conclude(request, result))
		return;
	if (next == 1 && pkeys->survey->fabric->ports[port].state <= PORT_INIT)
		table->fresh = 0;
	take_block(pkeys, port, request->modifier.block, result->data->pkeys);
	if (next * block_size(pkeys) < capacity_of(pkeys, port)) {
		send_block(pkeys, request->handler, port, next);
		return;
	}
	pkeys->survey->ports[port].writes.keys_known = true;
	/*
	 * The table was read because it may no longer hold what we wrote, so a round must compare
	 * it.
	 */
	if (pkeys->survey->ports[port].writes.keyed)
		survey_request(pkeys->survey, REASON_WRITE);
	pkeys->survey->ports[port].writes.keyed = false;
	table->table_epoch = table_epoch_of(pkeys, port);
	if (port == request->target &&
	    (pkeys->survey->enforcing || pkeys->policy->must_check_ports || table->is_unusual ||
	     !is_plain(table)))
		outdate_pkey_tables(pkeys);
	table->is_unusual = !is_plain(table);
	table->awaits_check = is_host(pkeys->survey->fabric, port);
	if (request->handler->queue != QUEUE_BACKGROUND)
		advance(pkeys, port);
}

static void fill_block(const struct smp_request *request, union smp_data *data)
{
	const struct pkeys *pkeys = request->owner;
	uint16_t wanted[MAX_KEYS];

	lay_out(pkeys, request->subject, wanted);

	for (uint32_t i = 0; i < block_size(pkeys); i++)
		data->pkeys[i] = wanted[request->modifier.block * block_size(pkeys) + i];
}

static void on_written(const struct smp_request *request, const struct smp_result *result)
{
	struct pkeys *pkeys = request->owner;

	outdate_pkey_tables(pkeys);
	pkeys->tables[request->subject].is_unusual = true;
	if (!conclude(request, result))
		return;
	take_block(pkeys, request->subject, request->modifier.block, result->sent->pkeys);
	advance(pkeys, request->subject);
}

/* While writes are held back, an SM's link must still come up, so that we can get its record. */
static bool may_write(const struct pkeys *pkeys, uint32_t owner)
{
	const struct fabric *fabric = pkeys->survey->fabric;

	if (!pkeys->is_held)
		return !pkeys->tables[owner].awaits_check &&
		       (is_known(pkeys, owner) || !pkeys->tables[owner].busy);
	return owner == fabric->own_port || (fabric->ports[owner].capabilities & CAP_IS_SM &&
					     fabric->ports[owner].state != PORT_ACTIVE);
}

/* Reads the table if need be, and then writes its first block that differs. */
static void advance(struct pkeys *pkeys, uint32_t port)
{
	static const struct smp_handler read = { .done = on_read, .queue = QUEUE_PORTS };
	static const struct smp_handler write = { fill_block, on_written, .queue = QUEUE_PORTS };
	struct survey_port *entry = &pkeys->survey->ports[port];
	struct key_table *table = &pkeys->tables[port];
	uint16_t wanted[MAX_KEYS];

	if (!survey_is_ready(pkeys->survey, port) || !pkeys->survey->enforcing)
		return;
	if (capacity_of(pkeys, port) && !is_known(pkeys, port)) {
		if (!is_host(pkeys->survey->fabric, port))
			send_block(pkeys, &read, port, 0);
		return;
	}

	uint32_t owner = owner_of(pkeys->survey->fabric, port);
	bool is_idle = pkeys->survey->fabric->ports[port].state != PORT_ACTIVE;

	if (owner == NO_INDEX || (is_idle && !may_write(pkeys, owner)))
		return;
	lay_out(pkeys, port, wanted);
	for (uint32_t i = 0; i < capacity_of(pkeys, port); i++) {
		if (wanted[i] != key_at(table, i)) {
			if (!may_write(pkeys, owner))
				return;
			table->awaits_check &= table->is_unusual;
			send_block(pkeys, &write, port, i / block_size(pkeys));
			return;
		}
	}
	entry->writes.keyed = true;
	/*
	 * A switch port's PortInfo is compared again, since it may now turn P_Key enforcement on.
	 */
	if (!fabric_is_end_port(pkeys->survey->fabric, port) &&
	    !(entry->writes.trusted && entry->writes.settled))
		entry->writes.checked = entry->writes.settled = false;
}

static bool is_due(const struct pkeys *pkeys, uint32_t port)
{
	const struct survey *survey = pkeys->survey;

	return survey->enforcing && !survey->ports[port].writes.keyed &&
	       survey->ports[port].writes.admitted && owner_of(survey->fabric, port) != NO_INDEX;
}

static void cover(struct pkeys *pkeys)
{
	GROW(pkeys->tables, pkeys->capacity, pkeys->survey->fabric->port_count);
}

static void read_if_unknown(struct pkeys *pkeys, uint32_t port, const struct smp_handler *read)
{
	if (!is_known(pkeys, port) && !pkeys->tables[port].busy &&
	    pkeys->survey->ports[port].known && capacity_of(pkeys, port) &&
	    survey_can_write(pkeys->survey, port, FAILED_KEYS))
		send_block(pkeys, read, port, 0);
}

/*
 * Lets the manager see the tables first, since another SM may have written them by a newer policy.
 */
static void check_tables(struct pkeys *pkeys)
{
	const struct fabric *fabric = pkeys->survey->fabric;
	uint32_t *ports = xcalloc(fabric->port_count, sizeof(*ports));
	size_t count = 0;

	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (pkeys->tables[port].awaits_check && is_host(fabric, port) &&
		    is_known(pkeys, port))
			ports[count++] = port;

	struct policy *policy =
		pkeys->context->keys_read(pkeys->context->listener, fabric, ports, count);

	while (policy && count)
		pkeys->tables[ports[--count]].awaits_check = false;
	free(ports);
	if (policy && (pkeys->is_held || policy != pkeys->policy))
		pkeys_set_policy(pkeys, policy);
	pkeys->is_held = !policy;
}

void pkeys_write(struct pkeys *pkeys)
{
	struct survey *survey = pkeys->survey;

	cover(pkeys);

	check_tables(pkeys);
	for (uint32_t port = 0; survey->enforcing && port < survey->fabric->port_count; port++) {
		if (survey->ports[port].writes.keyed && capacity_of(pkeys, port) &&
		    !is_known(pkeys, port))
			survey->ports[port].writes.keyed = false;
		if (is_due(pkeys, port) && !pkeys->tables[port].busy &&
		    survey_can_write(survey, port, FAILED_KEYS))
			advance(pkeys, port);
	}
}

void pkeys_read(struct pkeys *pkeys)
{
	static const struct smp_handler read = { .done = on_read, .queue = QUEUE_PORTS };
	struct survey *survey = pkeys->survey;

	cover(pkeys);
	/*
	 * With `must_check_ports`, the tables are needed although nothing is enforced yet. They may
	 * show another manager's partitions, and the SA would refuse a tenant whose keys are
	 * unread.
	 */
	if (!survey->enforcing && !pkeys->policy->must_check_ports)
		return;
	for (uint32_t port = 0; port < survey->fabric->port_count; port++)
		if (is_host(survey->fabric, port))
			read_if_unknown(pkeys, port, &read);
}

void pkeys_read_idly(struct pkeys *pkeys, uint32_t port)
{
	static const struct smp_handler read = { .done = on_read, .queue = QUEUE_BACKGROUND };

	cover(pkeys);
	if (!is_due(pkeys, port))
		read_if_unknown(pkeys, port, &read);
}

/* What is in force */

/*
 * The keys that the port both holds and is granted. A full member that should be limited counts as
 * limited.
 */
static size_t keys_in_force(const struct pkeys *pkeys, uint32_t port, uint16_t keys[MAX_KEYS],
			    bool *has_more)
{
	const struct key_table *table = &pkeys->tables[port];
	uint16_t granted[MAX_KEYS];
	size_t granted_count = granted_keys(pkeys, port, granted), count = 0;

	for (uint32_t i = 0; i < table->length; i++) {
		uint16_t best = 0;

		for (size_t k = 0; table->keys[i] && k < granted_count; k++)
			if (!((granted[k] ^ table->keys[i]) & PKEY_DEFAULT))
				best = MAX(best, granted[k] & table->keys[i]);
		*has_more |= best != table->keys[i];
		if (best)
			keys[count++] = best;
	}
	return count;
}

/*
 * Whether the port is only a limited member of the default partition. That shows another SM's
 * policy too, although the port has no extra key.
 */
static bool is_kept_limited(const struct pkeys *pkeys, uint32_t port)
{
	const struct key_table *table = &pkeys->tables[port];
	bool is_limited = false;

	for (uint32_t i = 0; i < table->length; i++) {
		if (table->keys[i] == FULL_DEFAULT_PKEY)
			return false;
		is_limited |= table->keys[i] == PKEY_DEFAULT;
	}
	return is_limited;
}

/* Only a master reads the tables again, and so would see the keys go. */
static void report_foreign_keys(const struct pkeys *pkeys, uint32_t port)
{
	if (port == NO_INDEX || !pkeys->survey->is_master || pkeys->survey->enforcing ||
	    pkeys->policy->must_check_ports)
		problems_clear(pkeys->survey->problems, "foreign-partitions", 0);
	else
		problems_raise(
			pkeys->survey->problems, "foreign-partitions", 0,
			"%s holds P_Keys from another manager. They stay, but the SA serves only "
			"the default partition until partitions are configured",
			port_label(pkeys->survey->fabric, port).text);
}

struct pkey_tables *pkeys_pkey_tables(struct pkeys *pkeys)
{
	const struct survey *survey = pkeys->survey;
	uint32_t foreign = NO_INDEX;

	pkeys->has_changed = false;
	if (pkeys->pkey_tables &&
	    pkeys->pkey_tables->endpoint_count == survey->fabric->endpoint_count &&
	    pkeys->made_as_master == survey->is_master)
		return pkeys->pkey_tables;
	pkeys->made_as_master = survey->is_master;
	cover(pkeys);
	pkey_tables_put(pkeys->pkey_tables);
	pkeys->pkey_tables = pkey_tables_create(survey->fabric->endpoint_count);
	for (uint32_t endpoint = 0; endpoint < survey->fabric->endpoint_count; endpoint++) {
		uint32_t port = fabric_port_behind(survey->fabric, endpoint);
		uint16_t keys[MAX_KEYS];
		bool has_more = false;

		if (!fabric_is_physical_endpoint(survey->fabric, endpoint))
			continue;
		/*
		 * While a table is read again, its old contents count, so that the port does not
		 * lose its groups.
		 */
		if (pkeys->tables[port].length)
			pkey_tables_add(pkeys->pkey_tables, endpoint, keys,
					keys_in_force(pkeys, port, keys, &has_more));
		else if (!survey->enforcing)
			pkey_tables_add(pkeys->pkey_tables, endpoint,
					&(uint16_t){ FULL_DEFAULT_PKEY }, 1);
		pkeys->tables[port].has_more = has_more;
		if ((has_more || is_kept_limited(pkeys, port)) && is_known(pkeys, port) &&
		    fabric_is_live_end_port(survey->fabric, port))
			foreign = port;
	}
	pkey_tables_close(pkeys->pkey_tables);
	report_foreign_keys(pkeys, foreign);
	return pkeys->pkey_tables;
}

bool pkeys_cached(const struct pkeys *pkeys, uint32_t port, struct cached_pkeys *cached)
{
	if (port >= pkeys->capacity || !is_known(pkeys, port) || !capacity_of(pkeys, port))
		return false;
	*cached = (struct cached_pkeys){ pkeys->tables[port].keys, MIN(pkeys->tables[port].length,
								       capacity_of(pkeys, port)) };
	return true;
}

bool pkeys_cached_block(const struct pkeys *pkeys, uint32_t port, uint32_t block, uint16_t *keys)
{
	if (port >= pkeys->capacity || !is_known(pkeys, port) ||
	    block * block_size(pkeys) >= capacity_of(pkeys, port))
		return false;
	for (uint32_t i = 0; i < block_size(pkeys); i++)
		keys[i] = key_at(&pkeys->tables[port], block * block_size(pkeys) + i);
	return true;
}

/* Failures */

static bool is_filtered(const struct pkeys *pkeys, uint32_t port)
{
	const struct survey *survey = pkeys->survey;
	uint32_t peer = survey->fabric->ports[port].peer;

	return fabric_is_switch_port(survey->fabric, peer) && capacity_of(pkeys, peer) &&
	       survey->ports[peer].writes.keyed && survey->ports[peer].writes.checked;
}

void pkeys_contain(struct pkeys *pkeys)
{
	struct survey *survey = pkeys->survey;

	for (uint32_t port = 0; survey->enforcing && port < survey->fabric->port_count; port++) {
		const struct port *end = &survey->fabric->ports[port];
		uint16_t keys[MAX_KEYS];
		bool has_more = false;

		if (!fabric_guid_of(survey->fabric, port) || !end->number ||
		    end->state != PORT_ACTIVE || !is_due(pkeys, port) ||
		    !pkeys->tables[port].reported || port == survey->fabric->own_port ||
		    is_filtered(pkeys, port))
			continue;
		keys_in_force(pkeys, port, keys, &has_more);
		if (has_more &&
		    !survey->ports[fabric_end_port_of(survey->fabric, end->peer)].health.mute)
			ports_restart_link(survey, end->peer);
	}
}

static void raise_problem(struct pkeys *pkeys, uint32_t port, bool unwritten)
{
	const struct fabric *fabric = pkeys->survey->fabric;

	pkeys->tables[port].reported = true;
	if (unwritten)
		problems_raise(pkeys->survey->problems, "keys-not-written", port,
			       "the P_Keys of %s could not be written%s",
			       port_label(fabric, port).text,
			       fabric->ports[port].state == PORT_ACTIVE
				       ? ""
				       : ", so its link stays out of service");
	else
		problems_raise(
			pkeys->survey->problems, "keys-not-written", port,
			"%s holds only %u P_Keys, so %s is left out of some of its partitions",
			port_label(fabric, port).text, capacity_of(pkeys, port),
			port_label(fabric, owner_of(fabric, port)).text);
}

uint32_t pkeys_unfinished(struct pkeys *pkeys)
{
	const struct survey *survey = pkeys->survey;
	uint32_t count = 0;

	cover(pkeys);
	for (uint32_t port = 0; port < survey->fabric->port_count; port++) {
		struct key_table *table = &pkeys->tables[port];
		bool due = is_due(pkeys, port);
		bool mute =
			due && survey->ports[fabric_end_port_of(survey->fabric, port)].health.mute;

		count += due && !(mute && table->reported);
		if (due ? mute || survey_keeps_failing(survey, port, FAILED_KEYS)
			: table->overfull && survey->ports[port].writes.keyed &&
				    capacity_of(pkeys, port) &&
				    owner_of(survey->fabric, port) != NO_INDEX) {
			raise_problem(pkeys, port, due);
		} else if (table->reported && !due) {
			problems_clear(survey->problems, "keys-not-written", port);
			table->reported = false;
		}
	}
	return count;
}
