#include "mad/umad/umad_port.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <infiniband/umad_sa.h>
#include <limits.h>
#include <stdalign.h>
#include <stdlib.h>
#include <unistd.h>

#include "mad/umad/umad_address.h"
#include "mad/wire.h"
#include "util/alloc.h"

#define METHOD(name) (1L << UMAD_##name)
#define SMP_METHODS (METHOD(METHOD_GET) | METHOD(METHOD_SET) | METHOD(METHOD_TRAP))
/*
 * All request methods are registered. The kernel answers an unclaimed Get or Set, but silently
 * drops other methods (Linux, mad.c), and the sender would wait in vain.
 */
#define SA_METHODS                                                               \
	(METHOD(METHOD_GET) | METHOD(METHOD_SET) | METHOD(SA_METHOD_GET_TABLE) | \
	 METHOD(SA_METHOD_GET_TRACE_TABLE) | METHOD(SA_METHOD_GET_MULTI) |       \
	 METHOD(SA_METHOD_DELETE))

static const struct agent_spec {
	uint8_t class, version, rmpp_version;
	enum port_queue queue;
	long methods;
} agent_specs[] = {
	{ UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1, 0, QUEUE_SMP, SMP_METHODS },
	{ UMAD_CLASS_SUBN_LID_ROUTED, 1, 0, QUEUE_SMP, SMP_METHODS },
	{ UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, UMAD_RMPP_VERSION, QUEUE_SA, SA_METHODS },
	/* An agent with no methods receives only the answers to its own requests. */
	{ UMAD_CLASS_PERF_MGMT, 1, 0, QUEUE_SA, 0 },
};

/*
 * An SA batch holds some 50,000 requests, one from every port of the largest subnet. Only the part
 * in use takes memory. With a longer backlog, clients would retry before we answered.
 */
static const struct reader_policy policies[PORT_QUEUE_COUNT] = {
	[QUEUE_SMP] = { "weftd-qp0", 1 << 20, .sheds_load = false, .packets_per_turn = 256 },
	[QUEUE_SA] = { "weftd-qp1", 16 << 20, .sheds_load = true, .packets_per_turn = 1024 },
};

struct mad_port {
	int umad_fds[PORT_QUEUE_COUNT], issm_fd;
	int agents[ARRAY_SIZE(agent_specs)];
	struct reader *readers[PORT_QUEUE_COUNT];
	bool is_client, send_was_refused;
};

/* Describes a failed step. `cause` is its errno, and `busy` the errno that means another SM. */
static int refuse(const struct device_port *at, const char *step, int cause, int busy,
		  struct error *err)
{
	if (cause == busy)
		return error_set(err, -EBUSY,
				 "another subnet manager is running on %s:%d; "
				 "stop it, or choose another port with --port",
				 at->device, at->number);
	if (cause == EACCES || cause == EPERM)
		return error_set(err, -EACCES,
				 "cannot %s %s:%d: %s; weft needs to read and write "
				 "/dev/infiniband/umad* and issm*, which usually takes root",
				 step, at->device, at->number, strerror(cause));
	return error_set(err, -ENODEV, "cannot %s %s:%d: %s", step, at->device, at->number,
			 strerror(cause));
}

/* libibumad returns the same value for every failure, so the cause is taken from errno. */
static int open_queue(struct mad_port *port, enum port_queue queue, const struct device_port *at,
		      struct error *err)
{
	int fd;

	errno = ENODEV;
	fd = umad_open_port(at->device, at->number);
	if (fd < 0)
		return refuse(at, "open", errno, -1, err);
	port->umad_fds[queue] = fd;
	for (size_t i = 0; i < ARRAY_SIZE(agent_specs); i++) {
		const struct agent_spec *spec = &agent_specs[i];
		long methods[16 / sizeof(long)] = { port->is_client ? 0 : spec->methods };

		if (spec->queue != queue)
			continue;
		port->agents[i] =
			umad_register(fd, spec->class, spec->version, spec->rmpp_version, methods);
		/* The kernel says EINVAL when a method already has an owner. */
		if (port->agents[i] < 0)
			return refuse(at, "register with", errno, port->is_client ? -1 : EINVAL,
				      err);
	}
	return 0;
}

