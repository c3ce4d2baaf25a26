#include "sim/program/raw_ports.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "fabric/lookup.h"
#include "mad/smp.h"
#include "sim/program/raw_frames.h"
#include "util/alloc.h"

/* Packets for a driver are dropped while it has this many bytes unread. */
enum { BACKLOG_BYTES = 16 << 20 };

struct driver {
	LIST_ENTRY(driver) link;
	struct sim_software software;
	struct emulation *emulation;
	struct bufferevent *stream;
	bool has_left;
	uint32_t port; /* NO_INDEX until the driver attaches. */
	uint32_t capabilities; /* The CapabilityMask bits that the driver has set. */
	struct raw_state told;
};

struct raw_ports {
	struct emulation *emulation;
	struct event_base *base;
	LIST_HEAD(, driver) drivers;
	struct {
		struct raw_header header;
		union {
			struct raw_packet packet;
			char bytes[RAW_MAX_BODY + 1]; /* One more byte for the NUL after a text. */
		};
	} frame; /* The frame being served. */
};

static void put_header(struct driver *driver, enum raw_type type, uint64_t value, size_t size)
{
	struct raw_header header = { type, size, value };

	bufferevent_write(driver->stream, &header, sizeof(header));
}

static void put_frame(struct driver *driver, enum raw_type type, uint64_t value, const void *body,
		      size_t size)
{
	put_header(driver, type, value, size);
	bufferevent_write(driver->stream, body, size);
}

static void tell_state(struct driver *driver)
{
	const struct sim *sim = driver->emulation->sim;
	const struct node *node = fabric_node_of(sim_fabric(sim), driver->port);
	struct raw_state state = { node->guid, node->system_guid, .device_id = node->device_id };
	const uint16_t *pkeys;
	const uint64_t *guids;

	state.pkey_count = MIN(sim_pkeys(sim, driver->port, &pkeys), RAW_MAX_PKEYS);
	state.guid_count = MIN(sim_guids(sim, driver->port, &guids), RAW_MAX_GUIDS);
	memcpy(state.pkeys, pkeys, state.pkey_count * sizeof(*pkeys));
	memcpy(state.guids, guids, state.guid_count * sizeof(*guids));
	memcpy(state.description, node->description, sizeof(state.description));
	sim_port_info(sim, driver->port, state.port_info);
	if (memcmp(&state, &driver->told, sizeof(state)) != 0)
		put_frame(driver, RAW_STATE, 0, &state, sizeof(state));
	driver->told = state;
}

/*
 * An end node moves the hop pointer when it sends or receives a directed SMP. The emulator does
 * that step for its ports, and a real kernel does it too (core/smi.c), so one of the two is undone
 * here.
 */
static void undo_hop(struct sim_packet *packet)
{
	uint8_t *mad = packet->mad;

	if (!packet->destination_qp && packet->dlid == PERMISSIVE_LID &&
	    mad[MAD_CLASS] == UMAD_CLASS_SUBN_DIRECTED_ROUTE)
		mad[SMP_HOP_POINTER] += get16(mad + MAD_STATUS) & UMAD_SMP_DIRECTION ? 1 : -1;
}

static void on_packet(struct sim_software *software, uint32_t port, const struct sim_packet *packet)
{
	struct driver *driver = CONTAINER_OF(software, struct driver, software);
	struct sim_packet copy = *packet;
	bool is_mad = copy.destination_qp <= GSI_QP;
	size_t size = is_mad ? MAD_SIZE : copy.payload_size;
	struct raw_packet raw = { .source_qp = copy.source_qp,
				  .destination_qp = copy.destination_qp,
				  .qkey = copy.qkey,
				  .flow_label = copy.flow_label,
				  .slid = copy.slid,
				  .dlid = copy.dlid,
				  .pkey = copy.pkey,
				  .sl = copy.sl,
				  .has_grh = copy.has_grh,
				  .hop_limit = copy.hop_limit,
				  .traffic_class = copy.traffic_class };

	if (evbuffer_get_length(bufferevent_get_output(driver->stream)) > BACKLOG_BYTES)
		return;
	memcpy(raw.sgid, copy.sgid, sizeof(raw.sgid));
	memcpy(raw.dgid, copy.dgid, sizeof(raw.dgid));
	undo_hop(&copy);
	tell_state(driver);
	put_header(driver, RAW_PACKET, 0, sizeof(raw) + size);
	bufferevent_write(driver->stream, &raw, sizeof(raw));
	if (size)
		bufferevent_write(driver->stream, is_mad ? copy.mad : copy.payload, size);
}

