#include "sweep/admin_set.h"

#include <assert.h>

#include "sweep/discover/attributes.h"
#include "sweep/discover/discover.h"
#include "sweep/discover/identify.h"

enum { LED_MASK = 0x80 };

static void conclude(struct errand_runner *runner, const struct smp_result *result)
{
	runner->errand.is_done = true;
	runner->errand.outcome = result->outcome;
	runner->errand.failure = result->data ? NULL : smp_failure_text(result);
	if (runner->asker)
		*runner->asker = runner->errand;
	runner->asker = NULL;
	runner->busy = false;
}

static void fill_led(const struct smp_request *request, uint8_t *data)
{
	const struct errand_runner *runner = request->owner;

	data[0] = runner->errand.kind == ERRAND_LED_ON ? LED_MASK : 0;
}

static void on_led(const struct smp_request *request, const struct smp_result *result)
{
	conclude(request->owner, result);
}

/* A reset is one Set, to Polling: after Disabled, a second might find no way to the switch. */
static void fill_port(const struct smp_request *request, uint8_t *info)
{
	const struct errand_runner *runner = request->owner;
	enum errand_kind kind = runner->errand.kind;

	memcpy(info, runner->info, SMP_DATA_SIZE);
	field_set(info, IB_PORT_STATE_F, kind == ERRAND_ENABLE ? 0 : PORT_DOWN);
	field_set(info, IB_PORT_PHYS_STATE_F,
		  kind == ERRAND_DISABLE ? PHYSICAL_DISABLED : PHYSICAL_POLLING);
	field_set(info, IB_PORT_LINK_DOWN_DEF_F, 0);
	field_set(info, IB_PORT_LINK_WIDTH_ENABLED_F, 0);
	field_set(info, IB_PORT_LINK_SPEED_ENABLED_F, 0);
	field_set(info, IB_PORT_LINK_SPEED_EXT_ENABLED_F, 0);
	field_set(info, IB_PORT_CLIENT_REREG_F, 0);
}

static void on_set(const struct smp_request *request, const struct smp_result *result)
{
	struct errand_runner *runner = request->owner;
	struct survey *survey = runner->survey;

	runner->errand.was_sent = result->sent;
	if (!result->sent || result->outcome == SMP_REJECTED)
		survey->ports[request->subject].health.excused = false;
	survey_mark_link(survey, request->subject);

	conclude(runner, result);
}

static void on_get(const struct smp_request *request, const struct smp_result *result)
{
	static const struct smp_handler disable = { fill_port, .done = on_set };
	/* A second Set to Polling would start the link's training over. */
	static const struct smp_handler poll = { fill_port, on_set, .once = true };
	struct errand_runner *runner = request->owner;
	struct survey *survey = runner->survey;
	enum errand_kind kind = runner->errand.kind;

	if (!result->data) {
		conclude(runner, result);
		return;
	}
	if (kind == ERRAND_ENABLE &&
	    field_get(result->data, IB_PORT_PHYS_STATE_F) != PHYSICAL_DISABLED) {
		on_set(request, result);
		return;
	}
	memcpy(runner->info, result->data, SMP_DATA_SIZE);
	survey->ports[request->subject].health.excused =
		survey->fabric->ports[request->subject].peer != NO_INDEX;
	survey_send(survey, kind == ERRAND_DISABLE ? &disable : &poll, runner, request->subject,
		    UMAD_SM_ATTR_PORT_INFO, request->modifier);
}

void errand_start(struct errand_runner *runner, struct errand *errand)
{
	static const struct smp_handler led = { fill_led, .done = on_led };
	static const struct smp_handler get = { .done = on_get };
	struct survey *survey = runner->survey;

	assert(!runner->busy);
	runner->busy = true;
	runner->errand = *errand;
	runner->asker = errand;
	if (errand->kind == ERRAND_ENABLE) {
		identify_forget_duplicate(survey, errand->port);
		discover_revive(survey, errand->port);
	}
	if (errand->kind >= ERRAND_LED_ON)
		survey_send(survey, &led, runner, errand->port, UMAD_SM_ATTR_LED_INFO, 0);
	else
		survey_send(survey, &get, runner, errand->port, UMAD_SM_ATTR_PORT_INFO,
			    port_info_modifier(survey, errand->port));
}

void errand_abandon(struct errand_runner *runner, const struct errand *errand)
{
	if (runner->asker == errand)
		runner->asker = NULL;
}
