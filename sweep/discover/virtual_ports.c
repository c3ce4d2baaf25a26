#include "sweep/discover/virtual_ports.h"

#include <sys/param.h>

#include "fabric/names.h"
#include "mad/capabilities.h"
#include "mad/nvidia_devices.h"

#define VPORTS_PROBLEM "virtual-ports"
#define STANDBY_INTERVAL_US SECONDS(60)

/* A search takes no more than a tenth of the time. */
enum { REST_FACTOR = 9 };

void vports_request(struct vport_search *search)
{
	search->is_wanted = true;
}

static void report(struct vport_search *search, uint32_t port, uint32_t live)
{
	struct survey *survey = search->survey;

	search->found += (live > 0) - survey->ports[port].health.has_vports;
	survey->ports[port].health.has_vports = live;
	if (live)
		problems_raise(
			survey->problems, VPORTS_PROBLEM, port,
			"%s has %u Active virtual %s, to which weft gives no routes, P_Keys or "
			"paths",
			port_label(survey->fabric, port).text, live, live == 1 ? "port" : "ports");
	else
		problems_clear(survey->problems, VPORTS_PROBLEM, port);
}

static void conclude(struct vport_probe *probe, uint32_t port, enum smp_outcome outcome)
{
	struct vport_search *search = probe->search;

	survey_note_vendor_outcome(search->survey, port, outcome);
	search->unanswered += outcome == SMP_SILENT || outcome == SMP_UNREACHABLE;
	report(search, port, probe->live);
	*probe = (struct vport_probe){ 0 };
}

/* Index 0 is the physical port. */
static void count_live(struct vport_probe *probe, uint32_t block, const uint8_t *states)
{
	uint32_t first = block * VPORTS_PER_BLOCK;

	for (uint32_t i = MAX(first, 1); i < first + VPORTS_PER_BLOCK && i <= probe->top; i++)
		probe->live += states[i - first] == PORT_ACTIVE;
}

static void on_reply(const struct smp_request *request, const struct smp_result *result)
{
	struct vport_probe *probe = request->owner;
	const union smp_data *data = result->data;
	uint16_t next = 0;
	uint32_t block = 0;

	if (data && request->attribute == NVIDIA_GENERAL_INFO) {
		next = data->general_info.has_virtualization ? NVIDIA_VIRTUALIZATION_INFO : 0;
	} else if (data && request->attribute == NVIDIA_VIRTUALIZATION_INFO) {
		probe->top = data->vport_top;
		next = probe->top ? NVIDIA_VPORT_STATE : 0;
	} else if (data) {
		count_live(probe, request->modifier.block, data->vport_states);
		block = request->modifier.block + 1;
		next = block <= probe->top / VPORTS_PER_BLOCK ? NVIDIA_VPORT_STATE : 0;
	}
	if (next)
		survey_send(probe->search->survey, request->handler, probe, request->subject, next,
			    MODIFIER(.block = block));
	else
		conclude(probe, request->subject, result->outcome);
}

/* Returns whether the port is being asked. */
static bool probe_port(struct vport_search *search, struct vport_probe *probe, uint32_t index)
{
	static const struct smp_handler handler = { .done = on_reply,
						    .queue = QUEUE_BACKGROUND,
						    .optional = true };
	struct survey *survey = search->survey;
	const struct port *port = &survey->fabric->ports[index];
	const struct node *node = fabric_node_of(survey->fabric, index);

	if (node->type != NODE_ADAPTER || !nvidia_made(node->vendor_id) ||
	    !fabric_is_in_service(survey->fabric, index) || survey->ports[index].health.mute)
		return false;
	if (survey_ignores_vendor_gets(survey, index)) {
		search->unanswered++;
		return false;
	}
	probe->search = search;
	/*
	 * Some firmware may announce virtualization only in GeneralInfo, which NVIDIA's SM also
	 * consults.
	 */
	if (port->capabilities2 & CAP2_VIRTUALIZATION)
		survey_send(survey, &handler, probe, index, NVIDIA_VIRTUALIZATION_INFO,
			    ZERO_MODIFIER);
	else
		survey_send(survey, &handler, probe, index, NVIDIA_GENERAL_INFO,
			    MODIFIER(.block = GENERAL_INFO_CAPABILITIES));
	return true;
}

static void begin(struct vport_search *search)
{
	*search = (struct vport_search){ search->survey, .is_running = true, .found = search->found,
					 .began_us = survey_now(search->survey),
					 .next_us = search->is_wanted ? 0 : search->next_us };
}

static void finish(struct vport_search *search)
{
	struct survey *survey = search->survey;
	uint64_t now_us = survey_now(survey);
	uint64_t pause_us =
		search->found ? SECONDS(survey->config->sweep_interval_s) : STANDBY_INTERVAL_US;

	search->is_running = false;
	search->next_us = now_us + MAX(pause_us, REST_FACTOR * (now_us - search->began_us));
}

static uint64_t due_us(const struct vport_search *search)
{
	if (search->is_wanted)
		return 0;
	return search->next_us && (search->found || !search->survey->is_master) ? search->next_us
										: NO_DEADLINE;
}

uint64_t vports_run(struct vport_search *search)
{
	bool is_busy = false;

	if (!search->is_running && survey_now(search->survey) < due_us(search))
		return due_us(search);
	if (!search->is_running)
		begin(search);
	for (struct vport_probe *probe = search->probes; probe < search->probes + VPORT_PROBES;
	     probe++) {
		for (; !probe->search && search->cursor < search->survey->fabric->port_count;
		     search->cursor++)
			if (!probe_port(search, probe, search->cursor))
				report(search, search->cursor, 0);
		is_busy |= probe->search != NULL;
	}
	if (is_busy)
		return NO_DEADLINE;
	finish(search);
	return due_us(search);
}