static void on_event(struct sim_software *software, uint32_t port, enum sim_event event)
{
	static const enum raw_event events[] = {
		[SIM_EVENT_ACTIVE] = RAW_ACTIVE,
		[SIM_EVENT_DOWN] = RAW_DOWN,
		[SIM_EVENT_LID_CHANGE] = RAW_LID_CHANGE,
		[SIM_EVENT_SM_CHANGE] = RAW_SM_CHANGE,
		[SIM_EVENT_PKEY_CHANGE] = RAW_PKEY_CHANGE,
		[SIM_EVENT_GID_CHANGE] = RAW_GID_CHANGE,
		[SIM_EVENT_REREGISTER] = RAW_REREGISTER,
		/*
		 * The real kernel did not reboot. This event makes it read the port's tables again.
		 */
		[SIM_EVENT_REBOOT] = RAW_REREGISTER,
	};
	struct driver *driver = CONTAINER_OF(software, struct driver, software);

	if (event == SIM_EVENT_REBOOT)
		sim_modify_capabilities(driver->emulation->sim, port, driver->capabilities, 0);
	tell_state(driver);
	put_header(driver, RAW_EVENT, events[event], 0);
}

static int attach(struct driver *driver, const char *name, struct error *err)
{
	struct sim *sim = driver->emulation->sim;
	const struct fabric *fabric = sim_fabric(sim);
	struct place place;
	int rc = fabric_lookup(fabric, name, &place, err);

	if (rc)
		return rc;
	if (fabric->nodes[place.node].type == NODE_SWITCH)
		return error_set(err, -EINVAL, "%s is a switch", name);
	if (!place_is_one_port(fabric, place))
		place.port = fabric_port_at(fabric, place.node, 1);
	if (!sim_attach_port(sim, place.port, &driver->software))
		return error_set(err, -EBUSY, "%s has a driver already", name);
	sim_kernel_remove_device(driver->emulation->kernel, place.node, true);
	driver->port = place.port;
	driver->told = (struct raw_state){ 0 };
	tell_state(driver);
	return 0;
}

static void detach(struct driver *driver)
{
	if (driver->port == NO_INDEX)
		return;
	sim_detach_port(driver->emulation->sim, driver->port);
	sim_modify_capabilities(driver->emulation->sim, driver->port, 0, driver->capabilities);
	driver->port = NO_INDEX;
	driver->capabilities = 0;
}

static int send_packet(struct driver *driver, const struct raw_packet *raw, size_t size,
		       struct error *err)
{
	if (size < sizeof(*raw) ||
	    (raw->destination_qp <= GSI_QP && size != sizeof(*raw) + MAD_SIZE))
		return error_set(err, -EINVAL, "a packet of %zu bytes has the wrong size", size);

	struct sim_packet packet = { .slid = raw->slid,
				     .dlid = raw->dlid,
				     .pkey = raw->pkey,
				     .sl = raw->sl & 15,
				     .source_qp = raw->source_qp,
				     .destination_qp = raw->destination_qp,
				     .qkey = raw->qkey,
				     .has_grh = raw->has_grh,
				     .hop_limit = raw->hop_limit,
				     .traffic_class = raw->traffic_class,
				     .flow_label = raw->flow_label };

	memcpy(packet.sgid, raw->sgid, sizeof(packet.sgid));
	memcpy(packet.dgid, raw->dgid, sizeof(packet.dgid));
	if (packet.destination_qp <= GSI_QP) {
		memcpy(packet.mad, raw + 1, MAD_SIZE);
	} else {
		packet.payload = raw + 1;
		packet.payload_size = size - sizeof(*raw);
	}
	undo_hop(&packet);
	/* The result is ignored: on a real link, a bad directed route is silently lost. */
	sim_send(driver->emulation->sim, driver->port, &packet);
	return 0;
}

static int ask_agents(struct driver *driver, const struct raw_header *header, char *mad,
		      struct error *err)
{
	if (header->size != MAD_SIZE)
		return error_set(err, -EINVAL, "a MAD has %d bytes, not %u", MAD_SIZE,
				 header->size);

	enum sim_verdict verdict =
		sim_ask_agents(driver->emulation->sim, driver->port, (uint8_t *)mad);

