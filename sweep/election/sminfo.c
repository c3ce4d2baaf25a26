#include "sweep/election/sminfo.h"

#include "fabric/names.h"

#define REFUSAL_PAUSE_US SECONDS(30)
/* A new standby copies our tables and partitions before it is offered the subnet. */
#define STANDBY_SYNC_US SECONDS(3)
#define REMINDER_INTERVAL_US SECONDS(5)

size_t election_rivals(const struct election *election, struct manager_info rivals[MAX_MANAGERS])
{
	/* A master allows no extra time: a rival master that falls silent no longer counts. */
	uint64_t patience_s =
		election->survey->is_master ? 0 : election->survey->config->master_timeout_s;

	return remote_sms_alive(&election->others, SECONDS(patience_s), rivals);
}

uint8_t election_priority(const struct election *election)
{
	return election->yielding ? 0 : election->survey->config->priority;
}

static struct manager_info own_info(const struct election *election)
{
	const struct fabric *fabric = election->survey->fabric;

	return (struct manager_info){
		.guid = fabric->own_port == NO_INDEX ? 0 : fabric_guid_of(fabric, fabric->own_port),
		.port = fabric->own_port,
		.activity = election->activity,
		.priority = election_priority(election),
		.state = election->role == ROLE_TAKING_OVER ? SM_MASTER
							    : sm_state_of(election->role),
	};
}

/*
 * OpenSM hands over to any SM that outranks it, even one that is discovering, and steps down
 * without waiting for an answer (osm_state_mgr.c). So an SM that yields shows NotActive if even its
 * priority 0 outranks the master, or if it cannot tell yet.
 */
static struct manager_info advertised_info(const struct election *election)
{
	struct manager_info self = own_info(election), rivals[MAX_MANAGERS];

	if (election->role == ROLE_LOCKED_OUT)
		self.state = SM_NOT_ACTIVE;
	if (!election->yielding || self.state == SM_MASTER)
		return self;
	if (self.state == SM_DISCOVERING && !election->others.count)
		self.state = SM_NOT_ACTIVE;

	size_t count = election_rivals(election, rivals);

	for (size_t i = 0; i < count; i++)
		if (rivals[i].state == SM_MASTER && manager_outranks(&self, &rivals[i]))
			self.state = SM_NOT_ACTIVE;
	return self;
}

/* How long a condition has held. `*since_us` remembers when it began, between calls. */
static uint64_t time_in(bool holds, uint64_t *since_us, uint64_t now_us)
{
	*since_us = holds ? *since_us ?: now_us + 1 : 0;
	return holds ? now_us + 1 - *since_us : 0;
}

static bool may_be_offered(struct election *election, uint32_t port)
{
	const struct remote_sm *other = remote_sms_find(&election->others, port);
	uint64_t now_us = survey_now(election->survey);

	return now_us >= other->refused_until_us &&
	       (election->yielding || now_us >= other->standby_since_us + STANDBY_SYNC_US);
}

struct verdict election_judge(struct election *election)
{
	struct manager_info rivals[MAX_MANAGERS];
	struct standing standing = { own_info(election), .yielding = election->yielding };
	uint64_t now_us = survey_now(election->survey);
	size_t count = election_rivals(election, rivals);
	bool is_master = standing.self.state == SM_MASTER, has_master = false;

	for (size_t i = count; i--;) {
		has_master |= rivals[i].state == SM_MASTER;
		if (is_master && rivals[i].state == SM_STANDBY &&
		    !may_be_offered(election, rivals[i].port))
			rivals[i] = rivals[--count];
	}
	standing.vacant_us = time_in(!is_master && !has_master, &election->vacant_since_us, now_us);
	standing.contested_us =
		time_in(is_master && has_master, &election->contested_since_us, now_us);
	return verdict_of(&standing, rivals, count);
}

/* Sending */

static void fill_as(const struct smp_request *request, enum sm_state state, union smp_data *data)
{
	const struct election *election = request->owner;
	struct manager_info self = own_info(election);

	self.state = state;
	data->sm_info = sm_info_of(&self, election->survey->config->sm_key);
}

static void fill_handover(const struct smp_request *request, union smp_data *data)
{
	fill_as(request, SM_MASTER, data);
}

static void fill_acknowledge(const struct smp_request *request, union smp_data *data)
{
	fill_as(request, SM_STANDBY, data);
}

static void on_offered(const struct smp_request *request, const struct smp_result *result)
{
	struct election *election = request->owner;
	struct remote_sm *other = remote_sms_find(&election->others, request->subject);
	uint64_t now_us = survey_now(election->survey);

	election->offering = false;
	election->accepted = result->data && other;
	if (election->accepted) {
		other->info.state = SM_MASTER;
		other->heard_us = now_us;
	} else if (other) {
		other->refused_until_us = now_us + REFUSAL_PAUSE_US;
	}
}

void election_offer(struct election *election, const struct manager_info *rival)
{
	static const struct smp_handler handler = { fill_handover, on_offered,
						    .queue = QUEUE_BACKGROUND };

	election->offering = true;
	election->accepted = false;
	survey_send(election->survey, &handler, election, rival->port, UMAD_SM_ATTR_SM_INFO,
		    MODIFIER(.control = SMINFO_HANDOVER));
}

