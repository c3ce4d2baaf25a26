#include "sweep/discover/link_speeds.h"

#include <assert.h>
#include <sys/param.h>

#include "mad/capabilities.h"
#include "mad/nvidia_devices.h"

static_assert(SPEEDS_SDR == 1 << SPEED_SDR && SPEEDS_FDR10 == 1 << SPEED_FDR10 &&
		      SPEEDS_FDR == 1 << SPEED_FDR && SPEEDS_XDR == 1 << SPEED_XDR,
	      "a set of speeds has a bit for each enum link_speed");
static_assert((int)LINK_SPEEDS_XDR == (int)SPEED_XDR, "link_speeds counts as enum link_speed does");

/* PortInfo's fields for the newer speeds mean nothing unless the end port announces them. */
static unsigned valid_speeds(const struct survey *survey, uint32_t port)
{
	const struct port *agent = &survey->fabric->ports[fabric_end_port_of(survey->fabric, port)];

	if (!(agent->capabilities & CAP_EXTENDED_SPEEDS))
		return SPEEDS_BASIC;
	return SPEEDS_BASIC | SPEEDS_EXTENDED |
	       (agent->capabilities2 & CAP2_EXTENDED_SPEEDS2 ? SPEEDS_XDR : 0);
}

struct port_modes link_speeds_of(const struct survey *survey, uint32_t port)
{
	const struct fdr10_state *fdr10 = &survey->ports[port].fdr10;
	struct port_info info = survey_port_info(survey, port);
	unsigned speeds = (info.speeds_supported & valid_speeds(survey, port)) |
			  (fdr10->supported ? SPEEDS_FDR10 : 0);

	return (struct port_modes){
		.supported = { speeds, info.widths_supported },
		.enabled = { speeds & (info.speeds_enabled | (fdr10->enabled ? SPEEDS_FDR10 : 0)),
			     info.widths_supported & info.widths_enabled },
	};
}

enum link_speed link_speeds_active(const struct survey *survey, uint32_t port,
				   const struct port_info *info)
{
	const struct survey_port *entry = &survey->ports[port];
	uint32_t peer = survey->fabric->ports[port].peer;
	enum link_speed speed = highest_of(info->speeds_active & valid_speeds(survey, port));

	/* It is enough that one end reports FDR10, since the other may not answer. */
	if (speed == SPEED_QDR &&
	    (entry->fdr10.active || (peer != NO_INDEX && survey->ports[peer].fdr10.active)))
		return SPEED_FDR10;
	return speed ?: SPEED_SDR;
}

static bool is_configured(const struct survey *survey)
{
	return survey->config->link_speeds != LINK_MODES_KEEP ||
	       survey->config->link_widths != LINK_MODES_KEEP;
}

void link_speeds_note_enabled(struct survey *survey, uint32_t port, const struct port_info *info)
{
	struct survey_port *entry = &survey->ports[port];

	/*
	 * Only admitted ports are compared, since an end port's first PortInfo lacks the extended
	 * speeds.
	 */
	if (!is_configured(survey) || !entry->writes.admitted || !entry->known ||
	    survey->fabric->ports[port].state == PORT_DOWN)
		return;

	struct port_info before = survey_port_info(survey, port);
	bool differs = info->speeds_enabled != before.speeds_enabled ||
		       info->widths_enabled != before.widths_enabled;

	entry->health.modes_changed |= differs;
	if (differs && survey->is_master)
		survey_request(survey, REASON_COMPARE);
}

void link_speeds_note_training(struct survey *survey, uint32_t port)
{
	struct survey_port *entry = &survey->ports[port];

	entry->health.modes_changed = false;
	entry->fdr10 = (struct fdr10_state){ .asking = entry->fdr10.asking,
					     .is_silent = entry->fdr10.is_silent };
}

/* What is configured */

/* The configured speeds and widths, unless they would leave the two ends with none in common. */
static struct link_modes wanted_modes(const struct survey *survey, uint32_t port,
				      struct port_modes modes)
{
	const struct config *config = survey->config;
	uint32_t peer = survey->fabric->ports[port].peer;
	struct link_modes wanted = modes.enabled, own = modes.supported;

