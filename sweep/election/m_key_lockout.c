#include "sweep/election/m_key_lockout.h"

#include "fabric/names.h"

#define LOCKED_OUT "locked-out"
#define CHECK_INTERVAL_US SECONDS(1)
#define RETRY_PAUSE_US MILLISECONDS(10)
/* Checks that need a Set are rarer, since a port counts each wrong M_Key and sends trap 256. */
#define REFUSED_INTERVAL_US SECONDS(5)
/*
 * How long silence must last before a standby counts as locked out, since packets may just be lost.
 * A mistake costs a master more, so it waits master_timeout_s.
 */
#define STANDBY_SILENCE_US SECONDS(3)

/* The port that is being checked, as kept in smp_request.subject. */
enum { OWN_PORT, NEIGHBOUR };

static void ask(struct lockout *lockout, unsigned whom, bool set);

static uint32_t neighbour_of(const struct fabric *fabric)
{
	uint32_t peer =
		fabric->own_port == NO_INDEX ? NO_INDEX : fabric->ports[fabric->own_port].peer;

	return peer == NO_INDEX ? NO_INDEX : fabric_end_port_of(fabric, peer);
}

/* Results */

static void end_check(struct lockout *lockout, uint64_t pause_us)
{
	lockout->checking = false;
	/* A check is repeated at once if lockout_doubt() was called during it. */
	if (lockout->next_check_us)
		lockout->next_check_us = survey_now(lockout->survey) + pause_us;
}

static void conclude(struct lockout *lockout, bool is_locked_out, uint64_t pause_us)
{
	if (!is_locked_out)
		problems_clear(lockout->survey->problems, LOCKED_OUT, 0);
	lockout->is_locked_out = is_locked_out;
	lockout->is_in_doubt &= !lockout->next_check_us;
	end_check(lockout, pause_us);
}

static void take_refusal(struct lockout *lockout, const struct smp_request *request)
{
	struct survey *survey = lockout->survey;

	if (request->subject == OWN_PORT)
		m_keys_note_own(&survey->m_keys, 0, M_KEY_HIDDEN);
	problems_raise(
		survey->problems, LOCKED_OUT, 0,
		"%s has an M_Key that this manager lacks, so it could not write to the subnet",
		request->subject == OWN_PORT ? "our own port"
					     : port_label(survey->fabric, request->target).text);
	conclude(lockout, true, REFUSED_INTERVAL_US);
}

static void take_silence(struct lockout *lockout)
{
	struct survey *survey = lockout->survey;
	uint64_t patience_us =
		survey->is_master ? SECONDS(survey->config->master_timeout_s) : STANDBY_SILENCE_US;

	if (survey_now(survey) < lockout->answered_us + patience_us) {
		end_check(lockout, RETRY_PAUSE_US);
		return;
	}
	m_keys_note_own(&survey->m_keys, 0, M_KEY_SILENT);
	problems_raise(survey->problems, LOCKED_OUT, 0,
		       "not even our own port answers: it has an M_Key that this manager lacks, or "
		       "the adapter hangs");
	conclude(lockout, true, CHECK_INTERVAL_US);
}

/* The port being checked has not refused our keys, but may not have answered. */
static void go_on(struct lockout *lockout, const struct smp_request *request, bool answered)
{
	bool is_own = request->subject == OWN_PORT;
	uint64_t pause_us = request->handler->fill ? REFUSED_INTERVAL_US : CHECK_INTERVAL_US;

	if (answered)
		lockout->answered_us = survey_now(lockout->survey);
	if (is_own)
		lockout->own_is_silent = !answered;
	lockout->hidden = 0;
	if (is_own && (!answered || lockout->asks_neighbour) &&
	    neighbour_of(lockout->survey->fabric) != NO_INDEX)
		ask(lockout, NEIGHBOUR, false);
	else if (!answered && lockout->own_is_silent)
		take_silence(lockout);
	else
		conclude(lockout, false, pause_us);
}

static void take_answer(struct lockout *lockout, const struct smp_request *request, uint64_t key,
			unsigned protection)
{
	struct m_keys *keys = &lockout->survey->m_keys;

	if (request->subject == OWN_PORT)
		m_keys_note_own(keys, key, key ? protection : 0);
	if (!lockout->survey->is_master)
		m_keys_prefer(keys, key);
	go_on(lockout, request, true);
}

/* SMPs */

