#include "sweep/discover/link_speeds.h"

#include <assert.h>
#include <sys/param.h>

#include "mad/capabilities.h"
#include "mad/encoding.h"
#include "mad/nvidia.h"
#include "util/alloc.h"

/* In LinkSpeedExtEnabled and Enabled2, 0 means no change, so "none" has a code of its own. */
enum { NO_EXTENDED = 30, NO_EXTENDED2 = 6 };
enum { PLAIN_BITS = 7, EXTENDED_BITS = 15, ENABLED2_FIELD = 7, WIDTH_BITS = 0x1f };

static_assert((int)LINK_SPEEDS_XDR == (int)SPEED_XDR, "link_speeds counts as enum link_speed does");

static const struct port *agent_of(const struct survey *survey, uint32_t port)
{
	return &survey->fabric->ports[fabric_end_port_of(survey->fabric, port)];
}

static bool has_extended(const struct port *agent)
{
	return agent->capabilities & CAP_EXTENDED_SPEEDS;
}

static bool has_extended2(const struct port *agent)
{
	return has_extended(agent) && agent->capabilities2 & CAP2_EXTENDED_SPEEDS2;
}

/* Each field has a bit for each of its speeds, from the slowest. */
static unsigned merge(const struct port *agent, unsigned plain, bool fdr10, unsigned extended,
		      unsigned extended2)
{
	return (plain & PLAIN_BITS) << SPEED_SDR | fdr10 << SPEED_FDR10 |
	       (has_extended(agent) ? (extended & EXTENDED_BITS) << SPEED_FDR : 0) |
	       (has_extended2(agent) ? (extended2 & 1) << SPEED_XDR : 0);
}

struct link_modes link_speeds_supported(const struct survey *survey, uint32_t port)
{
	const struct survey_port *record = &survey->ports[port];

	return (struct link_modes){
		merge(agent_of(survey, port),
		      field_get(record->info, IB_PORT_LINK_SPEED_SUPPORTED_F),
		      record->fdr10.supported,
		      field_get(record->info, IB_PORT_LINK_SPEED_EXT_SUPPORTED_F),
		      record->info[PORT_INFO_SPEEDS2] >> SPEEDS2_SUPPORTED_SHIFT),
		field_get(record->info, IB_PORT_LINK_WIDTH_SUPPORTED_F) & WIDTH_BITS,
	};
}

struct link_modes link_speeds_enabled(const struct survey *survey, uint32_t port)
{
	const struct survey_port *record = &survey->ports[port];
	unsigned extended = field_get(record->info, IB_PORT_LINK_SPEED_EXT_ENABLED_F);
	struct link_modes modes = link_speeds_supported(survey, port);

	modes.speeds &=
		merge(agent_of(survey, port), field_get(record->info, IB_PORT_LINK_SPEED_ENABLED_F),
		      record->fdr10.enabled, extended == NO_EXTENDED ? 0 : extended,
		      record->info[PORT_INFO_SPEEDS2]);
	modes.widths &= field_get(record->info, IB_PORT_LINK_WIDTH_ENABLED_F);
	return modes;
}

enum link_speed link_speeds_active(const struct survey *survey, uint32_t port)
{
	const struct survey_port *record = &survey->ports[port];
	uint32_t peer = survey->fabric->ports[port].peer;
	enum link_speed speed = fastest_of(
		merge(agent_of(survey, port), field_get(record->info, IB_PORT_LINK_SPEED_ACTIVE_F),
		      false, field_get(record->info, IB_PORT_LINK_SPEED_EXT_ACTIVE_F),
		      port_info_speed2_active(record->info) != 0));

	/* One end's word is enough, since the other may not answer. */
	if (speed == SPEED_QDR &&
	    (record->fdr10.active || (peer != NO_INDEX && survey->ports[peer].fdr10.active)))
		return SPEED_FDR10;
	return speed ?: SPEED_SDR;
}

static bool is_configured(const struct survey *survey)
{
	return survey->config->link_speeds != LINK_MODES_KEEP ||
	       survey->config->link_widths != LINK_MODES_KEEP;
}

