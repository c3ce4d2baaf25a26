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

struct remote_sm *remote_sms_find(const struct remote_sms *others, uint32_t port)
{
	for (size_t i = 0; i < others->count; i++)
		if (others->list[i].info.port == port)
			return (struct remote_sm *)&others->list[i];
	return NULL;
}

static void drop(struct remote_sms *others, struct remote_sm *other)
{
	problems_clear(others->survey->problems, "unknown-manager", other->info.port);
	problems_clear(others->survey->problems, "standby-locked-out", other->info.port);
	*other = others->list[--others->count];
}

/*
 * An overruled master is a second master that lacks our M_Key. Once it stops, no table can be
 * trusted, since it may have written to switches that did not have our M_Key yet.
 */
static void note_overruled(struct survey *survey, struct remote_sm *other, bool is_overruled)
{
	if (other->is_overruled && !is_overruled && survey->is_master)
		survey_request(survey, REASON_DISTRUST);
	other->is_overruled = is_overruled;
}

static void note_loss(struct remote_sms *others, struct remote_sm *other, const char *evidence)
{
	const struct fabric *fabric = others->survey->fabric;

	note_overruled(others->survey, other, false);

	if (!other->heard)
		return;
	other->heard = false;
	/*
	 * The master may have written until just now, to ports that our discovery has already read.
	 */
	if (other->info.state == SM_MASTER && !others->survey->is_master)
		survey_request(others->survey, REASON_OTHER_MASTER);
	log_info("the manager on %s is gone: %s", port_label(fabric, other->info.port).text,
		 evidence);
	if (other->info.state == SM_MASTER)
		error_format(&others->last_loss, "the master on %s went away: %s",
			     port_label(fabric, other->info.port).text, evidence);
}

