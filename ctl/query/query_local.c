#include "ctl/query/query_local.h"

#include <arpa/inet.h>
#include <inttypes.h>

#include "ctl/table.h"
#include "mad/umad/umad_client.h"
#include "util/alloc.h"

static struct cell state_words(enum MAD_FIELDS field, uint32_t state)
{
	struct cell words;

	mad_dump_val(field, words.text, sizeof(words.text), &state);
	return words;
}

static json_t *pkeys_json(const umad_port_t *port)
{
	json_t *list = json_array();

	for (unsigned i = 0; i < port->pkeys_size; i++)
		if (port->pkeys[i] & 0x7fff)
			json_array_append_new(list,
					      json_pack("{s:i, s:o, s:s}", "index", i, "pkey",
							json_sprintf("0x%04x", port->pkeys[i]),
							"membership",
							port->pkeys[i] >> 15 ? "full" : "limited"));
	return list;
}

json_t *query_local(const struct port_choice *choice, struct error *err)
{
	const struct device_port *at = &choice->gsi;
	char gid_text[INET6_ADDRSTRLEN];
	umad_port_t port;

	if (local_port_read(at, &port, err))
		return NULL;

	const __be64 gid[] = { port.gid_prefix, port.port_guid };
	json_t *answer = json_pack("{s:s, s:s, s:s, s:i, s:i, s:o, s:s, s:i, s:i, s:o}", "port",
				   cell_printf("%s:%d", at->device, at->number).text, "state",
				   state_words(IB_PORT_STATE_F, port.state).text, "physical_state",
				   state_words(IB_PORT_PHYS_STATE_F, port.phys_state).text, "lid",
				   port.base_lid, "lmc", port.lmc, "guid",
				   json_sprintf("0x%016" PRIx64, be64toh(port.port_guid)), "gid",
				   inet_ntop(AF_INET6, gid, gid_text, sizeof(gid_text)), "sm_lid",
				   port.sm_lid, "sm_sl", port.sm_sl, "pkeys", pkeys_json(&port));

	umad_release_port(&port);
	return answer;
}

void show_local(FILE *out, const json_t *answer)
{
	static const char *const lines[][2] = {
		{ "Port", "port" },	{ "State", "state" }, { "Physical", "physical_state" },
		{ "LID", "lid" },	{ "LMC", "lmc" },     { "GID", "gid" },
		{ "SM LID", "sm_lid" }, { "SM SL", "sm_sl" },
	};
	static const struct column columns[] = {
		{ "INDEX", "index", .right = true },
		{ "P_KEY", .path = "pkey" },
		{ "MEMBERSHIP", .path = "membership" },
		{ 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		fprintf(out, "%-9s %s\n", lines[i][0], cell_at(answer, lines[i][1]).text);
	fputc('\n', out);
	table_print(out, columns, field(answer, "pkeys"), "The port has no P_Key.");
}
