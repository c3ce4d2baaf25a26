#include "sweep/election/remote_sm.h"

#include <sys/param.h>

#include "fabric/names.h"
#include "mad/capabilities.h"
#include "sweep/discover/attributes.h"
#include "sweep/discover/dr_paths.h"

#define WATCHFUL_INTERVAL_US MILLISECONDS(250)
#define EASY_INTERVAL_US SECONDS(1)
#define FRESH_US SECONDS(3)
#define CALLER_CHECK_INTERVAL_US MILLISECONDS(100)
#define CALLER_SEARCH_INTERVAL_US SECONDS(60)
enum { MAX_BLIND_LOOKS = 3 };

struct manager_info manager_info_of(const struct sm_info *info, uint32_t port)
{
	return (struct manager_info){
		.guid = info->guid,
		.port = port,
		.activity = info->activity,
		.priority = info->priority,
		.state = info->state <= SM_MASTER ? info->state : SM_NOT_ACTIVE,
	};
}

struct sm_info sm_info_of(const struct manager_info *manager, uint64_t sm_key)
{
	return (struct sm_info){ manager->guid, sm_key, manager->activity, manager->priority,
				 manager->state };
}

/* The list */

struct remote_sm *remote_sms_find(const struct remote_sms *peers, uint32_t port)
{
	for (size_t i = 0; i < peers->count; i++)
		if (peers->list[i].info.port == port)
			return (struct remote_sm *)&peers->list[i];
	return NULL;
}

static void drop(struct remote_sms *peers, struct remote_sm *peer)
{
	problems_clear(peers->survey->problems, "unknown-manager", peer->info.port);
	problems_clear(peers->survey->problems, "standby-locked-out", peer->info.port);
	*peer = peers->list[--peers->count];
}

/* Until it stopped, it may have written to switches that we had read and not yet given our key. */
static void note_overruled(struct survey *survey, struct remote_sm *peer, bool is_overruled)
{
	if (peer->is_overruled && !is_overruled && survey->is_master)
		survey_request(survey, REASON_DISTRUST);
	peer->is_overruled = is_overruled;
}

static void note_loss(struct remote_sms *peers, struct remote_sm *peer, const char *evidence)
{
	const struct fabric *fabric = peers->survey->fabric;

	note_overruled(peers->survey, peer, false);

	if (!peer->heard)
		return;
	peer->heard = false;
	/* It may have written until just now, behind a discovery that is under way. */
	if (peer->info.state == SM_MASTER && !peers->survey->is_master)
		survey_request(peers->survey, REASON_OVERTAKEN);
	log_info("the manager on %s is gone: %s", port_label(fabric, peer->info.port).text,
		 evidence);
	if (peer->info.state == SM_MASTER)
		error_format(&peers->last_loss, "the master on %s went away: %s",
			     port_label(fabric, peer->info.port).text, evidence);
}

static void bury(struct remote_sms *peers, struct remote_sm *peer, const char *evidence)
{
	note_loss(peers, peer, evidence);
	drop(peers, peer);
}

static bool has_manager(const struct fabric *fabric, uint32_t port)
{
	return fabric->ports[port].capabilities & CAP_IS_SM && port != fabric->own_port &&
	       fabric_is_live_end_port(fabric, port);
}

static bool names_as_master(const struct survey *survey, uint32_t port, uint32_t lid)
{
	return lid && survey_port_info(survey, port).sm_lid == lid;
}

/*
 * Until it answers, a manager is taken for a master that is busy if our port names it, or its own
 * does: ours names nobody when our host has just booted.
 */
static void add(struct remote_sms *peers, uint32_t port)
{
	const struct survey *survey = peers->survey;
	const struct endpoint *end = fabric_endpoint_of(survey->fabric, port);
	bool named = names_as_master(survey, survey->fabric->own_port, end->found_lid) ||
		     names_as_master(survey, port, end->found_lid);

	peers->list[peers->count++] = (struct remote_sm){
		.info = { .guid = end->guid, .port = port, .state = SM_MASTER },
		.heard = !survey->is_master && named &&
			 config_allows_manager(survey->config, end->guid),
		.heard_us = survey_now(survey),
	};
}

