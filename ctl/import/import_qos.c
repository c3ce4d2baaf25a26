#include "ctl/import/import_qos.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "config/qos_yaml.h"
#include "ctl/import/import_policy.h"
#include "ctl/table.h"
#include "util/alloc.h"

enum { DATA_VLS = 15 };

static const struct port_names {
	/* Only NVIDIA's OpenSM has a max_op_vls for each type of port. */
	const char *prefix, *max_op_vls;
} common_names = { "qos", "max_op_vls" }, type_names[QOS_PORT_TYPES] = {
	[QOS_ADAPTER] = { "qos_ca", "max_op_vls_ca" },
	[QOS_SWITCH] = { "qos_swe", "max_op_vls_sw" },
	[QOS_SWITCH_PORT0] = { "qos_sw0", "max_op_vls_sw" },
	[QOS_ROUTER] = { "qos_rtr", "max_op_vls_rtr" },
};

/*
 * Reads a number and the one separator after it. OpenSM accepts any character as the separator; we
 * accept a comma, a colon, a semicolon or a blank.
 */
static bool take_byte(const char **text, uint8_t max, uint8_t *byte)
{
	uint64_t number;

	if (!opensm_number_take(text, &number) || number > max ||
	    (**text && !strchr(",:; \t", *(*text)++)))
		return false;
	*byte = number;
	return true;
}

/* Each of these readers changes `port` only if the file has the setting. */

static void read_sl2vl(struct draft *draft, const char *name, struct qos_port *port)
{
	const char *text = draft_text(draft, name);

	for (size_t sl = 0; text && sl < QOS_SLS; sl++) {
		port->sl2vl[sl] = 0; /* SLs that a short list leaves out map to VL 0. */
		if (*text && !take_byte(&text, QOS_DROP, &port->sl2vl[sl]))
			draft_refuse(draft, name, "expected VLs from 0 to 15, as in 0,1,0,1");
	}
}

static void read_arbitration(struct draft *draft, const char *name, struct qos_arbitration *table)
{
	const char *text = draft_text(draft, name);

	if (text)
		*table = (struct qos_arbitration){ 0 };
	while (text && *text && table->count < QOS_ARBITRATION_ENTRIES) {
		struct qos_weight *entry = &table->entries[table->count++];

		if (!take_byte(&text, QOS_DROP, &entry->vl) ||
		    !take_byte(&text, UINT8_MAX, &entry->weight))
			draft_refuse(draft, name,
				     "expected VL:WEIGHT with weights up to 255, as in 0:64,1:128");
		entry->vl %= DATA_VLS;
	}
}

static void read_high(struct draft *draft, const char *name, struct qos_port *port)
{
	read_arbitration(draft, name, &port->high);
}

static void read_low(struct draft *draft, const char *name, struct qos_port *port)
{
	read_arbitration(draft, name, &port->low);
}

static void read_high_limit(struct draft *draft, const char *name, struct qos_port *port)
{
	const char *text = draft_text(draft, name);

	if (text && *text != '-')
		port->high_limit = draft_number(draft, name, 0, UINT8_MAX);
}

static void note_max_vls(struct draft *draft, const char *name, struct qos_port *port)
{
	uint64_t count = draft_number(draft, name, 0, UINT32_MAX);

	if (draft->has_qos && count && count < (port->max_vls ?: DATA_VLS))
		draft_note(draft, name, "left out: OpenSM too limits VLs by max_op_vls alone");
}

/* The value is PortInfo's code for OperationalVLs: 1 to 5 mean 1, 2, 4, 8 and 15 data VLs. */
static void read_max_op_vls(struct draft *draft, const char *name, struct qos_port *port)
{
	enum { ALL_VLS = 5 };
	uint64_t code = draft_number(draft, name, 0, UINT8_MAX);

	if (code)
		port->max_vls = code < ALL_VLS ? 1 << (code - 1) : 0;
}

static const struct part {
	const char *suffix;
	void (*read)(struct draft *draft, const char *name, struct qos_port *port);
} parts[] = {
	{ "sl2vl", read_sl2vl },	   { "vlarb_high", read_high }, { "vlarb_low", read_low },
	{ "high_limit", read_high_limit }, { "max_vls", note_max_vls },
};

/* Adds the names of the settings that change a table to `given`, with commas between. */
static void read_port(struct draft *draft, const struct port_names *names, struct qos_port *port,
		      struct cell *given)
{
	read_max_op_vls(draft, names->max_op_vls, port);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		struct cell name = cell_printf("%s_%s", names->prefix, parts[i].suffix);
		struct qos_port before = *port;

		parts[i].read(draft, name.text, port);
		if (memcmp(&before, port, sizeof(before)) != 0)
			*given = cell_printf("%s%s%s", given->text, *given->text ? ", " : "",
					     name.text);
	}
}

static void note_vl_limits(struct draft *draft, const struct qos_port *common,
			   const struct qos *qos)
{
	const char *meaning = "not honoured without a qos section: a link that comes up gets all "
			      "the VLs that it has";

	if (common->max_vls)
		draft_note(draft, common_names.max_op_vls, "%s", meaning);
	for (size_t type = 0; type < QOS_PORT_TYPES; type++)
		if (type != QOS_SWITCH_PORT0 && qos->ports[type].max_vls != common->max_vls)
			draft_note(draft, type_names[type].max_op_vls, "%s", meaning);
}

void import_qos(struct draft *draft)
{
	struct qos *qos = &draft->config->qos;
	struct qos_port common = qos->ports[QOS_ADAPTER];
	struct cell given = { "" };

	read_port(draft, &common_names, &common, &given);
	for (size_t type = 0; type < QOS_PORT_TYPES; type++) {
		qos->ports[type] = common;
		read_port(draft, &type_names[type], &qos->ports[type], &given);
	}
	import_policy(draft, qos);
	if (*given.text && !draft->has_qos)
		draft_note(draft, "qos",
			   "is off, so OpenSM ignores %s, and so does the result. If OpenSM is "
			   "started with -Q, write \"qos TRUE\" and import again",
			   given.text);

	bool has_classes = *given.text || qos->service_count || qos->partition_count ||
			   draft_partitions_may_have_sl(draft);
	/*
	 * QoS classes get their VLs first, and could leave weft's engine no VLs for lanes. So QoS
	 * is left out if OpenSM had it on only for its engine's sake.
	 */
	bool is_for_lanes = draft->engine && draft->engine->needs_qos && !has_classes;

	if (draft->has_qos && is_for_lanes)
		draft_note(draft, "qos", "left out: %s needs it for lanes, and weft does not",
			   draft->engine->name);
	if (draft->has_qos && !is_for_lanes)
		qos_yaml_print_briefly(qos, &common, draft->yaml);
	else
		note_vl_limits(draft, &common, qos);
}