	tell_state(driver);
	put_frame(driver, verdict == SIM_TO_SOFTWARE ? RAW_DECLINED : RAW_ANSWER, header->value,
		  mad, verdict == SIM_ANSWER ? MAD_SIZE : 0);
	return 0;
}

static int serve_frame(struct raw_ports *ports, struct driver *driver, struct error *err)
{
	const struct raw_header *header = &ports->frame.header;
	struct sim *sim = ports->emulation->sim;
	char *body = ports->frame.bytes;

	body[header->size] = '\0';
	if ((header->type == RAW_ATTACH) != (driver->port == NO_INDEX))
		return error_set(err, -EPROTO, "a driver attaches first, and only once");
	switch (header->type) {
	case RAW_ATTACH:
		return attach(driver, body, err);
	case RAW_DETACH:
		detach(driver);
		put_header(driver, RAW_DETACHED, 0, 0);
		return 0;
	case RAW_PACKET:
		return send_packet(driver, &ports->frame.packet, header->size, err);
	case RAW_ASK:
		return ask_agents(driver, header, body, err);
	case RAW_SET_CAPABILITIES:
		driver->capabilities |= header->value;
		sim_modify_capabilities(sim, driver->port, header->value, 0);
		return 0;
	case RAW_CLEAR_CAPABILITIES:
		driver->capabilities &= ~header->value;
		sim_modify_capabilities(sim, driver->port, 0, header->value);
		return 0;
	case RAW_DESCRIBE:
		sim_set_description(sim, sim_fabric(sim)->ports[driver->port].node, body);
		return 0;
	default:
		return error_set(err, -EPROTO, "a driver sends no frame of type %u", header->type);
	}
}

/* Serves one frame. Returns false if no complete frame is waiting. */
static bool serve_next(struct raw_ports *ports, struct driver *driver)
{
	struct evbuffer *input = bufferevent_get_input(driver->stream);
	struct raw_header *header = &ports->frame.header;
	struct error err;
	int rc;

	if (evbuffer_copyout(input, header, sizeof(*header)) != sizeof(*header))
		return false;
	if (header->size > RAW_MAX_BODY) {
		evbuffer_drain(input, evbuffer_get_length(input));
		rc = error_set(&err, -EMSGSIZE, "a frame's body has at most %d bytes, not %u",
			       RAW_MAX_BODY, header->size);
	} else if (evbuffer_get_length(input) < sizeof(*header) + header->size) {
		return false;
	} else {
		evbuffer_remove(input, &ports->frame, sizeof(*header) + header->size);
		rc = serve_frame(ports, driver, &err);
	}
	if (rc) {
		detach(driver);
		put_frame(driver, RAW_DETACHED, 0, err.text, strlen(err.text));
	}
	return true;
}

static void drop_driver(struct driver *driver)
{
	detach(driver);
	bufferevent_free(driver->stream);
	LIST_REMOVE(driver, link);
	free(driver);
}

void raw_ports_run(struct raw_ports *ports)
{
	for (struct driver *driver = LIST_FIRST(&ports->drivers), *next; driver; driver = next) {
		next = LIST_NEXT(driver, link);
		while (serve_next(ports, driver))
			continue;
		if (driver->has_left)
			drop_driver(driver);
		else if (driver->port != NO_INDEX)
			tell_state(driver);
	}
}

static void on_stream_end(struct bufferevent *stream, short what, void *driver)
{
	((struct driver *)driver)->has_left = true;
}

void raw_ports_add(struct raw_ports *ports, int fd)
{
	struct driver *driver = xcalloc(1, sizeof(*driver));

	driver->software = (struct sim_software){ on_packet, on_event };
	driver->emulation = ports->emulation;
	driver->port = NO_INDEX;
	driver->stream = bufferevent_socket_new(ports->base, fd, BEV_OPT_CLOSE_ON_FREE);
	bufferevent_setcb(driver->stream, NULL, NULL, on_stream_end, driver);
	bufferevent_enable(driver->stream, EV_READ);
	LIST_INSERT_HEAD(&ports->drivers, driver, link);
}

struct raw_ports *raw_ports_create(struct emulation *emulation, struct event_base *base)
{
	struct raw_ports *ports = xcalloc(1, sizeof(*ports));

	ports->emulation = emulation;
	ports->base = base;
	return ports;
}

void raw_ports_destroy(struct raw_ports *ports)
{
	for (struct driver *driver = LIST_FIRST(&ports->drivers), *next; driver; driver = next) {
		next = LIST_NEXT(driver, link);
		drop_driver(driver);
	}
	free(ports);
}
