#include "sweep/election.h"

#include <stdlib.h>

#include "fabric/names.h"
#include "mad/capabilities.h"
#include "util/alloc.h"

#define POLL_INTERVAL_US SECONDS(1)
enum { MAX_MISSED_POLLS = 5 };

bool manager_outranks(const struct manager_info *a, const struct manager_info *b)
{
	return a->priority != b->priority ? a->priority > b->priority : a->guid < b->guid;
}

int election_leader(const struct manager_info *self, const struct manager_info *rivals,
		    size_t count)
{
	int leader = -1;

	for (size_t i = 0; i < count; i++) {
		const struct manager_info *rival = &rivals[i];
		bool is_master = rival->state == SM_MASTER;

		/* Only a master displaces a master. */
		if (rival->state == SM_NOT_ACTIVE ||
		    (!is_master && (self->state == SM_MASTER || !manager_outranks(rival, self))))
			continue;
		if (leader < 0 || (is_master == (rivals[leader].state == SM_MASTER)
					   ? manager_outranks(rival, &rivals[leader])
					   : is_master))
			leader = (int)i;
	}
	return leader;
}

void election_release(struct election *election)
{
	free(election->rivals);
}

static struct manager_info own_info(const struct election *election)
{
	const struct fabric *fabric = election->survey->fabric;

	return (struct manager_info){
		.guid = fabric->own_port == NO_INDEX ? 0 : fabric->ports[fabric->own_port].guid,
		.port = fabric->own_port,
		.priority = election->survey->config->priority,
		.state = election->state,
		.activity = election->activity,
	};
}

static void encode(struct election *election, enum sm_state state, uint8_t *data)
{
	struct manager_info self = own_info(election);

	memset(data, 0, SMP_DATA_SIZE);
	field_set64(data, IB_SMINFO_GUID_F, self.guid);
	field_set64(data, IB_SMINFO_KEY_F, election->survey->config->sm_key);
	/* Peers may take a count that stands still for a manager that hangs. */
	field_set(data, IB_SMINFO_ACT_F, ++election->activity);
	field_set(data, IB_SMINFO_PRIO_F, self.priority);
	field_set(data, IB_SMINFO_STATE_F, state);
}

static struct manager_info decode(const uint8_t *data, uint32_t port)
{
	unsigned state = field_get(data, IB_SMINFO_STATE_F);

	return (struct manager_info){
		.guid = field_get64(data, IB_SMINFO_GUID_F),
		.port = port,
		.activity = field_get(data, IB_SMINFO_ACT_F),
		.priority = field_get(data, IB_SMINFO_PRIO_F),
		.state = state <= SM_MASTER ? state : SM_NOT_ACTIVE,
	};
}

/* Anybody can claim to be master, and would stop us writing if that were all it took. */
static bool is_recognised(const struct election *election, uint32_t port, const uint8_t *info)
{
	const struct survey *survey = election->survey;
	const char *fault = NULL;

	if (!config_allows_manager(survey->config, survey->fabric->ports[port].guid))
		fault = "is not in allowed_managers";
	else if (field_get64(info, IB_SMINFO_KEY_F) != survey->config->sm_key)
		fault = "has another SM_Key";
	if (fault)
		problems_raise(survey->problems, "unknown-manager", port,
			       "the subnet manager on %s %s, and is ignored",
			       port_label(survey->fabric, port).text, fault);
	else
		problems_clear(survey->problems, "unknown-manager", port);
	return !fault;
}

/* Asking */

static void on_canvassed(const struct smp_request *request, const struct smp_result *result)
{
	struct election *election = request->owner;

	if (!result->data || !is_recognised(election, request->subject, result->data))
		return;
	GROW(election->rivals, election->rival_capacity, election->rival_count + 1);
	election->rivals[election->rival_count++] = decode(result->data, request->subject);
}

void election_canvass(struct election *election)
{
	static const struct smp_handler handler = { .done = on_canvassed };
	struct survey *survey = election->survey;
	const struct fabric *fabric = survey->fabric;

	election->rival_count = 0;
	survey->managers_changed = false;
	for (uint32_t port = 0; port < fabric->port_count; port++) {
		if (fabric->ports[port].capabilities & CAP_IS_SM && port != fabric->own_port &&
		    fabric_is_live_end_port(fabric, port))
			survey_send(survey, &handler, election, port, UMAD_SM_ATTR_SM_INFO, 0);
		else if (fabric->ports[port].guid)
			problems_clear(survey->problems, "unknown-manager", port);
	}
}

static void fill_handover(const struct smp_request *request, uint8_t *data)
{
	encode(request->owner, SM_MASTER, data);
}

static void fill_acknowledge(const struct smp_request *request, uint8_t *data)
{
	encode(request->owner, SM_STANDBY, data);
}