static void remove_gone(struct remote_sms *others, struct remote_sm *other, const char *evidence)
{
	note_loss(others, other, evidence);
	drop(others, other);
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
 * Until it answers, an SM is presumed to be a busy master if its LID is the MasterSMLID of our port
 * or of its own. Both are checked, since our port has no MasterSMLID after a reboot.
 */
static void add(struct remote_sms *others, uint32_t port)
{
	const struct survey *survey = others->survey;
	const struct endpoint *end = fabric_endpoint_of(survey->fabric, port);
	bool named = names_as_master(survey, survey->fabric->own_port, end->found_lid) ||
		     names_as_master(survey, port, end->found_lid);

	others->list[others->count++] = (struct remote_sm){
		.info = { .guid = end->guid, .port = port, .state = SM_MASTER },
		.heard = !survey->is_master && named &&
			 config_allows_manager(survey->config, end->guid),
		.heard_us = survey_now(survey),
	};
}

void remote_sms_recount(struct remote_sms *others)
{
	const struct survey *survey = others->survey;
	const struct fabric *fabric = survey->fabric;

	for (size_t i = others->count; i--;)
		if (!has_manager(fabric, others->list[i].info.port))
			remove_gone(others, &others->list[i], "we no longer find it");
	for (int unlisted_too = 0; unlisted_too < 2; unlisted_too++)
		for (uint32_t port = 0; port < fabric->port_count && others->count < MAX_MANAGERS;
		     port++)
			if (has_manager(fabric, port) && !remote_sms_find(others, port) &&
			    (unlisted_too ||
			     config_allows_manager(survey->config, fabric_guid_of(fabric, port))))
				add(others, port);
	for (size_t i = 0; i < others->count; i++) {
		others->list[i].asked = false;
		others->list[i].next_poll_us = others->list[i].blind_looks = 0;
	}
	others->lost_track = false;
}

void remote_sms_doubt(struct remote_sms *others)
{
	for (struct remote_sm *other = others->list; other < others->list + others->count;
	     other++) {
		other->asked = false;
		other->next_poll_us = 0;
		other->heard_us = survey_now(others->survey);
	}
}

bool remote_sms_have_all_been_asked(const struct remote_sms *others)
{
	uint64_t now_us = survey_now(others->survey),
		 patience_us = SECONDS(others->survey->config->master_timeout_s);

	/* An SM that has been silent for master_timeout_s is not waited for again. */
	for (const struct remote_sm *other = others->list; other < others->list + others->count;
	     other++)
		if (!other->asked && !(other->heard && now_us >= other->heard_us + patience_us))
			return false;
	return true;
}

size_t remote_sms_alive(const struct remote_sms *others, uint64_t patience_us,
			struct manager_info *alive)
{
	uint64_t now_us = survey_now(others->survey);
	size_t count = 0;

	for (const struct remote_sm *other = others->list; other < others->list + others->count;
	     other++)
		if (other->heard && now_us < other->heard_us + (other->info.state == SM_MASTER
									? MAX(patience_us, FRESH_US)
									: FRESH_US))
			alive[count++] = other->info;
	return count;
}

/* Evidence */

/* On a master, the configured M_Key is in force, even before our own port has it. */
static uint64_t m_key_in_force(const struct survey *survey)
{
	return survey->is_master ? survey->m_keys.current : survey->m_keys.own;
}

static uint64_t pick_m_key(const struct smp_request *request, unsigned failures)
{
	struct remote_sms *others = request->owner;
	const struct remote_sm *other = remote_sms_find(others, request->subject);

	return m_keys_pick_in_turn(&others->survey->m_keys, m_key_in_force(others->survey),
				   other ? other->hidden : 0, failures);
}

static void on_link_seen(const struct smp_request *request, const struct smp_result *result)
{
	struct remote_sms *others = request->owner;
	uint32_t far = others->survey->fabric->ports[request->subject].last_peer;
	struct remote_sm *other =
		far == NO_INDEX
			? NULL
			: remote_sms_find(others, fabric_end_port_of(others->survey->fabric, far));

	if (!other)
		return;
	other->looking = false;
	other->blind_looks = result->data ? 0 : other->blind_looks + 1;
	if (!result->data || result->data->port_info.state != PORT_DOWN)
		others->lost_track |= other->blind_looks >= MAX_BLIND_LOOKS;
	else if (fabric_is_switch_port(others->survey->fabric, far))
		others->lost_track = true; /* The SM's switch may have other links. */
	else
		remove_gone(others, other, "its link is down");
}

static void look(struct remote_sms *others, const struct smp_handler *handler, uint32_t port)
{
	survey_send(others->survey, handler, others, port, UMAD_SM_ATTR_PORT_INFO,
		    port_info_modifier(others->survey, port));
}

static void on_port_seen(const struct smp_request *request, const struct smp_result *result)
{
	static const struct smp_handler link = {
		.done = on_link_seen, .queue = QUEUE_BACKGROUND, .once = true, .m_key = pick_m_key
	};
	struct remote_sms *others = request->owner;
	struct remote_sm *other = remote_sms_find(others, request->subject);
	uint32_t via = dr_paths_last_hop(others->survey, request->subject);

	if (!other)
		return;
	other->looking = !result->data && via != NO_INDEX;
	if (other->looking) {
		look(others, &link, via);
	} else if (result->data && !(result->data->port_info.capabilities & CAP_IS_SM)) {
		others->survey->fabric->ports[request->subject].capabilities &= ~CAP_IS_SM;
		remove_gone(others, other, "its port has cleared IsSM");
	}
}

static void look_closer(struct remote_sms *others, struct remote_sm *other)
{
	static const struct smp_handler port = {
		.done = on_port_seen, .queue = QUEUE_BACKGROUND, .once = true, .m_key = pick_m_key
	};

	if (!other->looking)
		look(others, &port, other->info.port);
	other->looking = true;
}

/* SMs that we learn of from their requests */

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
	struct remote_sms *others = request->owner;
	struct fabric *fabric = others->survey->fabric;

	if (!result->data || !(result->data->port_info.capabilities & CAP_IS_SM))
		return;
	fabric->ports[request->subject].capabilities |= CAP_IS_SM;
	if (others->count < MAX_MANAGERS && has_manager(fabric, request->subject) &&
	    !remote_sms_find(others, request->subject))
		add(others, request->subject);
}

void remote_sms_notice_caller(struct remote_sms *others, const struct mad_packet *request)
{
	static const struct smp_handler port = { .done = on_caller_seen,
						 .queue = QUEUE_BACKGROUND };
	const struct fabric *fabric = others->survey->fabric;
	uint64_t now_us = survey_now(others->survey);
	struct dr_path return_path;

	if (!others->survey->codec->return_path(request->bytes, &return_path) ||
	    !(others->count || others->survey->is_master) || now_us < others->next_check_us)
		return;

	uint32_t caller = caller_of(fabric, &return_path);

	if (caller == NO_INDEX && now_us >= others->next_search_us) {
		others->next_search_us = now_us + CALLER_SEARCH_INTERVAL_US;
		others->lost_track = true;
	} else if (caller != NO_INDEX && caller != fabric->own_port &&
		   !remote_sms_find(others, caller)) {
		others->next_check_us = now_us + CALLER_CHECK_INTERVAL_US;
		look(others, &port, caller);
	}
}

/* Polls */

/* At M_Key protection level 1, an SM answers a wrong M_Key with an SM_Key of 0. */
static bool hides_sm_key(const struct survey *survey, const struct sm_info *info)
{
	return survey->config->sm_key && !info->sm_key;
}

/*
 * Only an allowed SM with our SM_Key is recognised, or any host could stop us by claiming to be
 * master. An SM that has shown the SM_Key once stays recognised when a change of M_Key hides it.
 */
