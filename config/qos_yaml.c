#include "config/qos_yaml.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "config/number.h"
#include "config/policy.h"
#include "config/quote.h"
#include "config/text_file.h"
#include "util/alloc.h"

enum { DATA_VLS = 15 };

static const struct range_kind {
	const char *list, *key, *noun;
	uint64_t max;
	int digits;
} service_ids = { "services", "id", "a service ID", UINT64_MAX, 16 },
  pkeys = { "partitions", "pkey", "a P_Key up to 0x7fff", PKEY_DEFAULT, 4 };

static const char *const type_keys[QOS_PORT_TYPES] = {
	[QOS_ADAPTER] = "adapter",
	[QOS_SWITCH] = "switch",
	[QOS_SWITCH_PORT0] = "switch_port0",
	[QOS_ROUTER] = "router",
};

/*
 * OpenSM's defaults (OSM_DEFAULT_QOS_* in osm_base.h): SL n maps to VL n, except SL 15 to VL 7, and
 * only VL 0 has high priority.
 */
static struct qos_port default_port(void)
{
	enum { WEIGHT = 4, VL_OF_LAST_SL = 7 };
	struct qos_port port = { .high.count = DATA_VLS, .low.count = DATA_VLS };

	for (unsigned vl = 0; vl < DATA_VLS; vl++) {
		port.sl2vl[vl] = vl;
		port.high.entries[vl] = (struct qos_weight){ vl, vl ? 0 : WEIGHT };
		port.low.entries[vl] = (struct qos_weight){ vl, vl ? WEIGHT : 0 };
	}
	port.sl2vl[QOS_SLS - 1] = VL_OF_LAST_SL;
	return port;
}

/* Reads two numbers with `separator` between them. A single number sets both results. */
static bool read_pair(const char *text, const char *separator, uint64_t *first, uint64_t *second)
{
	char *copy = xstrdup(text), *rest = copy;
	char *left = text_trim(strsep(&rest, separator));
	bool is_valid =
		number_read(left, first) && number_read(rest ? text_trim(rest) : left, second);

	free(copy);
	return is_valid;
}

struct vl_list {
	uint8_t *vls;
	size_t count;
};

static int read_vl(void *context, const char *word, struct error *err)
{
	struct vl_list *list = context;
	uint32_t vl;

	if (number_read_within(word, 0, QOS_DROP, &vl, err) < 0)
		return error_set(err, -EINVAL, "a VL cannot be %s; expected %s", quote(word).text,
				 err->text);
	if (list->count < QOS_SLS)
		list->vls[list->count] = vl;
	list->count++;
	return 0;
}

static int read_sl2vl(struct field field, struct qos_port *port, struct error *err)
{
	struct vl_list list = { port->sl2vl, 0 };

	if (field_words(field, read_vl, &list, err) < 0)
		return -EINVAL;
	if (field.value && list.count != QOS_SLS)
		return item_refuse(field.value, err,
				   "sl2vl has %zu VLs; expected one for each of %d SLs", list.count,
				   QOS_SLS);
	return 0;
}

static int read_weight(void *context, const char *word, struct error *err)
{
	struct qos_arbitration *table = context;
	uint64_t vl, weight;

	if (!strchr(word, ':') || !read_pair(word, ":", &vl, &weight) || vl >= DATA_VLS ||
	    weight > UINT8_MAX)
		return error_set(err, -EINVAL,
				 "%s is not VL:WEIGHT, with a VL up to 14 and a weight up to 255",
				 quote(word).text);
	if (table->count == QOS_ARBITRATION_ENTRIES)
		return error_set(err, -EINVAL, "the table has more than %d entries",
				 QOS_ARBITRATION_ENTRIES);
	table->entries[table->count++] = (struct qos_weight){ vl, weight };
	return 0;
}

static int read_arbitration(struct field field, struct qos_arbitration *table, struct error *err)
{
	if (field.value)
		*table = (struct qos_arbitration){ 0 };
	return field_words(field, read_weight, table, err);
}

static int read_port(struct field section, struct qos_port *port, struct error *err)
{
	enum { SL2VL, HIGH, LOW, HIGH_LIMIT, MAX_VLS };
	struct field fields[] = {
		{ .key = "sl2vl" },	 { .key = "vlarb_high" }, { .key = "vlarb_low" },
		{ .key = "high_limit" }, { .key = "max_vls" },
	};

	if (!section.value)
		return 0;
	if (fields_read(section.value, fields, ARRAY_SIZE(fields), err) < 0 ||
	    read_sl2vl(fields[SL2VL], port, err) < 0 ||
	    read_arbitration(fields[HIGH], &port->high, err) < 0 ||
	    read_arbitration(fields[LOW], &port->low, err) < 0 ||
	    field_byte(fields[HIGH_LIMIT], UINT8_MAX, &port->high_limit, err) < 0)
		return -EINVAL;
	return field_byte(fields[MAX_VLS], DATA_VLS, &port->max_vls, err);
}

static int read_range(const struct yaml_item *item, const struct range_kind *kind,
		      struct qos_range *range, struct error *err)
{
	enum { ID, SL };
	struct field fields[] = { { .key = kind->key }, { .key = "sl" } };

	if (fields_read(item, fields, ARRAY_SIZE(fields), err) < 0 ||
	    field_require(item, fields[ID], err) < 0 || field_require(item, fields[SL], err) < 0 ||
	    field_expect(fields[ID], SHAPE_TEXT, err) < 0)
		return -EINVAL;

	const struct yaml_item *id = fields[ID].value;