void link_speeds_note_enabled(struct survey *survey, uint32_t port, const uint8_t *info)
{
	static const enum MAD_FIELDS fields[] = { IB_PORT_LINK_WIDTH_ENABLED_F,
						  IB_PORT_LINK_SPEED_ENABLED_F,
						  IB_PORT_LINK_SPEED_EXT_ENABLED_F };
	struct survey_port *record = &survey->ports[port];
	bool differs = (record->info[PORT_INFO_SPEEDS2] ^ info[PORT_INFO_SPEEDS2]) & ENABLED2_FIELD;

	/* An end port's first PortInfo is read without extended speeds. */
	if (!is_configured(survey) || !record->writes.admitted || !record->known ||
	    survey->fabric->ports[port].state == PORT_DOWN)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		differs |= field_get(info, fields[i]) != field_get(record->info, fields[i]);
	record->health.modes_changed |= differs;
	if (differs && survey->is_master)
		survey_request(survey, REASON_COMPARE);
}

void link_speeds_note_training(struct survey *survey, uint32_t port)
{
	struct survey_port *record = &survey->ports[port];

	record->health.modes_changed = false;
	record->fdr10 = (struct fdr10_record){ .asking = record->fdr10.asking,
					       .is_silent = record->fdr10.is_silent };
}

/* What is configured */

/* What would leave the two ends with nothing in common is not done. */
static struct link_modes wanted_modes(const struct survey *survey, uint32_t port)
{
	const struct config *config = survey->config;
	uint32_t peer = survey->fabric->ports[port].peer;
	struct link_modes modes = link_speeds_enabled(survey, port);

	if (peer == NO_INDEX || !survey->ports[peer].known)
		return modes;

	struct link_modes own = link_speeds_supported(survey, port),
			  far = link_speeds_supported(survey, peer);

	for (unsigned width = 1; width <= own.widths; width <<= 1)
		if (width_from_code(width) > config->link_widths)
			own.widths &= ~width;
	if (config->link_speeds != LINK_MODES_ALL)
		own.speeds &= (2u << config->link_speeds) - 1;
	if (own.speeds & far.speeds & PLAIN_BITS << SPEED_SDR)
		modes.speeds = own.speeds;
	if (own.widths & far.widths)
		modes.widths = own.widths;
	return modes;
}

void link_speeds_put(const struct survey *survey, uint32_t port, uint8_t *info)
{
	if (!is_configured(survey))
		return;

	struct link_modes enabled = link_speeds_enabled(survey, port),
			  wanted = wanted_modes(survey, port);
	unsigned changed = enabled.speeds ^ wanted.speeds;

	if (wanted.widths != enabled.widths)
		field_set(info, IB_PORT_LINK_WIDTH_ENABLED_F, wanted.widths);
	if (changed >> SPEED_SDR & PLAIN_BITS)
		field_set(info, IB_PORT_LINK_SPEED_ENABLED_F,
			  wanted.speeds >> SPEED_SDR & PLAIN_BITS);
	if (changed >> SPEED_FDR & EXTENDED_BITS)
		field_set(info, IB_PORT_LINK_SPEED_EXT_ENABLED_F,
			  (wanted.speeds >> SPEED_FDR & EXTENDED_BITS) ?: NO_EXTENDED);
	if (changed >> SPEED_XDR)
		info[PORT_INFO_SPEEDS2] = (info[PORT_INFO_SPEEDS2] & ~ENABLED2_FIELD) |
					  (wanted.speeds >> SPEED_XDR ?: NO_EXTENDED2);
}

/* FDR10 */

static bool wants_fdr10(const struct survey *survey)
{
	return survey->config->link_speeds >= SPEED_FDR10;
}

/* One end tells what a link runs at. The other matters only if that could run at FDR10, and does
 * not. */
static bool needs_get(const struct survey *survey, uint32_t port)
{
	const struct port *model = &survey->fabric->ports[port];
	const struct fdr10_record *far =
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
	const struct fdr10_record *record = &survey->ports[port].fdr10;

	return survey->config->link_speeds != LINK_MODES_KEEP && record->known &&
	       record->supported && record->enabled != wants_fdr10(survey) && !record->was_set &&
	       survey_is_ready(survey, port);
}

