#include "sweep/discover/sm_port.h"

#include <inttypes.h>

#include "fabric/names.h"
#include "sweep/discover/attributes.h"
#include "sweep/discover/discover.h"
#include "sweep/discover/identify.h"

#define POLL_INTERVAL_US MILLISECONDS(500)

static void ask(struct sm_port *local, const struct smp_handler *handler, uint16_t attribute,
		struct smp_modifier modifier)
{
	const struct fabric *fabric = local->survey->fabric;
	struct smp_request request = { handler, local, .attribute = attribute };

	if (local->identified)
		request = survey_smp(local->survey, handler, local, fabric->own_port, attribute,
				     modifier);
	request.route = ROUTE_LOCAL;
	window_submit(local->survey->window, &request);
}

static void end_poll(struct sm_port *local, uint64_t pause_us)
{
	local->polling = false;
	local->next_poll_us = survey_now(local->survey) + pause_us;
}

static void report_default_pkey(struct sm_port *local, bool is_missing)
{
	struct survey *survey = local->survey;

	local->lacks_default_pkey = is_missing;
	if (is_missing)
		problems_raise(survey->problems, "own-pkey", 0,
			       "%s lacks P_Key 0xffff, so hosts may not reach the SA",
			       port_label(survey->fabric, survey->fabric->own_port).text);
	else
		problems_clear(survey->problems, "own-pkey", 0);
}

static void on_pkeys(const struct smp_request *request, const struct smp_result *result)
{
	struct sm_port *local = request->owner;
	struct survey *survey = local->survey;
	uint32_t size = local->survey->codec->pkeys_per_block,
		 first = request->modifier.block * size;

	if (survey->enforcing) /* Then we write the table ourselves. */
		report_default_pkey(local, false);
	if (!result->data || !local->identified || survey->enforcing)
		return;
	for (uint32_t i = 0; i < size && first + i < local->pkey_capacity; i++) {
		if (result->data->pkeys[i] == FULL_DEFAULT_PKEY) {
			report_default_pkey(local, false);
			return;
		}
	}
	if (first + size < local->pkey_capacity)
		ask(local, request->handler, UMAD_SM_ATTR_PKEY_TABLE,
		    MODIFIER(.block = request->modifier.block + 1));
	else
		report_default_pkey(local, true);
}

/* The master may move our default key at any time, and tells nobody. */
static void on_default_key(const struct smp_request *request, const struct smp_result *result)
{
	struct sm_port *local = request->owner;
	uint32_t size = local->survey->codec->pkeys_per_block,
		 first = request->modifier.block * size;

	if (!result->data || !local->identified)
		return;
	for (uint32_t i = 0; i < size; i++) {
		uint16_t key = result->data->pkeys[i];

		if ((key & PKEY_DEFAULT) == PKEY_DEFAULT) {
			local->default_key_index = first + i;
			return;
		}
	}
	if (first + size < local->pkey_capacity)
		ask(local, request->handler, UMAD_SM_ATTR_PKEY_TABLE,
		    MODIFIER(.block = request->modifier.block + 1));
}

static void on_guids(const struct smp_request *request, const struct smp_result *result)
{
	struct sm_port *local = request->owner;
	const struct fabric *fabric = local->survey->fabric;

	if (!result->data || !local->identified || !result->data->guids[0] ||
	    result->data->guids[0] == fabric_guid_of(fabric, fabric->own_port))
		return;
	log_debug("our port's GUID is now 0x%016" PRIx64, result->data->guids[0]);
	fabric_set_port_guid(local->survey->fabric, fabric->own_port, result->data->guids[0]);
	survey_request(local->survey, REASON_ROUTE);
}