void remote_sms_recount(struct remote_sms *peers)
{
	const struct survey *survey = peers->survey;
	const struct fabric *fabric = survey->fabric;

	for (size_t i = peers->count; i--;)
		if (!has_manager(fabric, peers->list[i].info.port))
			bury(peers, &peers->list[i], "we no longer find it");
	for (int strangers = 0; strangers < 2; strangers++)
		for (uint32_t port = 0; port < fabric->port_count && peers->count < MAX_MANAGERS;
		     port++)
			if (has_manager(fabric, port) && !remote_sms_find(peers, port) &&
			    (strangers ||
			     config_allows_manager(survey->config, fabric_guid_of(fabric, port))))
				add(peers, port);
	for (size_t i = 0; i < peers->count; i++) {
		peers->list[i].asked = false;
		peers->list[i].next_poll_us = peers->list[i].blind_looks = 0;
	}
	peers->lost_track = false;
}

void remote_sms_doubt(struct remote_sms *peers)
{
	for (struct remote_sm *peer = peers->list; peer < peers->list + peers->count; peer++) {
		peer->asked = false;
		peer->next_poll_us = 0;
		peer->heard_us = survey_now(peers->survey);
	}
}

bool remote_sms_have_all_been_asked(const struct remote_sms *peers)
{
	uint64_t now_us = survey_now(peers->survey),
		 patience_us = SECONDS(peers->survey->config->master_timeout_s);

	/* One that has missed every poll for that long is not waited for once more. */
	for (const struct remote_sm *peer = peers->list; peer < peers->list + peers->count; peer++)
		if (!peer->asked && !(peer->heard && now_us >= peer->heard_us + patience_us))
			return false;
	return true;
}

size_t remote_sms_alive(const struct remote_sms *peers, uint64_t patience_us,
			struct manager_info *alive)
{
	uint64_t now_us = survey_now(peers->survey);
	size_t count = 0;

	for (const struct remote_sm *peer = peers->list; peer < peers->list + peers->count; peer++)
		if (peer->heard && now_us < peer->heard_us + (peer->info.state == SM_MASTER
								      ? MAX(patience_us, FRESH_US)
								      : FRESH_US))
			alive[count++] = peer->info;
	return count;
}

/* Evidence */

/* A master's own key is in force, though it may not have reached our port yet. */
static uint64_t m_key_in_force(const struct survey *survey)
{
	return survey->is_master ? survey->m_keys.current : survey->m_keys.own;
}

static uint64_t pick_m_key(const struct smp_request *request, unsigned failures)
{
	struct remote_sms *peers = request->owner;
	const struct remote_sm *peer = remote_sms_find(peers, request->subject);

	return m_keys_pick_in_turn(&peers->survey->m_keys, m_key_in_force(peers->survey),
				   peer ? peer->hidden : 0, failures);
}

static void on_link_seen(const struct smp_request *request, const struct smp_result *result)
{
	struct remote_sms *peers = request->owner;
	uint32_t far = peers->survey->fabric->ports[request->subject].last_peer;
	struct remote_sm *peer =
		far == NO_INDEX
			? NULL
			: remote_sms_find(peers, fabric_end_port_of(peers->survey->fabric, far));

	if (!peer)
		return;
	peer->looking = false;
	peer->blind_looks = result->data ? 0 : peer->blind_looks + 1;
	if (!result->data || result->data->port_info.state != PORT_DOWN)
		peers->lost_track |= peer->blind_looks >= MAX_BLIND_LOOKS;
	else if (fabric_is_switch_port(peers->survey->fabric, far))
		peers->lost_track = true; /* A switch has other links. */
	else
		bury(peers, peer, "its link is down");
}

static void look(struct remote_sms *peers, const struct smp_handler *handler, uint32_t port)
{
	survey_send(peers->survey, handler, peers, port, UMAD_SM_ATTR_PORT_INFO,
		    port_info_modifier(peers->survey, port));
}

static void on_port_seen(const struct smp_request *request, const struct smp_result *result)
{
	static const struct smp_handler link = {
		.done = on_link_seen, .queue = QUEUE_BACKGROUND, .once = true, .m_key = pick_m_key
	};
	struct remote_sms *peers = request->owner;
	struct remote_sm *peer = remote_sms_find(peers, request->subject);
	uint32_t via = dr_paths_last_hop(peers->survey, request->subject);

	if (!peer)
		return;
	peer->looking = !result->data && via != NO_INDEX;
	if (peer->looking) {
		look(peers, &link, via);
	} else if (result->data && !(result->data->port_info.capabilities & CAP_IS_SM)) {
		peers->survey->fabric->ports[request->subject].capabilities &= ~CAP_IS_SM;
		bury(peers, peer, "its port has cleared IsSM");
	}
}