static void take_speed(struct survey *survey, uint32_t index)
{
	struct port *port = &survey->fabric->ports[index];

	if (!survey->ports[index].known || port->state == PORT_DOWN)
		return;
	if (port->speed != link_speeds_active(survey, index) &&
	    survey->ports[index].writes.admitted)
		survey_request(survey, REASON_ROUTE);
	port->speed = link_speeds_active(survey, index);
	survey->ports[index].health.off_best = true;
}

static void take_fdr10(struct survey *survey, uint32_t port, const uint8_t *info)
{
	struct survey_port *record = &survey->ports[port];
	bool enabled = info[MLNX_ENABLED] & MLNX_FDR10;

	record->health.modes_changed |= record->fdr10.known && record->fdr10.enabled != enabled;
	record->fdr10.supported = info[MLNX_SUPPORTED] & MLNX_FDR10;
	record->fdr10.enabled = enabled;
	record->fdr10.active = info[MLNX_ACTIVE] & MLNX_FDR10;
	take_speed(survey, port);
	if (survey->fabric->ports[port].peer != NO_INDEX)
		take_speed(survey, survey->fabric->ports[port].peer);
	if (survey->is_master)
		survey_request(survey, REASON_COMPARE);
}

static void fill_fdr10(const struct smp_request *request, uint8_t *info)
{
	info[MLNX_CHANGE] = MLNX_FDR10;
	info[MLNX_ENABLED] = wants_fdr10(request->owner) ? MLNX_FDR10 : 0;
}

static void see_to_fdr10(struct survey *survey, uint32_t port);

/* An agent is asked about one port at a time, and no more once it has been silent. */
static void on_fdr10(const struct smp_request *request, const struct smp_result *result)
{
	struct survey *survey = request->owner;
	uint32_t port = request->subject, agent = request->target;
	uint32_t last =
		port == agent ? port : agent + fabric_node_of(survey->fabric, agent)->port_count;

	survey->ports[agent].fdr10.asking = false;
	survey->ports[agent].fdr10.is_silent = result->outcome == SMP_SILENT;
	if (result->outcome == SMP_UNREACHABLE || !survey_is_there(survey, port))
		return;
	if (result->data)
		take_fdr10(survey, port, result->data);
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
	struct fdr10_record *agent = &survey->ports[fabric_end_port_of(survey->fabric, port)].fdr10;

	if (agent->asking || agent->is_silent ||
	    !(needs_get(survey, port) || needs_set(survey, port)) ||
	    !nvidia_has_extended_port_info(node->vendor_id, node->device_id))
		return;
	agent->asking = true;
	survey_send(survey, needs_get(survey, port) ? &get : &set, survey, port,
		    NVIDIA_EXTENDED_PORT_INFO, survey->fabric->ports[port].number);
}

static bool awaits_port_info(const struct survey *survey, uint32_t port)
{
	const struct port_reads *reads = &survey->ports[port].reads;

	return reads->stale & STALE_INFO || (reads->reading && reads->latest == STALE_INFO);
}

/* An agent serves one SMP at a time, and discovery's are the more urgent. */
void link_speeds_note_port_info(struct survey *survey, uint32_t port)
{
	uint32_t agent = fabric_end_port_of(survey->fabric, port);
	uint32_t last =
		port == agent ? port : agent + fabric_node_of(survey->fabric, agent)->port_count;
	struct fdr10_record *record = &survey->ports[agent].fdr10;

	record->is_due |= needs_get(survey, port) || needs_set(survey, port);
	if (!record->is_due || (port == agent && !survey->fabric->ports[port].number))
		return;
	for (uint32_t other = agent + 1; other <= last; other++)
		if (other != port && awaits_port_info(survey, other))
			return;
	record->is_due = false;
	for (uint32_t other = agent; other <= last; other++)
		see_to_fdr10(survey, other);
}

void link_speeds_see_to_all_fdr10(struct survey *survey)
{
	for (uint32_t port = 0;
	     survey->config->link_speeds != LINK_MODES_KEEP && port < survey->fabric->port_count;
	     port++)
		see_to_fdr10(survey, port);
}
