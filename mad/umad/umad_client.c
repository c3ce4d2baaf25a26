#include "mad/umad/umad_client.h"

#include <errno.h>
#include <stdalign.h>
#include <sys/param.h>

#include "mad/umad/umad_address.h"

enum { LIMITED_DEFAULT_PKEY = 0x7fff };
/*
 * The kernel reports a timeout, but not a send that fails after it was accepted. So our own wait
 * ends this long after the kernel's timeout.
 */
enum { BACKSTOP_MS = 1000 };

struct umad_buffer {
	alignas(ib_user_mad_t) uint8_t bytes[sizeof(ib_user_mad_t) + MAD_SIZE];
};

int local_port_read(const struct device_port *at, umad_port_t *port, struct error *err)
{
	int rc = umad_get_port(at->device, at->number, port);

	if (rc < 0)
		return error_set(err, rc, "cannot read the state of %s:%d: %s", at->device,
				 at->number, strerror(-rc));
	return 0;
}

/* Agents are asked in the default partition, whose key need not have index 0. */
static uint16_t default_pkey_index(const umad_port_t *port)
{
	uint16_t index = 0;

	for (unsigned i = 0; i < port->pkeys_size; i++) {
		if (port->pkeys[i] == FULL_DEFAULT_PKEY)
			return i;
		if (port->pkeys[i] == LIMITED_DEFAULT_PKEY)
			index = i;
	}
	return index;
}

int local_default_pkey_index(const struct device_port *at, uint16_t *index, struct error *err)
{
	umad_port_t port;
	int rc = local_port_read(at, &port, err);

	if (rc)
		return rc;
	*index = default_pkey_index(&port);
	umad_release_port(&port);
	return 0;
}

/* Adds the P_Key index to an address that has only a LID, and finds our own LID. */
static int address_by_lid(const struct device_port *at, struct mad_address *address,
			  uint16_t *own_lid, struct error *err)
{
	umad_port_t port;
	int rc = local_port_read(at, &port, err);

	if (rc)
		return rc;
	*own_lid = port.base_lid;
	if (address->qpn)
		address->pkey_index = default_pkey_index(&port);
	if (!port.base_lid || port.base_lid >= FIRST_MLID)
		rc = error_set(err, -ENETDOWN,
			       "%s:%d has no LID yet, so only a directed route such as 0,%d works",
			       at->device, at->number, at->number);
	umad_release_port(&port);
	return rc;
}

/*
 * Linux gives EINVAL for an invalid first hop, and if the driver fails to serve an SMP of no hops
 * (handle_outgoing_dr_smp() in core/mad.c).
 */
static const char *advice(const uint8_t *request, int cause)
{
	if (cause != EINVAL || request[MAD_CLASS] != UMAD_CLASS_SUBN_DIRECTED_ROUTE)
		return "";
	return request[SMP_HOP_COUNT] ? "; from an adapter, the first hop is its own port number"
				      : "; our own port refused the SMP, so the M_Key may be wrong";
}

static int exchange(const struct mad_client *client, int fd, const struct mad_address *address,
		    const uint8_t *request, uint8_t *data, struct error *err)
{
	struct umad_buffer umad = { 0 };
	uint8_t *mad = umad_get_mad(umad.bytes);
	ib_mad_addr_t block = address_to_umad(address);
	unsigned wait_ms = client->timeout_ms * (client->retries + 1);
	int agent = umad_register(fd, request[MAD_CLASS], request[MAD_CLASS_VERSION], 0, NULL);
	int length = MAD_SIZE, rc;

	if (agent < 0)
		return error_set(err, -EIO, "cannot register an agent: %s", strerror(errno));
	*umad_get_mad_addr(umad.bytes) = block;
	memcpy(mad, request, MAD_SIZE);
	if (umad_send(fd, agent, umad.bytes, MAD_SIZE, (int)client->timeout_ms,
		      (int)client->retries))
		return error_set(err, -EIO, "cannot send: %s%s", strerror(errno),
				 advice(request, errno));
	rc = umad_recv(fd, umad.bytes, &length, (int)MIN(wait_ms + BACKSTOP_MS, client->limit_ms));
	if (rc == -ETIMEDOUT || (rc >= 0 && umad_status(umad.bytes) == ETIMEDOUT))
		return error_set(err, -ETIMEDOUT, "no answer in %u ms",
				 MIN(wait_ms, client->limit_ms));
	if (rc < 0 || umad_status(umad.bytes))
		return error_set(err, -EIO, "cannot receive: %s",
				 strerror(rc < 0 ? -rc : umad_status(umad.bytes)));
	if (get32(mad + MAD_TID_LOW) != get32(request + MAD_TID_LOW))
		return error_set(err, -EBADMSG, "the reply belongs to another transaction");
	rc = question_check_reply(request, mad, length, err);
	if (rc == 0)
		memcpy(data, mad + ATTRIBUTE_DATA,
		       mad_is_smp(mad) ? SMP_DATA_SIZE : ATTRIBUTE_SIZE);
	return rc;
}

/* Each question opens its own descriptor, so that nothing but its answer can arrive there. */
int mad_client_ask(struct mad_client *client, const struct question *question, uint8_t *data,
		   struct error *err)
{
	bool is_smp = question->class == UMAD_CLASS_SUBN_LID_ROUTED;
	const struct device_port *at = is_smp ? &client->port.smi : &client->port.gsi;
	struct mad_address address = { .lid = question->to.lid ?: PERMISSIVE_LID, .qpn = !is_smp };
	uint8_t request[MAD_SIZE];
	uint16_t own_lid = 0;
	int rc = question->to.lid ? address_by_lid(at, &address, &own_lid, err) : 0, fd;

	if (rc)
		return rc;
	question_build(question, data, ++client->last_tid, own_lid, request);
	errno = ENODEV; /* libibumad's result is the same for every failure. */
	fd = umad_open_port(at->device, at->number);
	if (fd < 0) {
		int cause = errno;

		return error_set(err, -cause, "cannot open %s:%d: %s; %s", at->device, at->number,
				 strerror(cause),
				 cause == EACCES ? "/dev/infiniband/umad* usually takes root"
						 : "is the ib_umad module loaded?");
	}
	rc = exchange(client, fd, &address, request, data, err);
	umad_close_port(fd);
	return rc;
}