static bool is_recognised(const struct survey *survey, struct remote_sm *other,
			  const struct sm_info *info)
{
	uint32_t port = other->info.port;
	bool hides = hides_sm_key(survey, info);
	const char *fault = NULL;

	if (!hides)
		other->has_shown_key = info->sm_key == survey->config->sm_key;
	if (!config_allows_manager(survey->config, fabric_guid_of(survey->fabric, port)))
		fault = "is not in allowed_managers";
	else if (!other->has_shown_key)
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
static bool lacks_m_key(const struct survey *survey, const struct remote_sm *other,
			const struct smp_result *result)
{
	struct port_info port_info = survey_port_info(survey, other->info.port);
	bool is_master = other->info.state == SM_MASTER;

	if (!m_key_in_force(survey))
		return false;
	/*
	 * If a master accepts none of our keys, it is more likely that we lack its key than the
	 * reverse.
	 */
	if (hides_sm_key(survey, &result->data->sm_info))
		return !is_master;
	/* A second master whose port has no M_Key answers to any key, but does not have ours. */
	if (is_master && survey->is_master && !port_info.m_key && !port_info.m_key_protection)
		return true;
	/*
	 * The poll began with the key in force, so another key in the answer means that it was
	 * refused.
	 */
	return result->echoed_m_key != m_key_in_force(survey);
}

static void note_keyless(struct survey *survey, struct remote_sm *other, bool is_keyless)
{
	uint64_t now_us = survey_now(survey);

	other->keyless_since_us = is_keyless ? other->keyless_since_us ?: now_us : 0;
	other->info.keyless_us = is_keyless ? now_us + 1 - other->keyless_since_us : 0;
	if (other->heard && other->info.keyless_us > FRESH_US)
		problems_raise(
			survey->problems, "standby-locked-out", other->info.port,
			"the manager on %s lacks the M_Key in force, so it could not take over",
			port_label(survey->fabric, other->info.port).text);
	else
		problems_clear(survey->problems, "standby-locked-out", other->info.port);
}

static void on_polled(const struct smp_request *request, const struct smp_result *result)
{
	struct remote_sms *others = request->owner;
	struct remote_sm *other = remote_sms_find(others, request->subject);

	if (!other)
		return;
	if (result->data && hides_sm_key(others->survey, &result->data->sm_info) &&
	    other->hidden++ <
		    m_keys_choices(&others->survey->m_keys, m_key_in_force(others->survey))) {
		survey_send(others->survey, request->handler, others, request->subject,
			    UMAD_SM_ATTR_SM_INFO, ZERO_MODIFIER);
		return;
	}
	other->polling = false;
	other->hidden = 0;
	/* If remote_sms_doubt() was called during this poll, another poll is needed. */
	other->asked |= other->next_poll_us && result->outcome != SMP_UNREACHABLE;
	if (result->data) {
		/*
		 * A standby that was silent has not copied our SA's tables, so its time as standby
		 * starts anew.
		 */
		if (!other->heard || other->info.state != SM_STANDBY ||
		    survey_now(others->survey) >= other->heard_us + FRESH_US)
			other->standby_since_us = survey_now(others->survey);
		other->heard = is_recognised(others->survey, other, &result->data->sm_info);
		other->heard_us = survey_now(others->survey);
		other->info = manager_info_of(&result->data->sm_info, request->subject);
		other->blind_looks = 0;
		if (other->info.state == SM_DISCOVERING)
			other->next_poll_us =
				MIN(other->next_poll_us, other->heard_us + WATCHFUL_INTERVAL_US);
		note_keyless(others->survey, other, lacks_m_key(others->survey, other, result));
		note_overruled(others->survey, other,
			       others->survey->is_master && other->info.state == SM_MASTER &&
				       other->heard && other->keyless_since_us);
	} else if (result->outcome == SMP_REJECTED) {
		/*
		 * The SM stays listed, since its kernel also refuses SMInfo while it is starting.
		 */
		note_loss(others, other, "its process no longer runs");
	} else if (!has_manager(others->survey->fabric, request->subject)) {
		remove_gone(others, other, "we no longer find it");
	} else {
		other->asked |= !result->was_sent;
		look_closer(others, other);
	}
}

uint64_t remote_sms_run(struct remote_sms *others, bool watchful)
{
	static const struct smp_handler poll = { .done = on_polled,
						 .queue = QUEUE_BACKGROUND,
						 .m_key = pick_m_key };
	uint64_t now_us = survey_now(others->survey), deadline = NO_DEADLINE;

	for (struct remote_sm *other = others->list; other < others->list + others->count;
	     other++) {
		if (other->polling && !other->next_poll_us)
			continue;
		if (now_us >= other->next_poll_us) {
			other->next_poll_us =
				now_us + (watchful ? WATCHFUL_INTERVAL_US : EASY_INTERVAL_US);
			if (other->polling)
				look_closer(others, other);
			else
				survey_send(others->survey, &poll, others, other->info.port,
					    UMAD_SM_ATTR_SM_INFO, ZERO_MODIFIER);
			other->polling = true;
		}
		deadline = MIN(deadline, other->next_poll_us);
	}
	return deadline;
}