	if (!read_pair(id->text, "-", &range->first_id, &range->last_id) ||
	    range->first_id > range->last_id || range->last_id > kind->max)
		return item_refuse(id, err, "%s cannot be %s; expected %s, or a range as LOW-HIGH",
				   kind->key, quote(id->text).text, kind->noun);
	return field_byte(fields[SL], QOS_SLS - 1, &range->sl, err);
}

static int read_ranges(struct field field, const struct range_kind *kind, struct qos_range **ranges,
		       size_t *count, struct error *err)
{
	int rc = field_expect(field, SHAPE_LIST, err);

	if (rc < 0 || !field.value)
		return rc;
	if (field.value->count > QOS_MAX_RANGES)
		return item_refuse(field.value, err, "there are more than %d %s", QOS_MAX_RANGES,
				   kind->list);
	*count = field.value->count;
	*ranges = xcalloc(*count, sizeof(**ranges));
	for (size_t i = 0; rc == 0 && i < *count; i++)
		rc = read_range(&field.value->children[i], kind, &(*ranges)[i], err);
	return rc;
}

int qos_yaml_read(struct field section, struct qos *qos, struct error *err)
{
	enum { DEFAULT = QOS_PORT_TYPES, SERVICES, PARTITIONS };
	struct field fields[] = { [DEFAULT] = { .key = "default" },
				  { .key = service_ids.list },
				  { .key = pkeys.list } };
	struct qos_port common = default_port();

	for (size_t type = 0; type < QOS_PORT_TYPES; type++)
		fields[type].key = type_keys[type];
	qos->enabled = section.value != NULL;
	if (field_expect(section, SHAPE_MAPPING, err) < 0 ||
	    (section.value && fields_read(section.value, fields, ARRAY_SIZE(fields), err) < 0) ||
	    read_port(fields[DEFAULT], &common, err) < 0)
		return -EINVAL;
	for (size_t type = 0; type < QOS_PORT_TYPES; type++) {
		qos->ports[type] = common;
		if (read_port(fields[type], &qos->ports[type], err) < 0)
			return -EINVAL;
	}
	if (read_ranges(fields[SERVICES], &service_ids, &qos->services, &qos->service_count, err) <
	    0)
		return -EINVAL;
	return read_ranges(fields[PARTITIONS], &pkeys, &qos->partitions, &qos->partition_count,
			   err);
}

static void print_arbitration(const char *key, const struct qos_arbitration *table, FILE *out)
{
	fprintf(out, "    %s: %s", key, table->count ? "\"" : "[]");
	for (size_t i = 0; i < table->count; i++)
		fprintf(out, "%u:%u%c", table->entries[i].vl, table->entries[i].weight,
			i + 1 < table->count ? ',' : '"');
	fputc('\n', out);
}

static void print_sl2vl(const struct qos_port *port, FILE *out)
{
	fputs("    sl2vl: [", out);
	for (size_t sl = 0; sl < QOS_SLS; sl++)
		fprintf(out, "%u%s", port->sl2vl[sl], sl + 1 < QOS_SLS ? ", " : "]\n");
}

#define DIFFERS(member) (!base || memcmp(&port->member, &base->member, sizeof(port->member)) != 0)

/* If `base` is not NULL, prints only the values that differ from it. */
static void print_port(const char *key, const struct qos_port *port, const struct qos_port *base,
		       FILE *out)
{
	if (base && !memcmp(port, base, sizeof(*port)))
		return;
	fprintf(out, "  %s:\n", key);
	if (DIFFERS(sl2vl))
		print_sl2vl(port, out);
	if (DIFFERS(high))
		print_arbitration("vlarb_high", &port->high, out);
	if (DIFFERS(low))
		print_arbitration("vlarb_low", &port->low, out);
	if (DIFFERS(high_limit))
		fprintf(out, "    high_limit: %u\n", port->high_limit);
	if (DIFFERS(max_vls))
		fprintf(out, "    max_vls: %u\n", port->max_vls);
}

static void print_ranges(const struct range_kind *kind, const struct qos_range *ranges,
			 size_t count, FILE *out)
{
	if (count)
		fprintf(out, "  %s:\n", kind->list);
	for (size_t i = 0; i < count; i++) {
		fprintf(out, "    - {%s: 0x%0*" PRIx64, kind->key, kind->digits,
			ranges[i].first_id);
		if (ranges[i].last_id != ranges[i].first_id)
			fprintf(out, "-0x%0*" PRIx64, kind->digits, ranges[i].last_id);
		fprintf(out, ", sl: %u}\n", ranges[i].sl);
	}
}

static void print_types_and_ranges(const struct qos *qos, const struct qos_port *common, FILE *out)
{
	for (size_t type = 0; type < QOS_PORT_TYPES; type++)
		print_port(type_keys[type], &qos->ports[type], common, out);
	print_ranges(&service_ids, qos->services, qos->service_count, out);
	print_ranges(&pkeys, qos->partitions, qos->partition_count, out);
}

void qos_yaml_print(const struct qos *qos, FILE *out)
{
	if (!qos->enabled)
		return;
	fputs("qos:\n", out);
	print_types_and_ranges(qos, NULL, out);
}

void qos_yaml_print_briefly(const struct qos *qos, const struct qos_port *common, FILE *out)
{
	struct qos_port initial = default_port();

	/*
	 * An empty `default` subsection would not load. Comparing with an impossible SL2VL table
	 * makes sure that at least sl2vl is printed.
	 */
	memset(initial.sl2vl, UINT8_MAX, sizeof(initial.sl2vl));
	fputs("qos:\n", out);
	print_port("default", common, &initial, out);
	print_types_and_ranges(qos, common, out);
}
