#include "sim/hosts/sa_client.h"

#include <assert.h>
#include <errno.h>

#include "mad/smp.h"
#include "util/alloc.h"

enum { RETRIES = 10 };
enum { UMAD_SIZE = sizeof(struct ib_user_mad) + MAD_SIZE };

int host_find_pkey(const struct sim *sim, uint32_t port, uint16_t pkey)
{
	const uint16_t *pkeys;
	size_t count = sim_pkeys(sim, port, &pkeys);
	int limited = -ENOENT;

	for (size_t i = 0; i < count; i++) {
		if (pkeys[i] == (pkey | SIM_PKEY_FULL_MEMBER))
			return i;
		if (pkeys[i] == (pkey & ~SIM_PKEY_FULL_MEMBER) && limited < 0)
			limited = i;
	}
	return limited;
}

static void finish(struct host_client *client, const uint8_t *umad)
{
	const uint8_t *mad = umad + sizeof(struct ib_user_mad);
	struct host_query **link = &client->waiting;
	struct ib_user_mad header;

	while (*link && (*link)->tid != get32(mad + MAD_TID_LOW))
		link = &(*link)->next;

	struct host_query *query = *link;

	/*
	 * The kernel passes up a response with the RMPP Active flag even if no request matches
	 * (Linux, ib_mad_complete_recv() in core/mad.c).
	 */
	if (!query)
		return;
	*link = query->next;
	query->waiting = false;
	memcpy(&header, umad, sizeof(header));
	query->done(query, header.status ? NULL : mad);
}

static void wake(struct sim_reader *reader)
{
	struct host_client *client = CONTAINER_OF(reader, struct host_client, reader);
	uint8_t umad[UMAD_SIZE];

	while (sim_file_read(client->file, umad, sizeof(umad)) > 0)
		finish(client, umad);
}

void host_client_open(struct host_client *client, struct sim *sim, struct sim_kernel *kernel,
		      uint32_t port, uint32_t first_tid)
{
	*client = (struct host_client){
		.reader.wake = wake, .sim = sim, .port = port, .next_tid = first_tid
	};
	client->file = sim_file_open(kernel, port, SIM_QP1, &client->reader);
	assert(client->file);
	client->agent = sim_file_register(client->file, &(struct sim_registration){ .qpn = 1 });
}

void host_client_close(struct host_client *client)
{
	sim_file_close(client->file);
	*client = (struct host_client){ 0 };
}

/* Linux addresses the SA with MasterSMLID, MasterSMSL and the default P_Key (update_sm_ah()). */
static ib_mad_addr_t master_address(const struct host_client *client)
{
	int index = host_find_pkey(client->sim, client->port, FULL_DEFAULT_PKEY);
	uint8_t info[SMP_DATA_SIZE];

	sim_port_info(client->sim, client->port, info);
	return (ib_mad_addr_t){ .qpn = htobe32(1),
				.lid = htobe16(field_get(info, IB_PORT_SMLID_F)),
				.sl = field_get(info, IB_PORT_SMSL_F),
				.pkey_index = index < 0 ? 0 : index };
}

void host_client_ask(struct host_client *client, struct host_query *query, uint32_t timeout_ms)
{
	struct ib_user_mad header = { .agent_id = client->agent,
				      .timeout_ms = timeout_ms / RETRIES,
				      .retries = RETRIES,
				      .addr = master_address(client) };
	uint8_t umad[UMAD_SIZE] = { 0 }, *mad = umad + sizeof(header);

	assert(!query->waiting);
	query->waiting = true;
	query->tid = client->next_tid++;
	query->next = client->waiting;
	client->waiting = query;

	memcpy(umad, &header, sizeof(header));
	mad[MAD_BASE_VERSION] = UMAD_BASE_VERSION;
	mad[MAD_CLASS] = UMAD_CLASS_SUBN_ADM;
	mad[MAD_CLASS_VERSION] = UMAD_SA_CLASS_VERSION;
	mad[MAD_METHOD] = query->method;
	put32(mad + MAD_TID_LOW, query->tid);
	put16(mad + MAD_ATTRIBUTE, query->attribute);
	put64(mad + SA_COMPONENT_MASK, query->mask);
	memcpy(mad + SA_DATA, query->record, sizeof(query->record));

	ssize_t written = sim_file_write(client->file, umad, sizeof(umad));

	assert(written == sizeof(umad));
}