	if (peer == NO_INDEX || !survey->ports[peer].known)
		return wanted;

	struct link_modes far = link_speeds_of(survey, peer).supported;

	if (config->link_widths != LINK_MODES_ALL)
		own.widths &= (2u << config->link_widths) - 1;
	if (config->link_speeds != LINK_MODES_ALL)
		own.speeds &= (2u << config->link_speeds) - 1;
	if (own.speeds & far.speeds & SPEEDS_BASIC)
		wanted.speeds = own.speeds;
	if (own.widths & far.widths)
		wanted.widths = own.widths;
	return wanted;
}

void link_speeds_put(const struct survey *survey, uint32_t port, struct port_info *info)
{
	if (!is_configured(survey))
		return;

	struct port_modes modes = link_speeds_of(survey, port);
	struct link_modes wanted = wanted_modes(survey, port, modes);

	if (wanted.widths != modes.enabled.widths)
		info->new_widths = wanted.widths;
	info->speeds_enabled = modes.enabled.speeds;
	info->toggled_speeds = (modes.enabled.speeds ^ wanted.speeds) & ~SPEEDS_FDR10;
}

/* FDR10 */

static bool wants_fdr10(const struct survey *survey)
{
	return survey->config->link_speeds >= SPEED_FDR10;
}

/*
 * Whether to read ExtendedPortInfo. One end tells whether a link runs at FDR10. The other end
 * matters only if the link could run at FDR10 and does not.
 */
static bool needs_get(const struct survey *survey, uint32_t port)
{
	const struct port *model = &survey->fabric->ports[port];
	const struct fdr10_state *far =
		model->peer == NO_INDEX ? NULL : &survey->ports[model->peer].fdr10;
	uint32_t ceiling = survey->config->link_speeds;

	if (!model->number || model->state == PORT_DOWN || survey->ports[port].fdr10.known)
		return false;
	if (ceiling != LINK_MODES_KEEP)
		return MIN(ceiling, model->speed) <= SPEED_FDR10;
	if (model->speed != SPEED_QDR)
		return false;
	return far && far->known ? far->enabled || !far->supported
				 : survey_can_look_through(survey, port);
}

static bool needs_set(const struct survey *survey, uint32_t port)
{
	const struct fdr10_state *entry = &survey->ports[port].fdr10;

	return survey->config->link_speeds != LINK_MODES_KEEP && entry->known && entry->supported &&
	       entry->enabled != wants_fdr10(survey) && !entry->was_set &&
	       survey_is_ready(survey, port);
}

static void take_speed(struct survey *survey, uint32_t index)
{
	struct port *port = &survey->fabric->ports[index];

	if (!survey->ports[index].known || port->state == PORT_DOWN)
		return;

	struct port_info info = survey_port_info(survey, index);
	enum link_speed speed = link_speeds_active(survey, index, &info);

	if (port->speed != speed && survey->ports[index].writes.admitted)
		survey_request(survey, REASON_ROUTE);
	port->speed = speed;
	survey->ports[index].health.rate_is_stale = true;
}

static void take_fdr10(struct survey *survey, uint32_t port, const struct extended_port_info *info)
{
	struct survey_port *entry = &survey->ports[port];
	bool enabled = info->fdr10_enabled;

	entry->health.modes_changed |= entry->fdr10.known && entry->fdr10.enabled != enabled;
	entry->fdr10.supported = info->fdr10_supported;
	entry->fdr10.enabled = enabled;
	entry->fdr10.active = info->fdr10_active;
	take_speed(survey, port);
	if (survey->fabric->ports[port].peer != NO_INDEX)
		take_speed(survey, survey->fabric->ports[port].peer);
	if (survey->is_master)
		survey_request(survey, REASON_COMPARE);
}

static void fill_fdr10(const struct smp_request *request, union smp_data *data)
{
	data->extended_port_info.fdr10_enabled = wants_fdr10(request->owner);
}