static bool differs_from_model(const struct survey *survey, const struct port_info *info)
{
	struct port_info known = survey_port_info(survey, survey->fabric->own_port);

	return info->state != known.state || info->lid != known.lid || info->sm_lid != known.sm_lid;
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
	static const struct smp_handler default_key = { .done = on_default_key,
							.queue = QUEUE_BACKGROUND };
	struct sm_port *local = request->owner;
	struct survey *survey = local->survey;

	end_poll(local, POLL_INTERVAL_US);
	if (!result->data || !local->identified)
		return;

	const struct port_info *info = &result->data->port_info;
	enum port_state state = info->state;

	local->master_lid = state == PORT_ACTIVE || fabric_is_base_port0(survey->fabric,
									 survey->fabric->own_port)
				    ? info->sm_lid
				    : 0;
	local->lid = info->lid;
	local->master_sl = info->sm_sl;
	if (local->master_lid && !survey->is_master)
		ask(local, &default_key, UMAD_SM_ATTR_PKEY_TABLE, MODIFIER(.block = 0));
	if (state != local->state) {
		local->state = state;
		ask(local, &guids, UMAD_SM_ATTR_GUID_INFO, MODIFIER(.block = 0));
		ask(local, &pkeys, UMAD_SM_ATTR_PKEY_TABLE, MODIFIER(.block = 0));
	} else if (local->lacks_default_pkey) {
		ask(local, &pkeys, UMAD_SM_ATTR_PKEY_TABLE, MODIFIER(.block = 0));
	}
	if (!differs_from_model(survey, info))
		return;
	/* A new master tells every port, so this finds one whose arrival we missed. */
	if (names_another_master(survey, info)) {
		survey_request(survey, REASON_DISTRUST);
		survey_request(survey, REASON_OVERTAKEN);
		survey_request(survey, REASON_MANAGERS);
	}
	if (!survey->is_master && names_a_new_master(survey, info))
		survey_request(survey, REASON_OVERTAKEN);
	discover_revive(survey, survey->fabric->own_port);
	survey_mark_link(survey, survey->fabric->own_port);
	survey_request(survey, REASON_COMPARE);
}

static void on_node_info(const struct smp_request *request, const struct smp_result *result)
{
	struct sm_port *local = request->owner;

	local->identified = local->open && result->data &&
			    identify_own_port(local->survey, &result->data->node_info);
	end_poll(local, local->identified ? 0 : POLL_INTERVAL_US);
	if (!local->identified)
		return;
	local->pkey_capacity = result->data->node_info.partition_capacity;
	survey_request(local->survey, REASON_COMPARE);
}

void sm_port_set_open(struct sm_port *local, bool open)
{
	*local = (struct sm_port){ local->survey, .open = open, .polling = local->polling,
				   .lacks_default_pkey = local->lacks_default_pkey };
}

uint64_t sm_port_run(struct sm_port *local)
{
	static const struct smp_handler node_info = { .done = on_node_info,
						      .queue = QUEUE_BACKGROUND };
	static const struct smp_handler port_info = { .done = on_port_info,
						      .queue = QUEUE_BACKGROUND };
	struct survey *survey = local->survey;

	if (!local->open || local->polling)
		return NO_DEADLINE;
	if (survey_now(survey) < local->next_poll_us)
		return local->next_poll_us;
	local->polling = true;
	if (local->identified)
		ask(local, &port_info, UMAD_SM_ATTR_PORT_INFO,
		    port_info_modifier(survey, survey->fabric->own_port));
	else
		ask(local, &node_info, UMAD_SM_ATTR_NODE_INFO, ZERO_MODIFIER);
	return NO_DEADLINE;
}

bool sm_port_has_link(const struct sm_port *local)
{
	const struct survey *survey = local->survey;
	uint32_t own_port = survey->fabric->own_port;

	return local->identified && survey->ports[own_port].known &&
	       fabric_is_live_end_port(survey->fabric, own_port);
}

void sm_port_poll_now(struct sm_port *local)
{
	local->next_poll_us = 0;
}

bool sm_port_poll_is_due(const struct sm_port *local)
{
	return local->open && local->identified && !local->next_poll_us;
}
