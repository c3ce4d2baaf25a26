#include "sweep/discover/sm_port.h"

#include <inttypes.h>

#include "fabric/names.h"
#include "sweep/discover/attributes.h"
#include "sweep/discover/discover.h"
#include "sweep/discover/identify.h"

#define POLL_INTERVAL_US MILLISECONDS(500)

enum { PARTITIONS_NAMED = 8 };

static void ask(struct sm_port *sm_port, const struct smp_handler *handler, uint16_t attribute,
		struct smp_modifier modifier)
{
	const struct fabric *fabric = sm_port->survey->fabric;
	struct smp_request request = { handler, sm_port, .attribute = attribute };

	if (sm_port->identified)
		request = survey_smp(sm_port->survey, handler, sm_port, fabric->own_port, attribute,
				     modifier);
	request.route = ROUTE_LOCAL;
	window_submit(sm_port->survey->window, &request);
}

static void end_poll(struct sm_port *sm_port, uint64_t pause_us)
{
	sm_port->polling = false;
	sm_port->next_poll_us = survey_now(sm_port->survey) + pause_us;
}

static void report_default_pkey(struct sm_port *sm_port, bool is_missing)
{
	struct survey *survey = sm_port->survey;

	sm_port->lacks_default_pkey = is_missing;
	if (is_missing)
		problems_raise(survey->problems, "own-pkey", 0,
			       "%s lacks P_Key 0xffff, so hosts may not reach the SA",
			       port_label(survey->fabric, survey->fabric->own_port).text);
	else
		problems_clear(survey->problems, "own-pkey", 0);
}

static void on_pkeys(const struct smp_request *request, const struct smp_result *result)
{
	struct sm_port *sm_port = request->owner;
	struct survey *survey = sm_port->survey;
	uint32_t size = sm_port->survey->codec->pkeys_per_block,
		 first = request->modifier.block * size;

	if (survey->enforcing) /* With partitions, we write the table ourselves. */
		report_default_pkey(sm_port, false);
	if (!result->data || !sm_port->identified || survey->enforcing)
		return;
	for (uint32_t i = 0; i < size && first + i < sm_port->pkey_capacity; i++) {
		if (result->data->pkeys[i] == FULL_DEFAULT_PKEY) {
			report_default_pkey(sm_port, false);
			return;
		}
	}
	if (first + size < sm_port->pkey_capacity)
		ask(sm_port, request->handler, UMAD_SM_ATTR_PKEY_TABLE,
		    MODIFIER(.block = request->modifier.block + 1));
	else
		report_default_pkey(sm_port, true);
}

/* Names the policy's partitions whose P_Keys are not among those read so far. */
static void list_missing_partitions(const struct sm_port *sm_port, struct error *list)
{
	const struct policy *policy = sm_port->survey->policy;
	size_t count = 0;

	*list->text = '\0';
	for (size_t i = 0; policy->is_defined && i < policy->count; i++) {
		const struct partition *partition = &policy->partitions[i];
		bool is_default = partition->pkey == PKEY_DEFAULT;

		if (bitset_has(sm_port->held_keys, partition->pkey | PKEY_FULL) ||
		    (!is_default && bitset_has(sm_port->held_keys, partition->pkey)))
			continue;
		if (count++ < PARTITIONS_NAMED)
			error_format(list, "%s%s%s (0x%04x)%s", list->text, count > 1 ? ", " : "",
				     partition->name, partition->pkey,
				     is_default ? " as a full member" : "");
	}
	if (count > PARTITIONS_NAMED)
		error_format(list, "%s and %zu more", list->text, count - PARTITIONS_NAMED);
}

/*
 * Finds the index of the default P_Key in our port's table, and the partitions that the port is not
 * in. A standby does so at every poll, since the master may change the table without notice.
 */
static void on_standby_keys(const struct smp_request *request, const struct smp_result *result)
{
	struct sm_port *sm_port = request->owner;
	uint64_t *held = sm_port->held_keys;
	uint32_t size = sm_port->survey->codec->pkeys_per_block,
		 first = request->modifier.block * size;

	if (!result->data || !sm_port->identified)
		return;
	if (!first)
		memset(held, 0, sizeof(sm_port->held_keys));

	bool has_default = bitset_has(held, PKEY_DEFAULT) || bitset_has(held, FULL_DEFAULT_PKEY);

	for (uint32_t i = 0; i < size; i++) {
		uint16_t key = result->data->pkeys[i];

		bitset_add(held, key);
		if (!has_default && (key & PKEY_DEFAULT) == PKEY_DEFAULT) {
			sm_port->default_key_index = first + i;
			has_default = true;
		}
	}

	struct error missing;

	list_missing_partitions(sm_port, &missing);
	if (first + size < sm_port->pkey_capacity && (!has_default || *missing.text)) {
		ask(sm_port, request->handler, UMAD_SM_ATTR_PKEY_TABLE,
		    MODIFIER(.block = request->modifier.block + 1));
		return;
	}
	sm_port->missing_partitions = missing;
	sm_port->has_read_keys = true;
}

static void on_guids(const struct smp_request *request, const struct smp_result *result)
{
	struct sm_port *sm_port = request->owner;
	const struct fabric *fabric = sm_port->survey->fabric;

	if (!result->data || !sm_port->identified || !result->data->guids[0] ||
	    result->data->guids[0] == fabric_guid_of(fabric, fabric->own_port))
		return;
	log_debug("our port's GUID is now 0x%016" PRIx64, result->data->guids[0]);
	fabric_set_port_guid(sm_port->survey->fabric, fabric->own_port, result->data->guids[0]);
	survey_request(sm_port->survey, REASON_ROUTE);
}