static void look_closer(struct remote_sms *peers, struct remote_sm *peer)
{
	static const struct smp_handler port = {
		.done = on_port_seen, .queue = QUEUE_BACKGROUND, .once = true, .m_key = pick_m_key
	};

	if (!peer->looking)
		look(peers, &port, peer->info.port);
	peer->looking = true;
}

/* Newcomers */

/* The end port at the far end of a directed route's return path; NO_INDEX if we know of none. */
static uint32_t caller_of(const struct fabric *fabric, const struct dr_path *return_path)
{
	uint32_t port = fabric->own_port;

	for (unsigned hop = return_path->hops; hop; hop--) {
		unsigned number = return_path->port[hop];

		if (number > fabric_node_of(fabric, port)->port_count)
			return NO_INDEX;
		port = fabric->ports[fabric_port_at(fabric, fabric->ports[port].node, number)].peer;
		if (port == NO_INDEX)
			return NO_INDEX;
	}
	return fabric_end_port_of(fabric, port);
}

static void on_caller_seen(const struct smp_request *request, const struct smp_result *result)
{
	struct remote_sms *peers = request->owner;
	struct fabric *fabric = peers->survey->fabric;

	if (!result->data || !(result->data->port_info.capabilities & CAP_IS_SM))
		return;
	fabric->ports[request->subject].capabilities |= CAP_IS_SM;
	if (peers->count < MAX_MANAGERS && has_manager(fabric, request->subject) &&
	    !remote_sms_find(peers, request->subject))
		add(peers, request->subject);
}

void remote_sms_notice_caller(struct remote_sms *peers, const struct mad_packet *request)
{
	static const struct smp_handler port = { .done = on_caller_seen,
						 .queue = QUEUE_BACKGROUND };
	const struct fabric *fabric = peers->survey->fabric;
	uint64_t now_us = survey_now(peers->survey);
	struct dr_path return_path;

	if (!peers->survey->codec->return_path(request->bytes, &return_path) ||
	    !(peers->count || peers->survey->is_master) || now_us < peers->next_check_us)
		return;

	uint32_t caller = caller_of(fabric, &return_path);

	if (caller == NO_INDEX && now_us >= peers->next_search_us) {
		peers->next_search_us = now_us + CALLER_SEARCH_INTERVAL_US;
		peers->lost_track = true;
	} else if (caller != NO_INDEX && caller != fabric->own_port &&
		   !remote_sms_find(peers, caller)) {
		peers->next_check_us = now_us + CALLER_CHECK_INTERVAL_US;
		look(peers, &port, caller);
	}
}

/* Polls */

/* At protection 1, that is the answer to a wrong M_Key. */
static bool hides_sm_key(const struct survey *survey, const struct sm_info *info)
{
	return survey->config->sm_key && !info->sm_key;
}

/*
 * Anybody can claim to be master, and would stop us writing if that were all it took. One that has
 * shown the SM_Key before does not turn into a stranger by a change of M_Key.
 */
static bool is_recognised(const struct survey *survey, struct remote_sm *peer,
			  const struct sm_info *info)
{
	uint32_t port = peer->info.port;
	bool hides = hides_sm_key(survey, info);
	const char *fault = NULL;

	if (!hides)
		peer->has_shown_key = info->sm_key == survey->config->sm_key;
	if (!config_allows_manager(survey->config, fabric_guid_of(survey->fabric, port)))
		fault = "is not in allowed_managers";
	else if (!peer->has_shown_key)
		fault = hides ? "has another M_Key or SM_Key" : "has another SM_Key";
	if (fault)
		problems_raise(survey->problems, "unknown-manager", port,
			       "the subnet manager on %s %s, and is ignored",
			       port_label(survey->fabric, port).text, fault);
	else
		problems_clear(survey->problems, "unknown-manager", port);
	return !fault;
}