static void send_priority_trap(struct election *election, uint32_t master_lid)
{
	const struct survey *survey = election->survey;
	const struct port *own = &survey->fabric->ports[survey->fabric->own_port];
	union smp_data data;
	uint8_t bytes[MAX_SMP_DATA], mad[MAX_MAD_SIZE];

	data.notice = (struct trap_notice){
		.is_generic = true,
		.number = UMAD_SM_LOCAL_CHANGES_TRAP,
		.producer_type = survey->fabric->nodes[own->node].type,
		.issuer_lid =
			fabric_endpoint_of(survey->fabric, survey->fabric->own_port)->found_lid,
		.capabilities = own->capabilities,
		.sm_priority_changed = true,
	};

	struct smp trap = {
		.method = UMAD_METHOD_TRAP,
		.attribute = UMAD_ATTR_NOTICE,
		.tid = ++election->activity,
		.data = survey->codec->encode(UMAD_ATTR_NOTICE, &data, bytes),
	};
	size_t length = survey->codec->build_smp(mad, &trap, NULL);

	survey->io->send(survey->io,
			 &(struct mad_packet){ { .lid = master_lid }, mad, .length = length });
}

void election_remind_master(struct election *election, const struct manager_info *master,
			    uint32_t lid)
{
	struct manager_info self = own_info(election);
	uint64_t now_us = survey_now(election->survey);

	if (!lid || election->yielding || !manager_outranks(&self, master) ||
	    (election->reminded_us && now_us < election->reminded_us + REMINDER_INTERVAL_US))
		return;
	election->reminded_us = now_us + 1;
	send_priority_trap(election, lid);
}

/* Answering */

static void ignore_reply(const struct smp_request *request, const struct smp_result *result)
{
}

static bool take_order(struct election *election, enum sm_event event)
{
	if (sm_next(election->role, event) == ROLE_NONE)
		return false;
	election->obey(election, event);
	return true;
}

static bool take_handover(struct election *election, struct remote_sm *sender)
{
	static const struct smp_handler acknowledge = { fill_acknowledge, ignore_reply,
							.queue = QUEUE_BACKGROUND };

	if (election->yielding && own_info(election).state != SM_MASTER)
		return false;
	if (!take_order(election, EVENT_HANDOVER))
		return false;
	/*
	 * If the sender stays master, the next poll shows it, and the rules for two masters apply.
	 */
	if (sender) {
		sender->info.state = SM_STANDBY;
		survey_send(election->survey, &acknowledge, election, sender->info.port,
			    UMAD_SM_ATTR_SM_INFO, MODIFIER(.control = SMINFO_ACKNOWLEDGE));
	}
	return true;
}

/* Returns whether the Set is accepted. */
static bool take_set(struct election *election, unsigned control, const struct sm_info *info)
{
	struct survey *survey = election->survey;
	struct manager_info claim = manager_info_of(info, NO_INDEX);
	struct remote_sm *sender =
		remote_sms_find(&election->others, fabric_port_by_guid(survey->fabric, claim.guid));

	if (info->sm_key != survey->config->sm_key ||
	    !config_allows_manager(survey->config, claim.guid) ||
	    claim.state != (control == SMINFO_ACKNOWLEDGE ? SM_STANDBY : SM_MASTER))
		return false;
	switch (control) {
	case SMINFO_HANDOVER:
		return take_handover(election, sender);
	case SMINFO_ACKNOWLEDGE:
		return true;
	case SMINFO_DISABLE:
		return take_order(election, EVENT_DISABLE);
	case SMINFO_STANDBY:
		return take_order(election, EVENT_STANDBY);
	case SMINFO_DISCOVER:
		return take_order(election, EVENT_DISCOVER);
	default:
		return false;
	}
}

void election_answer(struct election *election, const struct mad_packet *packet,
		     const struct smp *smp)
{
	const struct survey *survey = election->survey;
	/*
	 * We check the M_Key ourselves. The mlx4 and mlx5 drivers pass SMInfo up without showing it
	 * to the firmware's agent (Linux, mlx5/mad.c).
	 */
	enum m_key_access access = m_keys_access(&survey->m_keys, smp->m_key);
	bool is_get = smp->method == UMAD_METHOD_GET;
	uint8_t bytes[MAX_SMP_DATA];
	union smp_data data;

	if (access < (is_get ? M_KEY_READS_NO_KEYS : M_KEY_WRITES))
		return;

	bool accepted = is_get || (survey->codec->decode(smp->attribute, smp->data, &data) &&
				   take_set(election, smp->modifier.control, &data.sm_info));

	remote_sms_notice_caller(&election->others, packet);
	/* Other SMs may conclude from an ActCount that stands still that we hang. */
	election->activity++;

	struct manager_info self = advertised_info(election);

	data.sm_info = sm_info_of(&self, access >= M_KEY_READS ? survey->config->sm_key : 0);
	survey_respond(survey, packet, accepted ? 0 : UMAD_STATUS_INVALID_ATTR_VALUE,
		       survey->codec->encode(smp->attribute, &data, bytes));
}

bool election_cached_sm_info(const struct election *election, uint32_t port, struct sm_info *info)
{
	const struct remote_sm *other = remote_sms_find(&election->others, port);
	struct manager_info self = own_info(election);

	if (port != self.port && !(other && other->heard))
		return false;
	*info = sm_info_of(port == self.port ? &self : &other->info, 0);
	return true;
}
