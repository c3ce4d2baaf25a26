#include "sweep/program/vlarb.h"

#include <sys/param.h>

#include "fabric/names.h"
#include "mad/capabilities.h"
#include "routing/vl_share.h"

#define REFUSED "qos-refused"

/*
 * A VLArb table has blocks 1 and 2 for low priority, and 3 and 4 for high (IBA 14.2.5.9). Here they
 * are called parts, and part 0 stands for the port's SL2VL table.
 */
enum { PART_SL2VL, PART_LOW, PART_HIGH = 3, PART_END = 5 };
enum { LANE_WEIGHT = 64 };

static unsigned lanes_at(const struct survey *survey, uint32_t port)
{
	const struct fabric *fabric = survey->fabric;

	return fabric_is_trunk(fabric, port) ? survey->lane_count : 1;
}

/* The index, in the table of its priority, of the part's first entry. */
static unsigned first_entry(const struct survey *survey, unsigned part)
{
	return (part - PART_LOW) % 2 * survey->codec->vlarb_per_block;
}

/* How many of the part's entries the port has. An SL2VL table counts as one. */
static size_t size_of(const struct survey *survey, uint32_t port, unsigned part)
{
	const struct fabric *fabric = survey->fabric;

	if (part == PART_SL2VL)
		return !fabric_is_switch_port(fabric, port) &&
		       fabric->ports[port].capabilities & CAP_SL_MAPPING;

	struct port_info info = survey_port_info(survey, port);
	unsigned first = first_entry(survey, part);
	unsigned capacity = part < PART_HIGH ? info.vlarb_low_capacity : info.vlarb_high_capacity;

	if (!info.has_vlarb || capacity <= first)
		return 0;
	return MIN(capacity - first, survey->codec->vlarb_per_block);
}

/* Each entry of the configured table is repeated for every lane of its class. */
static void compose_weights(const struct survey *survey, uint32_t port, unsigned part,
			    struct vlarb_entry *entries)
{
	static const struct qos_arbitration none, one_class = { { { 0, LANE_WEIGHT } }, 1 };
	const struct qos_port *qos = survey_qos_of(survey, port);
	const struct qos_arbitration *table =
		part < PART_HIGH ? (qos ? &qos->low : &one_class) : (qos ? &qos->high : &none);
	struct vl_place place = { 0, lanes_at(survey, port), survey->fabric->ports[port].data_vls };
	size_t first = first_entry(survey, part), size = size_of(survey, port, part);

	for (size_t i = 0; i < size; i++) {
		size_t entry = (first + i) / place.lane_count;

		place.lane = (first + i) % place.lane_count;
		if (entry >= table->count || place.lane >= place.data_vls)
			continue;
		entries[i].vl = vl_share_pick(table->entries[entry].vl, place);
		entries[i].weight = table->entries[entry].weight;
	}
}

static void compose(const struct survey *survey, uint32_t port, unsigned part, union smp_data *data)
{
	const struct qos_port *qos = survey_qos_of(survey, port);

	if (part != PART_SL2VL)
		compose_weights(survey, port, part, data->vlarb);
	else if (qos)
		data->sl2vl = vl_share_table(
			qos->sl2vl,
			(struct vl_place){ 0, 1, survey->fabric->ports[port].data_vls });
}

static void fill(const struct smp_request *request, union smp_data *data)
{
	compose(request->owner, request->subject, request->modifier.block, data);
}

static void send_part(struct survey *survey, const struct smp_handler *handler, uint32_t port,
		      unsigned part)
{
	if (part == PART_SL2VL)
		survey_send(survey, handler, survey, port, UMAD_SM_ATTR_SLVL_TABLE, ZERO_MODIFIER);
	else
		survey_send(survey, handler, survey, port, UMAD_SM_ATTR_VL_ARB_TABLE,
			    MODIFIER(.block = part, .port = survey->fabric->ports[port].number));
}

static void go_on(struct survey *survey, uint32_t port, unsigned part);