/* Whether the manager that has given this answer lacks the M_Key in force. */
static bool lacks_m_key(const struct survey *survey, const struct remote_sm *peer,
			const struct smp_result *result)
{
	struct port_info port_info = survey_port_info(survey, peer->info.port);
	bool is_master = peer->info.state == SM_MASTER;

	if (!m_key_in_force(survey))
		return false;
	/* Of a master that takes none of our keys, it is more likely that we lack its own. */
	if (hides_sm_key(survey, &result->data->sm_info))
		return !is_master;
	/* A second master that leaves its port open answers to any key, but has none. */
	if (is_master && survey->is_master && !port_info.m_key && !port_info.m_key_protection)
		return true;
	/* The poll began with the key in force, and had to go on to another. */
	return result->echoed_m_key != m_key_in_force(survey);
}

static void note_keyless(struct survey *survey, struct remote_sm *peer, bool is_keyless)
{
	uint64_t now_us = survey_now(survey);

	peer->keyless_since_us = is_keyless ? peer->keyless_since_us ?: now_us : 0;
	peer->info.keyless_us = is_keyless ? now_us + 1 - peer->keyless_since_us : 0;
	if (peer->heard && peer->info.keyless_us > FRESH_US)
		problems_raise(
			survey->problems, "standby-locked-out", peer->info.port,
			"the manager on %s lacks the M_Key in force, so it could not take over",
			port_label(survey->fabric, peer->info.port).text);
	else
		problems_clear(survey->problems, "standby-locked-out", peer->info.port);
}

static void on_polled(const struct smp_request *request, const struct smp_result *result)
{
	struct remote_sms *peers = request->owner;
	struct remote_sm *peer = remote_sms_find(peers, request->subject);

	if (!peer)
		return;
	if (result->data && hides_sm_key(peers->survey, &result->data->sm_info) &&
	    peer->hidden++ <
		    m_keys_choices(&peers->survey->m_keys, m_key_in_force(peers->survey))) {
		survey_send(peers->survey, request->handler, peers, request->subject,
			    UMAD_SM_ATTR_SM_INFO, ZERO_MODIFIER);
		return;
	}
	peer->polling = false;
	peer->hidden = 0;
	/* One that was doubted while this was under way is asked once more. */
	peer->asked |= peer->next_poll_us && result->outcome != SMP_UNREACHABLE;
	if (result->data) {
		/* One that has been silent has copied nothing meanwhile. */
		if (!peer->heard || peer->info.state != SM_STANDBY ||
		    survey_now(peers->survey) >= peer->heard_us + FRESH_US)
			peer->standby_since_us = survey_now(peers->survey);
		peer->heard = is_recognised(peers->survey, peer, &result->data->sm_info);
		peer->heard_us = survey_now(peers->survey);
		peer->info = manager_info_of(&result->data->sm_info, request->subject);
		peer->blind_looks = 0;
		if (peer->info.state == SM_DISCOVERING)
			peer->next_poll_us =
				MIN(peer->next_poll_us, peer->heard_us + WATCHFUL_INTERVAL_US);
		note_keyless(peers->survey, peer, lacks_m_key(peers->survey, peer, result));
		note_overruled(peers->survey, peer,
			       peers->survey->is_master && peer->info.state == SM_MASTER &&
				       peer->heard && peer->keyless_since_us);
	} else if (result->outcome == SMP_REJECTED) {
		/* It stays listed: a manager's kernel also refuses while it is starting. */
		note_loss(peers, peer, "its kernel refuses for it");
	} else if (!has_manager(peers->survey->fabric, request->subject)) {
		bury(peers, peer, "we no longer find it");
	} else {
		peer->asked |= !result->was_sent;
		look_closer(peers, peer);
	}
}

uint64_t remote_sms_run(struct remote_sms *peers, bool watchful)
{
	static const struct smp_handler poll = { .done = on_polled,
						 .queue = QUEUE_BACKGROUND,
						 .m_key = pick_m_key };
	uint64_t now_us = survey_now(peers->survey), deadline = NO_DEADLINE;

	for (struct remote_sm *peer = peers->list; peer < peers->list + peers->count; peer++) {
		if (peer->polling && !peer->next_poll_us)
			continue;
		if (now_us >= peer->next_poll_us) {
			peer->next_poll_us =
				now_us + (watchful ? WATCHFUL_INTERVAL_US : EASY_INTERVAL_US);
			if (peer->polling)
				look_closer(peers, peer);
			else
				survey_send(peers->survey, &poll, peers, peer->info.port,
					    UMAD_SM_ATTR_SM_INFO, ZERO_MODIFIER);
			peer->polling = true;
		}
		deadline = MIN(deadline, peer->next_poll_us);
	}
	return deadline;
}