static void on_set(const struct smp_request *request, const struct smp_result *result)
{
	struct lockout *lockout = request->owner;

	if (result->outcome == SMP_UNREACHABLE || !result->was_sent)
		end_check(lockout, RETRY_PAUSE_US);
	else if (result->outcome == SMP_SILENT)
		take_refusal(lockout, request);
	else
		take_answer(lockout, request, lockout->sent_key, M_KEY_HIDDEN);
}

static void on_get(const struct smp_request *request, const struct smp_result *result)
{
	struct lockout *lockout = request->owner;

	if (result->outcome == SMP_UNREACHABLE && request->subject == OWN_PORT) {
		end_check(lockout, RETRY_PAUSE_US);
		return;
	}
	if (!result->data) {
		go_on(lockout, request, result->outcome == SMP_REJECTED);
		return;
	}

	const struct m_keys *keys = &lockout->survey->m_keys;
	uint64_t shown = result->data->port_info.m_key;
	unsigned protection = result->data->port_info.m_key_protection;

	if (shown || protection != M_KEY_HIDDEN)
		take_answer(lockout, request, shown || !protection ? shown : lockout->sent_key,
			    protection);
	else
		ask(lockout, request->subject,
		    lockout->hidden++ >= m_keys_choices(keys, keys->own));
}

static uint64_t pick_key(const struct smp_request *request, unsigned failures)
{
	struct lockout *lockout = request->owner;
	const struct m_keys *keys = &lockout->survey->m_keys;
	unsigned hidden = request->handler->fill ? 0 : lockout->hidden;

	lockout->sent_key = m_keys_pick_in_turn(keys, keys->own, hidden, failures);
	return lockout->sent_key;
}

static void fill_nothing(const struct smp_request *request, union smp_data *data)
{
}

/*
 * At protection level 1, a Get shows the M_Key as 0 both if our key is wrong and if the port has
 * none. Only a Set tells these apart. Set(NodeInfo) is harmless: the agent is silent at a wrong
 * key, and otherwise refuses the method. The requests are urgent, because when we are locked out
 * all other requests time out and fill the window.
 */
static void ask(struct lockout *lockout, unsigned whom, bool set)
{
	static const struct smp_handler handlers[] = {
		{ .done = on_get, .queue = QUEUE_BACKGROUND, .urgent = true, .m_key = pick_key },
		{ fill_nothing, on_set, .queue = QUEUE_BACKGROUND, .urgent = true,
		  .m_key = pick_key },
	};
	const struct fabric *fabric = lockout->survey->fabric;
	uint32_t target = whom == OWN_PORT ? fabric->own_port : neighbour_of(fabric);
	uint16_t attribute = set ? UMAD_SM_ATTR_NODE_INFO : UMAD_SM_ATTR_PORT_INFO;
	struct smp_request request = { &handlers[set], lockout, .attribute = attribute };

	if (target != NO_INDEX) {
		request = survey_smp(lockout->survey, &handlers[set], lockout, target, attribute,
				     ZERO_MODIFIER);
	} else if (whom == NEIGHBOUR) {
		end_check(lockout, RETRY_PAUSE_US);
		return;
	}
	request.route = whom == OWN_PORT ? ROUTE_LOCAL : ROUTE_TO_AGENT;
	request.subject = whom;
	window_submit(lockout->survey->window, &request);
}

uint64_t lockout_run(struct lockout *lockout)
{
	uint64_t now_us = survey_now(lockout->survey);

	if (lockout->checking)
		return NO_DEADLINE;
	if (now_us < lockout->next_check_us)
		return lockout->next_check_us;
	/* Only silence while we were asking counts. */
	if (!lockout->own_is_silent)
		lockout->answered_us = now_us;
	lockout->checking = true;
	lockout->next_check_us = NO_DEADLINE;
	lockout->hidden = 0;
	lockout->asks_neighbour = lockout->is_in_doubt || lockout->is_locked_out;
	ask(lockout, OWN_PORT, false);
	return NO_DEADLINE;
}

void lockout_doubt(struct lockout *lockout)
{
	lockout->is_in_doubt = true;
	lockout->next_check_us = 0;
}

void lockout_reset(struct lockout *lockout)
{
	problems_clear(lockout->survey->problems, LOCKED_OUT, 0);
	*lockout = (struct lockout){ lockout->survey, .checking = lockout->checking };
}
