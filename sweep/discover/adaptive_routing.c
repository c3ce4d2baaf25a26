#include "sweep/discover/adaptive_routing.h"

#include <stdlib.h>
#include <sys/param.h>

#include "fabric/names.h"
#include "mad/nvidia_devices.h"
#include "util/alloc.h"

#define ADAPTIVE_PROBLEM "adaptive-routing"
#define STANDBY_INTERVAL_US SECONDS(60)

enum { MAX_UNDER_WAY = 8 };

void adaptive_release(struct adaptive_search *search)
{
	free(search->waiting.at);
}

static bool is_on(const struct survey *survey, uint32_t sw)
{
	return survey->switches[sw].adaptive.features &&
	       fabric_switch_node(survey->fabric, sw)->present;
}

uint32_t adaptive_find(const struct survey *survey)
{
	for (uint32_t sw = 0; sw < survey->fabric->switch_count; sw++)
		if (is_on(survey, sw))
			return sw;
	return NO_INDEX;
}

static void report(struct adaptive_search *search, uint32_t sw)
{
	static const struct {
		enum adaptive_feature feature;
		const char *name;
	} names[] = { { ADAPTIVE_ROUTING, "adaptive routing" },
		      { ADAPTIVE_SHIELD, "SHIELD" },
		      { ADAPTIVE_HASHING, "hash-based forwarding" },
		      { ADAPTIVE_PRIVATE_LFT, "private LFTs" } };
	struct survey *survey = search->survey;
	struct adaptive_state *entry = &survey->switches[sw].adaptive;

	search->reported += is_on(survey, sw) - entry->is_reported;
	entry->is_reported = is_on(survey, sw);
	if (!entry->is_reported) {
		problems_clear(survey->problems, ADAPTIVE_PROBLEM, sw);
		return;
	}

	struct error list = { "" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (entry->features & names[i].feature)
			error_format(&list, "%s%s%s", list.text, *list.text ? " and " : "",
				     names[i].name);
	problems_raise(survey->problems, ADAPTIVE_PROBLEM, sw,
		       "%s has %s on, and does not forward by its linear table",
		       port_label(survey->fabric, survey_port0(survey, sw)).text, list.text);
}

/* Ends the questions to one switch. If it has stopped answering, it keeps its earlier features. */
static void conclude(struct adaptive_search *search, uint32_t sw, enum smp_outcome outcome)
{
	struct survey *survey = search->survey;
	struct adaptive_state *entry = &survey->switches[sw].adaptive;
	uint8_t before = entry->features;

	entry->asking = false;
	entry->unanswered = outcome == SMP_SILENT || outcome == SMP_UNREACHABLE;
	entry->features = entry->found | (entry->unanswered ? before : 0);
	if (entry->features && (entry->is_first_look || !before)) {
		entry->lft_is_unreliable = true;
		survey_request(survey, REASON_WRITE);
	} else if (before && !entry->features && !entry->is_first_look && survey->is_master) {
		/*
		 * The features are off, so the LFT now shows how the switch forwards, and must be
		 * read.
		 */
		survey_distrust_tables(survey, sw);
	}
	entry->lft_is_unreliable &= entry->features || survey->is_master;
	search->asking--;
	report(search, sw);
}

static void on_reply(const struct smp_request *request, const struct smp_result *result);

static void ask_waiting(struct adaptive_search *search)
{
	static const struct smp_handler handler = { .done = on_reply,
						    .queue = QUEUE_BACKGROUND,
						    .optional = true };

	while (search->waiting.count && search->asking - search->waiting.count < MAX_UNDER_WAY) {
		uint32_t sw = search->waiting.at[--search->waiting.count];
		uint32_t port0 = survey_port0(search->survey, sw);

		if (survey_ignores_vendor_gets(search->survey, port0))
			conclude(search, sw, SMP_SILENT);
		else
			survey_send(search->survey, &handler, search, port0, NVIDIA_GENERAL_INFO,
				    MODIFIER(.block = GENERAL_INFO_CAPABILITIES));
	}
}

/* A round waits for as long as answers keep coming, and for one retry. */
static void renew_patience(struct adaptive_search *search)
{
	search->patience_us = survey_now(search->survey) +
			      2 * MILLISECONDS(search->survey->config->smp_timeout_ms);
}

static void on_reply(const struct smp_request *request, const struct smp_result *result)
{
	struct adaptive_search *search = request->owner;
	uint32_t sw = fabric_switch_of(search->survey->fabric, request->subject);
	struct adaptive_state *entry = &search->survey->switches[sw].adaptive;
	const union smp_data *data = result->data;

	survey_note_vendor_outcome(search->survey, request->subject, result->outcome);
	if (data && entry->is_first_look)
		renew_patience(search);
	if (data && request->attribute == NVIDIA_GENERAL_INFO)
		entry->unasked = (data->general_info.has_adaptive_routing ? ADAPTIVE_ROUTING : 0) |
				 (data->general_info.has_private_lfts ? ADAPTIVE_PRIVATE_LFT : 0);
	else if (data)
		entry->found |= data->adaptive_features;
	if (!entry->unasked || (!data && result->outcome != SMP_REJECTED)) {
		conclude(search, sw, result->outcome);
		ask_waiting(search);
		return;
	}

	bool asks_ar = entry->unasked & ADAPTIVE_ROUTING;

	entry->unasked = asks_ar ? entry->unasked & ~ADAPTIVE_ROUTING : 0;
	survey_send(search->survey, request->handler, search, request->subject,
		    asks_ar ? NVIDIA_AR_INFO : NVIDIA_PRIVATE_LFT_INFO, ZERO_MODIFIER);
}

void adaptive_ask(struct adaptive_search *search, uint32_t sw)
{
	struct survey *survey = search->survey;
	struct survey_switch *owner = &survey->switches[sw];
	struct adaptive_state *entry = &owner->adaptive;
	const struct node *node = fabric_switch_node(survey->fabric, sw);

	if (entry->asking || !node->present || !nvidia_made(node->vendor_id) ||
	    survey->ports[node->first_port].health.mute)
		return;
	/* A round does not wait for a switch that was silent last time. */
	if (entry->table_epoch != owner->table_epoch && !entry->unanswered)
		renew_patience(search);
	entry->is_first_look = entry->table_epoch != owner->table_epoch;
	entry->table_epoch = owner->table_epoch;
	entry->asking = true;
	entry->unasked = entry->found = 0;
	search->asking++;
	index_list_add(&search->waiting, sw);
	ask_waiting(search);
}

void adaptive_ask_doubted(struct adaptive_search *search)
{
	struct survey *survey = search->survey;

	for (uint32_t sw = 0; sw < survey->fabric->switch_count; sw++) {
		struct survey_switch *entry = &survey->switches[sw];

		if (entry->adaptive.table_epoch == entry->table_epoch)
			continue;
		/* The table of a switch that is out of service is written whole in any case. */
		if (entry->live || entry->adaptive.features)
			adaptive_ask(search, sw);
		else
			entry->adaptive.table_epoch = entry->table_epoch;
	}
}

uint64_t adaptive_run(struct adaptive_search *search)
{
	struct survey *survey = search->survey;
	bool is_raised = search->reported;

	if (search->asking || (survey->is_master && !is_raised))
		return NO_DEADLINE;

	uint64_t interval_us =
		is_raised ? SECONDS(survey->config->sweep_interval_s) : STANDBY_INTERVAL_US;

	search->next_us = MIN(search->next_us ?: NO_DEADLINE, survey_now(survey) + interval_us);
	if (survey_now(survey) < search->next_us)
		return search->next_us;
	search->next_us = survey_now(survey) + interval_us;
	for (uint32_t sw = 0; sw < survey->fabric->switch_count; sw++) {
		if (is_raised ? is_on(survey, sw) : survey->switches[sw].live)
			adaptive_ask(search, sw);
		report(search, sw);
	}
	return search->next_us;
}

bool adaptive_is_awaited(const struct adaptive_search *search, uint64_t *deadline)
{
	if (!search->asking || survey_now(search->survey) >= search->patience_us)
		return false;
	*deadline = MIN(*deadline, search->patience_us);
	return true;
}
