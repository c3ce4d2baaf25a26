#include "sweep/admin_set.h"

#include <assert.h>

#include "sweep/discover/attributes.h"
#include "sweep/discover/discover.h"
#include "sweep/discover/identify.h"

static void conclude(struct admin_set_runner *runner, const struct smp_result *result)
{
	runner->admin_set.is_done = true;
	runner->admin_set.outcome = result->outcome;
	runner->admin_set.failure = result->data ? NULL : smp_failure_text(result);
	if (runner->asker)
		*runner->asker = runner->admin_set;
	runner->asker = NULL;
	runner->busy = false;
}

static void fill_led(const struct smp_request *request, union smp_data *data)
{
	const struct admin_set_runner *runner = request->owner;

	data->led_on = runner->admin_set.kind == ADMIN_SET_LED_ON;
}

static void on_led(const struct smp_request *request, const struct smp_result *result)
{
	conclude(request->owner, result);
}

/*
 * A reset is a single Set to Polling. After a Set to Disabled, a second Set might have no route to
 * the switch.
 */
static void fill_port(const struct smp_request *request, union smp_data *data)
{
	const struct admin_set_runner *runner = request->owner;
	enum admin_set_kind kind = runner->admin_set.kind;
	struct port_info *info = &data->port_info;

	*info = runner->info;
	port_info_clear_commands(info);
	info->state = kind == ADMIN_SET_ENABLE ? 0 : PORT_DOWN;
	info->physical_state = kind == ADMIN_SET_DISABLE ? PHYSICAL_DISABLED : PHYSICAL_POLLING;
}

static void on_set(const struct smp_request *request, const struct smp_result *result)
{
	struct admin_set_runner *runner = request->owner;
	struct survey *survey = runner->survey;

	runner->admin_set.was_sent = result->was_sent;
	if (!result->was_sent || result->outcome == SMP_REJECTED)
		survey->ports[request->subject].health.is_admin_down = false;
	survey_mark_link(survey, request->subject);

	conclude(runner, result);
}

static void on_get(const struct smp_request *request, const struct smp_result *result)
{
	static const struct smp_handler disable = { fill_port, .done = on_set };
	/* This Set is not retried, because a second one would restart the link's training. */
	static const struct smp_handler poll = { fill_port, on_set, .once = true };
	struct admin_set_runner *runner = request->owner;
	struct survey *survey = runner->survey;
	enum admin_set_kind kind = runner->admin_set.kind;

	if (!result->data) {
		conclude(runner, result);
		return;
	}
	if (kind == ADMIN_SET_ENABLE &&
	    result->data->port_info.physical_state != PHYSICAL_DISABLED) {
		on_set(request, result);
		return;
	}
	runner->info = result->data->port_info;
	survey->ports[request->subject].health.is_admin_down =
		survey->fabric->ports[request->subject].peer != NO_INDEX;
	survey_send(survey, kind == ADMIN_SET_DISABLE ? &disable : &poll, runner, request->subject,
		    UMAD_SM_ATTR_PORT_INFO, request->modifier);
}

void admin_set_start(struct admin_set_runner *runner, struct admin_set *admin_set)
{
	static const struct smp_handler led = { fill_led, .done = on_led };
	static const struct smp_handler get = { .done = on_get };
	struct survey *survey = runner->survey;

	assert(!runner->busy);
	runner->busy = true;
	runner->admin_set = *admin_set;
	runner->asker = admin_set;
	if (admin_set->kind == ADMIN_SET_ENABLE) {
		identify_forget_duplicate(survey, admin_set->port);
		discover_revive(survey, admin_set->port);
	}
	if (admin_set->kind >= ADMIN_SET_LED_ON)
		survey_send(survey, &led, runner, admin_set->port, UMAD_SM_ATTR_LED_INFO,
			    ZERO_MODIFIER);
	else
		survey_send(survey, &get, runner, admin_set->port, UMAD_SM_ATTR_PORT_INFO,
			    port_info_modifier(survey, admin_set->port));
}

void admin_set_abandon(struct admin_set_runner *runner, const struct admin_set *admin_set)
{
	if (runner->asker == admin_set)
		runner->asker = NULL;
}