static bool differs_from_model(const struct survey *survey, const struct port_info *info)
{
	struct port_info known = survey_port_info(survey, survey->fabric->own_port);

	return info->state != known.state || info->lid != known.lid ||
	       info->sm_lid != known.sm_lid || info->capabilities != known.capabilities;
}

static bool names_another_master(const struct survey *survey, const struct port_info *info)
{
	uint32_t own_port = survey->fabric->own_port, master = info->sm_lid;

	return survey->is_master && survey->ports[own_port].writes.settled && master &&
	       master != fabric_lid_of(survey->fabric, own_port);
}

static bool names_a_new_master(const struct survey *survey, const struct port_info *info)
{
	uint32_t own_port = survey->fabric->own_port;

	return survey->ports[own_port].known &&
	       info->sm_lid != survey_port_info(survey, own_port).sm_lid;
}

static void on_port_info(const struct smp_request *request, const struct smp_result *result)
{
	static const struct smp_handler guids = { .done = on_guids, .queue = QUEUE_BACKGROUND };
	static const struct smp_handler pkeys = { .done = on_pkeys, .queue = QUEUE_BACKGROUND };
	static const struct smp_handler standby_keys = { .done = on_standby_keys,
							 .queue = QUEUE_BACKGROUND };
	struct sm_port *sm_port = request->owner;
	struct survey *survey = sm_port->survey;

	end_poll(sm_port, POLL_INTERVAL_US);
	if (!result->data || !sm_port->identified)
		return;

	const struct port_info *info = &result->data->port_info;
	enum port_state state = info->state;

	sm_port->master_lid = state == PORT_ACTIVE || fabric_is_base_port0(survey->fabric,
									   survey->fabric->own_port)
				      ? info->sm_lid
				      : 0;
	sm_port->lid = info->lid;
	sm_port->master_sl = info->sm_sl;
	if (sm_port->master_lid && !survey->is_master)
		ask(sm_port, &standby_keys, UMAD_SM_ATTR_PKEY_TABLE, MODIFIER(.block = 0));
	if (state != sm_port->state) {
		sm_port->state = state;
		ask(sm_port, &guids, UMAD_SM_ATTR_GUID_INFO, MODIFIER(.block = 0));
		ask(sm_port, &pkeys, UMAD_SM_ATTR_PKEY_TABLE, MODIFIER(.block = 0));
	} else if (sm_port->lacks_default_pkey) {
		ask(sm_port, &pkeys, UMAD_SM_ATTR_PKEY_TABLE, MODIFIER(.block = 0));
	}
	if (!differs_from_model(survey, info))
		return;
	/*
	 * A new master writes MasterSMLID to every port, so this finds a master whose arrival we
	 * missed.
	 */
	if (names_another_master(survey, info)) {
		survey_request(survey, REASON_DISTRUST);
		survey_request(survey, REASON_OTHER_MASTER);
		survey_request(survey, REASON_MANAGERS);
	}
	if (!survey->is_master && names_a_new_master(survey, info))
		survey_request(survey, REASON_OTHER_MASTER);
	discover_revive(survey, survey->fabric->own_port);
	survey_mark_link(survey, survey->fabric->own_port);
	survey_request(survey, REASON_COMPARE);
}

static void on_node_info(const struct smp_request *request, const struct smp_result *result)
{
	struct sm_port *sm_port = request->owner;

	sm_port->identified = sm_port->open && result->data &&
			      identify_own_port(sm_port->survey, &result->data->node_info);
	end_poll(sm_port, sm_port->identified ? 0 : POLL_INTERVAL_US);
	if (!sm_port->identified)
		return;
	sm_port->pkey_capacity = result->data->node_info.partition_capacity;
	survey_request(sm_port->survey, REASON_COMPARE);
}

void sm_port_set_open(struct sm_port *sm_port, bool open)
{
	*sm_port = (struct sm_port){ sm_port->survey, .open = open, .polling = sm_port->polling,
				     .lacks_default_pkey = sm_port->lacks_default_pkey };
}

uint64_t sm_port_run(struct sm_port *sm_port)
{
	static const struct smp_handler node_info = { .done = on_node_info,
						      .queue = QUEUE_BACKGROUND };
	static const struct smp_handler port_info = { .done = on_port_info,
						      .queue = QUEUE_BACKGROUND };
	struct survey *survey = sm_port->survey;

	if (!sm_port->open || sm_port->polling)
		return NO_DEADLINE;
	if (survey_now(survey) < sm_port->next_poll_us)
		return sm_port->next_poll_us;
	sm_port->polling = true;
	if (sm_port->identified)
		ask(sm_port, &port_info, UMAD_SM_ATTR_PORT_INFO,
		    port_info_modifier(survey, survey->fabric->own_port));
	else
		ask(sm_port, &node_info, UMAD_SM_ATTR_NODE_INFO, ZERO_MODIFIER);
	return NO_DEADLINE;
}

bool sm_port_has_link(const struct sm_port *sm_port)
{
	const struct survey *survey = sm_port->survey;
	uint32_t own_port = survey->fabric->own_port;

	return sm_port->identified && survey->ports[own_port].known &&
	       fabric_is_live_end_port(survey->fabric, own_port);
}

const char *sm_port_awaited(const struct sm_port *sm_port)
{
	const struct survey *survey = sm_port->survey;

	if (sm_port->identified &&
	    survey->fabric->ports[survey->fabric->own_port].state > PORT_DOWN &&
	    survey->ports[survey->fabric->own_port].health.unidentified)
		return "our port has a link, but the node at its other end does not answer";
	return "waiting for a link on our port";
}

void sm_port_poll_now(struct sm_port *sm_port)
{
	sm_port->next_poll_us = 0;
}

bool sm_port_poll_is_due(const struct sm_port *sm_port)
{
	return sm_port->open && sm_port->identified && !sm_port->next_poll_us;
}
