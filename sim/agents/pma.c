#include "sim/agents/pma.h"

#include <errno.h>
#include <strings.h>

#include "mad/smp.h"
#include "sim/agents/traps.h"
#include "sim/port_counters.h"

enum { PORT_SELECT = 1, COUNTER_SELECT = 2, COUNTER_SELECT2 = 18, ALL_PORTS = 0xff };
enum { CAP_ALL_PORTS = 0x100, CAP_EXTENDED_COUNTERS = 0x200, CAP_TRANSMIT_WAIT = 0x1000 };
enum { PMA_DATA_SIZE = 192, RESPONSE_TIME = 18, NARROW_TRAFFIC_KINDS = SIM_PACKETS_IN + 1 };

static const enum MAD_FIELDS error_fields[SIM_ERROR_KINDS] = {
	IB_PC_ERR_SYM_F,	IB_PC_LINK_RECOVERS_F,	IB_PC_LINK_DOWNED_F,
	IB_PC_ERR_RCV_F,	IB_PC_ERR_PHYSRCV_F,	IB_PC_ERR_SWITCH_REL_F,
	IB_PC_XMT_DISCARDS_F,	IB_PC_ERR_XMTCONSTR_F,	IB_PC_ERR_RCVCONSTR_F,
	IB_PC_ERR_LOCALINTEG_F, IB_PC_ERR_EXCESS_OVR_F, IB_PC_VL15_DROPPED_F,
};

static const enum MAD_FIELDS narrow_fields[NARROW_TRAFFIC_KINDS] = {
	IB_PC_XMT_BYTES_F,
	IB_PC_RCV_BYTES_F,
	IB_PC_XMT_PKTS_F,
	IB_PC_RCV_PKTS_F,
};

static const enum MAD_FIELDS wide_fields[SIM_TRAFFIC_KINDS] = {
	IB_PC_EXT_XMT_BYTES_F, IB_PC_EXT_RCV_BYTES_F, IB_PC_EXT_XMT_PKTS_F,  IB_PC_EXT_RCV_PKTS_F,
	IB_PC_EXT_XMT_UPKTS_F, IB_PC_EXT_RCV_UPKTS_F, IB_PC_EXT_XMT_MPKTS_F, IB_PC_EXT_RCV_MPKTS_F,
};

static void clear(struct sim_settings *set, const uint8_t *data, bool extended)
{
	unsigned select = get16(data + COUNTER_SELECT);
	unsigned traffic = extended ? select : select >> SIM_ERROR_KINDS;

	for (unsigned kind = 0; kind < SIM_TRAFFIC_KINDS; kind++)
		if (traffic >> kind & 1)
			set->traffic[kind] = 0;
	if (extended)
		return;
	for (unsigned kind = 0; kind < SIM_ERROR_KINDS; kind++)
		if (select >> kind & 1)
			set->errors[kind] = 0;
	if (data[COUNTER_SELECT2] & 1)
		set->transmit_wait = 0;
}

static void add_field(uint8_t *data, enum MAD_FIELDS field, uint64_t amount, uint32_t limit)
{
	field_set(data, field, sim_add_up_to(field_get(data, field), amount, limit));
}

static void add_narrow(uint8_t *data, const struct sim_settings *set)
{
	for (unsigned kind = 0; kind < SIM_ERROR_KINDS; kind++)
		add_field(data, error_fields[kind], set->errors[kind], sim_error_limit(kind));
	for (unsigned kind = 0; kind < NARROW_TRAFFIC_KINDS; kind++)
		add_field(data, narrow_fields[kind], set->traffic[kind], UINT32_MAX);
	add_field(data, IB_PC_XMT_WAIT_F, set->transmit_wait, UINT32_MAX);
}

static void add_wide(uint8_t *data, const struct sim_settings *set)
{
	for (unsigned kind = 0; kind < SIM_TRAFFIC_KINDS; kind++)
		field_set64(data, wide_fields[kind],
			    sim_add_up_to(field_get64(data, wide_fields[kind]), set->traffic[kind],
					  UINT64_MAX));
}

static void serve_counters(struct sim_request *request, bool extended)
{
	struct sim *sim = request->sim;
	const struct node *node = fabric_node_of(sim->fabric, request->port);
	uint8_t *data = request->data;
	unsigned number = data[PORT_SELECT];
	uint32_t first = number ? node->first_port + number : request->port, last = first;

	if (number == ALL_PORTS && node->type == NODE_SWITCH) {
		first = node->first_port + 1;
		last = node->first_port + node->port_count;
	} else if (number > node->port_count) {
		sim_refuse_value(request, "PortSelect names no port");
		return;
	}
	for (uint32_t port = first; port <= last && request->is_set; port++)
		clear(&sim->ports[port].set, data, extended);
	memset(data + 4, 0, PMA_DATA_SIZE - 4);
	for (uint32_t port = first; port <= last; port++)
		(extended ? add_wide : add_narrow)(data, &sim->ports[port].set);
}

static void serve_class_port_info(struct sim_request *request)
{
	bool is_switch = fabric_is_switch_port(request->sim->fabric, request->port);
	uint8_t *info = memset(request->data, 0, PMA_DATA_SIZE);

	info[0] = info[1] = 1; /* Base and class version. */
	put16(info + 2,
	      CAP_EXTENDED_COUNTERS | CAP_TRANSMIT_WAIT | (is_switch ? CAP_ALL_PORTS : 0));
	put32(info + 4, RESPONSE_TIME);
}

void sim_pma_serve(struct sim_request *request)
{
	if (request->attribute == IB_GSI_PORT_COUNTERS)
		serve_counters(request, false);
	else if (request->attribute == IB_GSI_PORT_COUNTERS_EXT)
		serve_counters(request, true);
	else if (request->attribute == UMAD_ATTR_CLASS_PORT_INFO && !request->is_set)
		serve_class_port_info(request);
	else
		sim_refuse(request, UMAD_STATUS_ATTR_NOT_SUPPORTED,
			   "the performance agent has no such attribute");
}

static int find_field(const enum MAD_FIELDS *fields, int count, const char *name)
{
	while (count-- && strcasecmp(mad_field_name(fields[count]), name) != 0)
		;
	return count;
}

int sim_pma_add(struct sim *sim, uint32_t port, const char *name, uint64_t amount)
{
	struct sim_settings *set = &sim->ports[port].set;
	int error = find_field(error_fields, SIM_ERROR_KINDS, name);
	int traffic = find_field(wide_fields, SIM_TRAFFIC_KINDS, name);

	if (error >= 0)
		sim_add_errors(sim, port, error, amount);
	else if (traffic >= 0)
		set->traffic[traffic] = sim_add_up_to(set->traffic[traffic], amount, UINT64_MAX);
	else if (!strcasecmp(mad_field_name(IB_PC_XMT_WAIT_F), name))
		set->transmit_wait = sim_add_up_to(set->transmit_wait, amount, UINT32_MAX);
	else
		return -ENOENT;
	/*
	 * These two counters count how often a threshold was exceeded, which is also the event that
	 * traps 129 and 130 report.
	 */
	if (amount && error == SIM_LINK_INTEGRITY_ERRORS)
		sim_trap_port(sim, port, SIM_TRAP_LINK_INTEGRITY);
	if (amount && error == SIM_BUFFER_OVERRUNS)
		sim_trap_port(sim, port, SIM_TRAP_BUFFER_OVERRUN);
	return 0;
}