static void ignore_reply(const struct smp_request *request, const struct smp_result *result)
{
}

bool election_won(struct election *election)
{
	static const struct smp_handler handover = { fill_handover, ignore_reply,
						     .background = true };
	struct manager_info self = own_info(election);

	if (election->handed_over)
		self.state = SM_MASTER;

	int leader = election_leader(&self, election->rivals, election->rival_count);

	election->handed_over = election->leader_lost = false;
	if (leader < 0)
		return true;
	election->leader = election->rivals[leader];
	election->missed_polls = 0;
	election->next_poll_us = survey_now(election->survey) + POLL_INTERVAL_US;
	/* Of two masters, OpenSM waits to be handed the subnet if it is the better. */
	if (election->state == SM_MASTER && manager_outranks(&election->leader, &self))
		survey_send(election->survey, &handover, election, election->leader.port,
			    UMAD_SM_ATTR_SM_INFO, SMINFO_HANDOVER);
	return false;
}

static void on_polled(const struct smp_request *request, const struct smp_result *result)
{
	struct election *election = request->owner;
	bool was_master = election->leader.state == SM_MASTER;

	election->polling = false;
	election->next_poll_us = survey_now(election->survey) + POLL_INTERVAL_US;
	if (request->subject != election->leader.port)
		return;

	enum sm_state state = result->data ? decode(result->data, 0).state : SM_NOT_ACTIVE;

	if (state == SM_MASTER) {
		election->leader.state = SM_MASTER;
		election->missed_polls = 0;
	} else if (result->outcome == SMP_REJECTED || (result->data && was_master) ||
		   ++election->missed_polls >= MAX_MISSED_POLLS) {
		election->leader_lost = true;
	}
}

uint64_t election_poll(struct election *election)
{
	static const struct smp_handler handler = { .done = on_polled, .background = true };

	if (election->polling)
		return NO_DEADLINE;
	if (survey_now(election->survey) < election->next_poll_us)
		return election->next_poll_us;
	election->polling = true;
	survey_send(election->survey, &handler, election, election->leader.port,
		    UMAD_SM_ATTR_SM_INFO, 0);
	return NO_DEADLINE;
}

/* Answering */

/* Any host can send a Set, so it only makes us look: a master that is still there stays one. */
static uint16_t take_set(struct election *election, uint32_t modifier, const uint8_t *data)
{
	static const struct smp_handler acknowledge = { fill_acknowledge, ignore_reply,
							.background = true };
	struct survey *survey = election->survey;
	struct manager_info sender = decode(data, NO_INDEX);
	uint32_t port = fabric_port_by_guid(survey->fabric, sender.guid);

	if (field_get64(data, IB_SMINFO_KEY_F) != survey->config->sm_key ||
	    !config_allows_manager(survey->config, sender.guid))
		return UMAD_STATUS_INVALID_ATTR_VALUE;
	if (modifier == SMINFO_ACKNOWLEDGE && sender.state == SM_STANDBY)
		return 0;
	if (modifier != SMINFO_HANDOVER || sender.state != SM_MASTER)
		return UMAD_STATUS_INVALID_ATTR_VALUE;
	election->handed_over = true;
	if (port != NO_INDEX && port != survey->fabric->own_port)
		survey_send(survey, &acknowledge, election, port, UMAD_SM_ATTR_SM_INFO,
			    SMINFO_ACKNOWLEDGE);
	return 0;
}

bool election_recall(struct election *election, uint32_t port, uint8_t *data)
{
	struct manager_info info = own_info(election);

	for (size_t i = 0; info.port != port && i < election->rival_count; i++)
		info = election->rivals[i];
	if (info.port != port)
		return false;
	memset(data, 0, SMP_DATA_SIZE);
	field_set64(data, IB_SMINFO_GUID_F, info.guid);
	field_set(data, IB_SMINFO_ACT_F, info.activity);
	field_set(data, IB_SMINFO_PRIO_F, info.priority);
	field_set(data, IB_SMINFO_STATE_F, info.state);
	return true;
}

void election_answer(struct election *election, const struct mad_packet *packet)
{
	struct sm_io *io = election->survey->io;
	uint8_t mad[MAD_SIZE];
	uint16_t status = 0;

	memcpy(mad, packet->bytes, MAD_SIZE);
	if (mad[MAD_METHOD] == UMAD_METHOD_SET)
		status = take_set(election, get32(mad + MAD_MODIFIER), mad + SMP_DATA);
	smp_turn_around(mad, status);
	encode(election, election->state, mad + SMP_DATA);
	io->send(io, &(struct mad_packet){ packet->address, mad, .length = MAD_SIZE });
}
