#include "config/qos_yaml.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "config/number.h"
#include "config/quote.h"
#include "config/text_file.h"
#include "util/alloc.h"

enum { DATA_VLS = 15, MAX_SERVICES = 1024 };

static const char *const type_keys[QOS_PORT_TYPES] = {
	[QOS_ADAPTER] = "adapter",
	[QOS_SWITCH] = "switch",
	[QOS_SWITCH_PORT0] = "switch_port0",
	[QOS_ROUTER] = "router",
};

/* OpenSM's: a VL for each SL, with VL 0 alone at high priority. */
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

/* Reads two numbers with `separator` between them, or one that stands for both. */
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

static int read_service(const struct yaml_item *item, struct qos_service *service,
			struct error *err)
{
	enum { ID, SL };
	struct field fields[] = { { .key = "id" }, { .key = "sl" } };

	if (fields_read(item, fields, ARRAY_SIZE(fields), err) < 0 ||
	    field_require(item, fields[ID], err) < 0 || field_require(item, fields[SL], err) < 0 ||
	    field_expect(fields[ID], SHAPE_TEXT, err) < 0)
		return -EINVAL;

	const struct yaml_item *id = fields[ID].value;

	if (!read_pair(id->text, "-", &service->first_id, &service->last_id) ||
	    service->first_id > service->last_id)
		return item_refuse(id, err,
				   "id cannot be %s; expected a service ID, or a range as LOW-HIGH",
				   quote(id->text).text);
	return field_byte(fields[SL], QOS_SLS - 1, &service->sl, err);
}

static int read_services(struct field field, struct qos *qos, struct error *err)
{
	int rc = field_expect(field, SHAPE_LIST, err);

	if (rc < 0 || !field.value)
		return rc;
	if (field.value->count > MAX_SERVICES)
		return item_refuse(field.value, err, "there are more than %d services",
				   MAX_SERVICES);
	qos->service_count = field.value->count;
	qos->services = xcalloc(qos->service_count, sizeof(*qos->services));
	for (size_t i = 0; rc == 0 && i < qos->service_count; i++)
		rc = read_service(&field.value->children[i], &qos->services[i], err);
	return rc;
}

int qos_yaml_read(struct field section, struct qos *qos, struct error *err)
{
	enum { DEFAULT = QOS_PORT_TYPES, SERVICES };
	struct field fields[] = { [DEFAULT] = { .key = "default" }, { .key = "services" } };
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
	return read_services(fields[SERVICES], qos, err);
}

static void print_arbitration(const char *key, const struct qos_arbitration *table, FILE *out)
{
	fprintf(out, "    %s: %s", key, table->count ? "\"" : "[]");
	for (size_t i = 0; i < table->count; i++)
		fprintf(out, "%u:%u%c", table->entries[i].vl, table->entries[i].weight,
			i + 1 < table->count ? ',' : '"');
	fputc('\n', out);
}

static void print_port(const char *key, const struct qos_port *port, FILE *out)
{
	fprintf(out, "  %s:\n    sl2vl: [", key);
	for (size_t sl = 0; sl < QOS_SLS; sl++)
		fprintf(out, "%u%s", port->sl2vl[sl], sl + 1 < QOS_SLS ? ", " : "]\n");
	print_arbitration("vlarb_high", &port->high, out);
	print_arbitration("vlarb_low", &port->low, out);
	fprintf(out, "    high_limit: %u\n    max_vls: %u\n", port->high_limit, port->max_vls);
}

void qos_yaml_print(const struct qos *qos, FILE *out)
{
	if (!qos->enabled)
		return;
	fputs("qos:\n", out);
	for (size_t type = 0; type < QOS_PORT_TYPES; type++)
		print_port(type_keys[type], &qos->ports[type], out);
	if (qos->service_count)
		fputs("  services:\n", out);
	for (size_t i = 0; i < qos->service_count; i++) {
		const struct qos_service *service = &qos->services[i];

		fprintf(out, "    - {id: 0x%016" PRIx64, service->first_id);
		if (service->last_id != service->first_id)
			fprintf(out, "-0x%016" PRIx64, service->last_id);
		fprintf(out, ", sl: %u}\n", service->sl);
	}
}