static void on_written(const struct smp_request *request, const struct smp_result *result)
{
	struct survey *survey = request->owner;
	uint32_t port = request->subject;

	if (result->data) {
		go_on(survey, port, request->modifier.block + 1);
		return;
	}
	/*
	 * A timeout counts against this table alone, and not the agent, or the link would not come
	 * up.
	 */
	survey_write_failed(survey, port, FAILED_ARBITRATION, result);
	if (result->outcome == SMP_REJECTED ||
	    survey_keeps_failing(survey, port, FAILED_ARBITRATION)) {
		survey->has_qos_refusal = true;
		problems_raise(survey->problems, REFUSED, port, "%s does not take its %s table: %s",
			       port_label(survey->fabric, port).text,
			       request->attribute == UMAD_SM_ATTR_SLVL_TABLE ? "SL2VL"
									     : "VL arbitration",
			       smp_failure_text(result));
	}
}

static const struct smp_handler writer = { fill, on_written, .queue = QUEUE_PORTS };

static bool is_as_wanted(const struct smp_request *request, const union smp_data *read)
{
	unsigned part = request->modifier.block;
	union smp_data wanted = { .vlarb = { { 0 } } };

	fill(request, &wanted);
	if (part == PART_SL2VL)
		return wanted.sl2vl == read->sl2vl;
	return !memcmp(wanted.vlarb, read->vlarb,
		       size_of(request->owner, request->subject, part) * sizeof(*wanted.vlarb));
}

static void on_read(const struct smp_request *request, const struct smp_result *result)
{
	if (result->data && !is_as_wanted(request, result->data))
		send_part(request->owner, &writer, request->subject, request->modifier.block);
	else
		on_written(request, result);
}

/* A port in service may well have its tables already, so it is read first. */
static void go_on(struct survey *survey, uint32_t port, unsigned part)
{
	static const struct smp_handler reader = { .done = on_read, .queue = QUEUE_PORTS };

	while (part < PART_END && !size_of(survey, port, part))
		part++;
	if (part == PART_END)
		survey->ports[port].writes.arbitrated = true;
	else if (survey_is_ready(survey, port))
		send_part(survey,
			  survey->fabric->ports[port].state == PORT_ACTIVE ? &reader : &writer,
			  port, part);
}

static bool is_due(const struct survey *survey, uint32_t port)
{
	const struct fabric *fabric = survey->fabric;

	if (survey->ports[port].writes.arbitrated || !survey->ports[port].writes.admitted ||
	    (fabric->ports[port].number ? fabric->ports[port].peer == NO_INDEX
					: fabric_is_base_port0(fabric, port)))
		return false;
	return survey->config->qos.enabled || lanes_at(survey, port) > 1;
}

static bool is_in_use(const struct survey *survey)
{
	return survey->config->qos.enabled || survey->lane_count > 1;
}

void vlarb_write(struct survey *survey, const struct plan *plan)
{
	bool relaned = survey->lane_count != plan->lane_count;

	survey->lane_count = plan->lane_count;
	for (uint32_t port = 0; is_in_use(survey) && port < survey->fabric->port_count; port++) {
		survey->ports[port].writes.arbitrated &= !relaned;
		if (is_due(survey, port) && survey_can_write(survey, port, FAILED_ARBITRATION))
			go_on(survey, port, PART_SL2VL);
	}
}

uint32_t vlarb_unfinished(struct survey *survey)
{
	bool is_any_due = false;
	uint32_t count = 0;

	if (!is_in_use(survey) && !survey->has_qos_refusal)
		return 0;
	for (uint32_t port = 0; port < survey->fabric->port_count; port++) {
		if (is_due(survey, port)) {
			is_any_due = true;
			count += !survey->ports[fabric_end_port_of(survey->fabric, port)]
					  .health.mute;
		} else if (survey->has_qos_refusal) {
			problems_clear(survey->problems, REFUSED, port);
		}
	}
	survey->has_qos_refusal &= is_any_due;
	return count;
}

void vlarb_cached_block(const struct survey *survey, uint32_t port, unsigned part,
			union smp_data *data)
{
	if (survey->ports[port].writes.arbitrated && part < PART_END)
		compose(survey, port, part, data);
}
