#include "sweep/discover/sm_port.h"

#include <inttypes.h>

#include "fabric/names.h"
#include "sweep/discover/attributes.h"
#include "sweep/discover/discover.h"
#include "sweep/discover/identify.h"
#include "util/alloc.h"

#define POLL_INTERVAL_US MILLISECONDS(500)

static void ask(struct sm_port *local, const struct smp_handler *handler, uint16_t attribute,
		uint32_t modifier)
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

static void on_pkeys(const struct smp_request *request, const struct smp_result *result)
{
	struct sm_port *local = request->owner;
	struct survey *survey = local->survey;
	uint32_t first = request->modifier * PKEY_BLOCK_SIZE;

	if (survey->enforcing) /* Then we write the table ourselves. */
		problems_clear(survey->problems, "own-pkey", 0);
	if (!result->data || !local->identified || survey->enforcing)
		return;
	for (uint32_t i = 0; i < PKEY_BLOCK_SIZE && first + i < local->pkey_capacity; i++) {
		if (get16(result->data + 2 * i) == FULL_DEFAULT_PKEY) {
			problems_clear(survey->problems, "own-pkey", 0);
			return;
		}
	}
	if (first + PKEY_BLOCK_SIZE < local->pkey_capacity)
		ask(local, request->handler, UMAD_SM_ATTR_PKEY_TABLE, request->modifier + 1);
	else
		problems_raise(survey->problems, "own-pkey", 0,
			       "%s lacks P_Key 0xffff, so hosts may not reach the SA",
			       port_label(survey->fabric, survey->fabric->own_port).text);
}

/* The master may move our default key at any time, and tells nobody. */
static void on_default_key(const struct smp_request *request, const struct smp_result *result)
{
	struct sm_port *local = request->owner;
	uint32_t first = request->modifier * PKEY_BLOCK_SIZE;

	if (!result->data || !local->identified)
		return;
	for (uint32_t i = 0; i < PKEY_BLOCK_SIZE; i++) {
		uint16_t key = get16(result->data + 2 * i);

		if ((key & PKEY_DEFAULT) == PKEY_DEFAULT) {
			local->default_key_index = first + i;
			return;
		}
	}
	if (first + PKEY_BLOCK_SIZE < local->pkey_capacity)
		ask(local, request->handler, UMAD_SM_ATTR_PKEY_TABLE, request->modifier + 1);
}

static void on_guids(const struct smp_request *request, const struct smp_result *result)
{
	struct sm_port *local = request->owner;
	const struct fabric *fabric = local->survey->fabric;

	if (!result->data || !local->identified || !get64(result->data) ||
	    get64(result->data) == fabric_guid_of(fabric, fabric->own_port))
		return;
	log_debug("our port's GUID is now 0x%016" PRIx64, get64(result->data));
	fabric_set_port_guid(local->survey->fabric, fabric->own_port, get64(result->data));
	survey_request(local->survey, REASON_ROUTE);
}

static bool differs_from_model(const struct survey *survey, const uint8_t *info)
{
	static const enum MAD_FIELDS fields[] = { IB_PORT_STATE_F, IB_PORT_LID_F, IB_PORT_SMLID_F };
	const uint8_t *known = survey->ports[survey->fabric->own_port].info;

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (field_get(info, fields[i]) != field_get(known, fields[i]))
			return true;
	return false;
}

static bool names_another_master(const struct survey *survey, const uint8_t *info)
{
	uint32_t own_port = survey->fabric->own_port, master = field_get(info, IB_PORT_SMLID_F);

	return survey->is_master && survey->ports[own_port].writes.settled && master &&
	       master != fabric_lid_of(survey->fabric, own_port);
}

static bool names_a_new_master(const struct survey *survey, const uint8_t *info)
{
	const struct survey_port *own = &survey->ports[survey->fabric->own_port];

	return own->known &&
	       field_get(info, IB_PORT_SMLID_F) != field_get(own->info, IB_PORT_SMLID_F);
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

	enum port_state state = field_get(result->data, IB_PORT_STATE_F);

	local->master_lid = state == PORT_ACTIVE || fabric_is_base_port0(survey->fabric,
									 survey->fabric->own_port)
				    ? field_get(result->data, IB_PORT_SMLID_F)
				    : 0;
	local->lid = field_get(result->data, IB_PORT_LID_F);
	local->master_sl = field_get(result->data, IB_PORT_SMSL_F);
	if (local->master_lid && !survey->is_master)
		ask(local, &default_key, UMAD_SM_ATTR_PKEY_TABLE, 0);
	if (state != local->state) {
		local->state = state;
		ask(local, &guids, UMAD_SM_ATTR_GUID_INFO, 0);
		ask(local, &pkeys, UMAD_SM_ATTR_PKEY_TABLE, 0);
	} else if (problems_count_of(survey->problems, "own-pkey")) {
		ask(local, &pkeys, UMAD_SM_ATTR_PKEY_TABLE, 0);
	}
	if (!differs_from_model(survey, result->data))
		return;
	/* A new master tells every port, so this finds one whose arrival we missed. */
	if (names_another_master(survey, result->data)) {
		survey_request(survey, REASON_DISTRUST);
		survey_request(survey, REASON_OVERTAKEN);
		survey_request(survey, REASON_MANAGERS);
	}
	if (!survey->is_master && names_a_new_master(survey, result->data))
		survey_request(survey, REASON_OVERTAKEN);
	discover_revive(survey, survey->fabric->own_port);
	survey_mark_link(survey, survey->fabric->own_port);
	survey_request(survey, REASON_COMPARE);
}

static void on_node_info(const struct smp_request *request, const struct smp_result *result)
{
	struct sm_port *local = request->owner;

	local->identified =
		local->open && result->data && identify_own_port(local->survey, result->data);
	end_poll(local, local->identified ? 0 : POLL_INTERVAL_US);
	if (!local->identified)
		return;
	local->pkey_capacity = field_get(result->data, IB_NODE_PARTITION_CAP_F);
	survey_request(local->survey, REASON_COMPARE);
}

void sm_port_set_open(struct sm_port *local, bool open)
{
	*local = (struct sm_port){ local->survey, .open = open, .polling = local->polling };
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
		ask(local, &node_info, UMAD_SM_ATTR_NODE_INFO, 0);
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