static void see_to_fdr10(struct survey *survey, uint32_t port);

/* An agent is asked about one port at a time, and no more once it has been silent. */
static void on_fdr10(const struct smp_request *request, const struct smp_result *result)
{
	struct survey *survey = request->owner;
	uint32_t port = request->subject, agent = request->target;
	uint32_t last =
		port == agent ? port : agent + fabric_node_of(survey->fabric, agent)->port_count;

	survey->fdr10_requests--;
	survey->ports[agent].fdr10.asking = false;
	survey->ports[agent].fdr10.is_silent = result->outcome == SMP_SILENT;
	if (result->outcome == SMP_UNREACHABLE || !survey_is_there(survey, port))
		return;
	if (result->data)
		take_fdr10(survey, port, &result->data->extended_port_info);
	survey->ports[port].fdr10.known = true;
	survey->ports[port].fdr10.was_set = request->handler->fill;
	if (survey->fabric->ports[port].peer != NO_INDEX)
		see_to_fdr10(survey, survey->fabric->ports[port].peer);
	for (port = agent; port <= last; port++)
		see_to_fdr10(survey, port);
}

static void see_to_fdr10(struct survey *survey, uint32_t port)
{
	static const struct smp_handler get = { .done = on_fdr10,
						.queue = QUEUE_BACKGROUND,
						.optional = true };
	static const struct smp_handler set = { fill_fdr10, on_fdr10, QUEUE_BACKGROUND,
						.optional = true };
	const struct node *node = fabric_node_of(survey->fabric, port);
	struct fdr10_state *agent = &survey->ports[fabric_end_port_of(survey->fabric, port)].fdr10;

	if (agent->asking || agent->is_silent ||
	    !(needs_get(survey, port) || needs_set(survey, port)) ||
	    !nvidia_has_extended_port_info(node->vendor_id, node->device_id))
		return;
	agent->asking = true;
	survey->fdr10_requests++;
	survey_send(survey, needs_get(survey, port) ? &get : &set, survey, port,
		    NVIDIA_EXTENDED_PORT_INFO,
		    MODIFIER(.port = survey->fabric->ports[port].number));
}

static bool awaits_port_info(const struct survey *survey, uint32_t port)
{
	const struct port_reads *reads = &survey->ports[port].reads;

	return reads->stale & STALE_INFO || (reads->reading && reads->latest == STALE_INFO);
}

/* ExtendedPortInfo waits until all the agent's PortInfos are read, since those are more urgent. */
void link_speeds_note_port_info(struct survey *survey, uint32_t port)
{
	uint32_t agent = fabric_end_port_of(survey->fabric, port);
	uint32_t last =
		port == agent ? port : agent + fabric_node_of(survey->fabric, agent)->port_count;
	struct fdr10_state *entry = &survey->ports[agent].fdr10;

	entry->is_due |= needs_get(survey, port) || needs_set(survey, port);
	if (!entry->is_due || (port == agent && !survey->fabric->ports[port].number))
		return;
	for (uint32_t other = agent + 1; other <= last; other++)
		if (other != port && awaits_port_info(survey, other))
			return;
	entry->is_due = false;
	for (uint32_t other = agent; other <= last; other++)
		see_to_fdr10(survey, other);
}

bool link_speeds_is_known(const struct survey *survey, uint32_t port)
{
	const struct port *model = &survey->fabric->ports[port];
	const struct fdr10_state *agent =
		&survey->ports[fabric_end_port_of(survey->fabric, port)].fdr10;

	return survey->ports[port].known && model->state != PORT_DOWN &&
	       !awaits_port_info(survey, port) &&
	       (model->speed != SPEED_QDR || !(agent->is_due || agent->asking));
}

void link_speeds_see_to_all_fdr10(struct survey *survey)
{
	for (uint32_t port = 0;
	     survey->config->link_speeds != LINK_MODES_KEEP && port < survey->fabric->port_count;
	     port++)
		see_to_fdr10(survey, port);
}