static int acquire(struct mad_port *port, const struct port_choice *choice, struct error *err)
{
	const struct device_port *smi = &choice->smi;
	char issm_path[PATH_MAX];
	int rc;

	/*
	 * Check for the device before opening it: once umad_open_port() has found ib_umad missing,
	 * it fails for the rest of the process.
	 */
	if (umad_get_issm_path(smi->device, smi->number, issm_path, sizeof(issm_path)) < 0)
		return error_set(err, -ENODEV, "%s:%d has no umad device; %s", smi->device,
				 smi->number,
				 access(IB_UMAD_ABI_DIR, F_OK) ? "is the ib_umad module loaded?"
							       : "its adapter is coming or going");
	rc = open_queue(port, QUEUE_SMP, smi, err);
	if (rc == 0)
		rc = open_queue(port, QUEUE_SA, &choice->gsi, err);
	if (rc < 0)
		return rc;
	for (int queue = 0; queue < PORT_QUEUE_COUNT; queue++) {
		port->readers[queue] = reader_start(port->umad_fds[queue], &policies[queue]);
		if (!port->readers[queue])
			return refuse(smi, "read from", errno, -1, err);
	}
	if (port->is_client)
		return 0;
	/* This comes last, because other SMs send requests as soon as they see IsSM. */
	port->issm_fd = open(issm_path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	return port->issm_fd < 0 ? refuse(smi, "set IsSM on", errno, EAGAIN, err) : 0;
}

static int open_port(const struct port_choice *choice, bool is_client, struct mad_port **opened,
		     struct error *err)
{
	struct mad_port *port = xcalloc(1, sizeof(*port));
	int rc;

	port->umad_fds[QUEUE_SMP] = port->umad_fds[QUEUE_SA] = port->issm_fd = -1;
	port->is_client = is_client;
	rc = acquire(port, choice, err);
	if (rc < 0)
		mad_port_close(port);
	else
		*opened = port;
	return rc;
}

int mad_port_open(const struct port_choice *choice, struct mad_port **opened, struct error *err)
{
	return open_port(choice, false, opened, err);
}

int mad_port_open_client(const struct port_choice *choice, struct mad_port **opened,
			 struct error *err)
{
	return open_port(choice, true, opened, err);
}

static void withdraw(struct mad_port *port)
{
	if (port->issm_fd >= 0)
		close(port->issm_fd);
	for (int queue = 0; queue < PORT_QUEUE_COUNT; queue++)
		if (port->readers[queue])
			reader_stop(port->readers[queue]);
	for (int queue = 0; queue < PORT_QUEUE_COUNT; queue++)
		reader_destroy(port->readers[queue]);
}

void mad_port_close(struct mad_port *port)
{
	withdraw(port);
	for (int queue = 0; queue < PORT_QUEUE_COUNT; queue++)
		if (port->umad_fds[queue] >= 0)
			umad_close_port(port->umad_fds[queue]);
	free(port);
}

void mad_port_close_at_exit(struct mad_port *port)
{
	withdraw(port);
	free(port);
}

static int send_from(struct mad_port *port, size_t agent, void *umad,
		     const struct mad_packet *packet)
{
	*(ib_user_mad_t *)umad = (ib_user_mad_t){ .addr = address_to_umad(&packet->address) };
	memcpy(umad_get_mad(umad), packet->bytes, packet->length);
	if (umad_send(port->umad_fds[agent_specs[agent].queue], port->agents[agent], umad,
		      (int)packet->length, (int)packet->timeout_ms, (int)packet->retries) == 0)
		return 0;
	port->send_was_refused = true;
	return -errno;
}

int mad_port_send(struct mad_port *port, const struct mad_packet *packet)
{
	alignas(ib_user_mad_t) uint8_t small[sizeof(ib_user_mad_t) + MAD_SIZE];
	size_t agent = 0;
	void *large;
	int rc;

	assert(packet->length >= MAD_HEADER_SIZE);
	while (agent_specs[agent].class != packet->bytes[MAD_CLASS])
		if (++agent == ARRAY_SIZE(agent_specs))
			return -EPROTONOSUPPORT;
	if (packet->length <= MAD_SIZE)
		return send_from(port, agent, small, packet);
	if (packet->length > INT_MAX - sizeof(ib_user_mad_t))
		return -EMSGSIZE;
	large = xcalloc(1, sizeof(ib_user_mad_t) + packet->length);
	rc = send_from(port, agent, large, packet);
	free(large);
	return rc;
}

struct reader *mad_port_reader(struct mad_port *port, enum port_queue queue)
{
	return port->readers[queue];
}

/*
 * Older kernels do not tell a reader that its device was removed, and refuse sends with EINVAL, as
 * they do for a duplicate TID. But on a removed device every kernel refuses to register an agent,
 * with EPIPE. The probe uses class 0, which receives no traffic.
 */
static bool device_was_removed(int umad_fd)
{
	int agent = umad_register(umad_fd, 0, 0, 0, NULL);

	if (agent < 0)
		return errno == EPIPE;
	umad_unregister(umad_fd, agent);
	return false;
}

struct reader_health mad_port_report(struct mad_port *port)
{
	struct reader_health all = { 0 };

	for (int queue = 0; queue < PORT_QUEUE_COUNT; queue++) {
		struct reader_health health = reader_report(port->readers[queue]);

		all.error = all.error ? all.error : health.error;
		all.shed += health.shed;
		all.oversized += health.oversized;
	}
	if (!all.error && port->send_was_refused && device_was_removed(port->umad_fds[QUEUE_SA]))
		all.error = -ENODEV;
	port->send_was_refused = false;
	return all;
}
