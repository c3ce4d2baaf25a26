#include "ctl/query/query_words.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "config/number.h"
#include "config/text_file.h"
#include "ctl/table.h"
#include "util/alloc.h"

enum { USUAL_TIMEOUT_MS = 500, MAX_TIMEOUT_MS = 60000, USUAL_RETRIES = 3, MAX_RETRIES = 100 };
enum { MAX_PORT = 254, MAX_KEY_FILE = 4096, MAX_WORDED_BITS = 8 };

static int read_number(const char *what, const char *text, uint32_t min, uint32_t max,
		       uint32_t *value, struct error *err)
{
	struct error expected;

	if (number_read_within(text, min, max, value, &expected))
		return error_set(err, -EINVAL, "%s is \"%s\"; expected %s", what, text,
				 expected.text);
	return 0;
}

/* Targets */

static int parse_route(char *text, struct destination *to, struct error *err)
{
	uint32_t number;

	if (read_number("the LID", strsep(&text, ","), 0, FIRST_MLID - 1, &number, err))
		return -EINVAL;
	to->lid = number;
	while (text) {
		if (to->path.hops == DR_MAX_HOPS)
			return error_set(err, -EINVAL, "a route has at most %d hops", DR_MAX_HOPS);
		if (read_number("a hop", strsep(&text, ","), 1, MAX_PORT, &number, err))
			return -EINVAL;
		to->path.port[++to->path.hops] = number;
	}
	return 0;
}

/*
 * A LID or a directed route is made of numbers and commas. Any other text is a name, and so is a
 * number too large for a LID, such as a GUID.
 */
static bool is_route(const char *text)
{
	uint64_t number;

	if (number_read(text, &number))
		return number <= UINT16_MAX;
	return isdigit((unsigned char)*text) && strchr(text, ',') &&
	       !text[strspn(text, "0123456789abcdefABCDEFxX,")];
}

static int parse_target(const char *target, struct query *query, struct error *err)
{
	char *text = xstrdup(target), *colon = strrchr(text, ':');
	uint64_t port;
	int rc = 0;

	if (colon && number_read(colon + 1, &port) && port <= UINT8_MAX) {
		query->target_port = (int)port;
		*colon = '\0';
	}
	if (is_route(text))
		rc = parse_route(text, &query->question.to, err);
	else
		query->name = target;
	free(text);
	if (!rc && !query->name && query->attribute->class != UMAD_CLASS_SUBN_LID_ROUTED &&
	    (!query->question.to.lid || query->question.to.path.hops))
		return error_set(err, -EINVAL, "%s needs a LID: only SMPs follow directed routes",
				 query->attribute->name);
	return rc;
}

static int choose_end_port(const json_t *node, struct query *query, struct error *err)
{
	bool is_switch = !strcmp(cell_at(node, "type").text, "switch");
	const json_t *ports = field(node, "end_ports"), *port;
	json_int_t lid = 0;
	size_t i, count = 0;

	if (query->target_port >= 0 && !strcasecmp(cell_at(node, "name").text, query->name))
		return error_set(
			err, -ENOTUNIQ,
			"%s is a node's whole name, but reads as NODE:PORT; use its GUID, %s",
			query->name, cell_at(node, "guid").text);
	json_array_foreach (ports, i, port) {
		json_int_t its_lid = field_integer(port, "lid");

		if (!json_is_true(field(port, "present")) || its_lid <= 0 || its_lid >= FIRST_MLID)
			continue;
		if (!is_switch && query->target_port > 0 &&
		    field_integer(port, "port") != query->target_port)
			continue;
		lid = its_lid;
		count++;
	}
	if (count != 1)
		return error_set(err, count ? -ENOTUNIQ : -ENOENT, "%s has %s", query->name,
				 count ? "several ports with a LID; name one as NODE:PORT"
				       : "no LID that can be reached; try a directed route");
	query->question.to.lid = lid;
	return 0;
}

int query_resolve(const struct invocation *invocation, struct query *query, struct error *err)
{
	json_t *answer =
		invocation_ask(invocation, "nodes",
			       json_pack("{s:s, s:b}", "node", cell_printf("%s", query->name).text,
					 "cached", true));
	const json_t *nodes = field(answer, "nodes");
	int rc;

	if (has_code(answer, ERROR_NOT_FOUND))
		rc = error_set(err, -ENOENT, "%s", field_text(answer, "error"));
	else if (is_error(answer))
		rc = error_set(err, error_code_to_errno(field_text(answer, "code")),
			       "\"%s\" is no LID or route, and a name takes the daemon: %s",
			       query->name, field_text(answer, "error"));
	else if (json_array_size(nodes) != 1)
		rc = error_set(err, -ENOTUNIQ, "%zu nodes are named %s; see weftctl nodes",
			       json_array_size(nodes), query->name);
	else
		rc = choose_end_port(json_array_get(nodes, 0), query, err);
	json_decref(answer);
	return rc;
}

/* Modifiers */

static int parse_modifiers(const struct invocation *invocation, struct query *query,
			   struct error *err)
{
	const struct attribute *attribute = query->attribute;
	size_t next = 2;

	for (size_t i = 0; i < MAX_MODIFIERS && attribute->modifiers[i].name; i++) {
		const struct modifier_spec *spec = &attribute->modifiers[i];
		bool is_port = !strcmp(spec->name, "PORT");
		uint32_t value = spec->min;

		if (is_port && query->target_port >= 0) {
			value = query->target_port;
		} else if (next < invocation->arg_count && !strchr(invocation->args[next], '=')) {
			if (read_number(spec->name, invocation->args[next++], spec->min, spec->max,
					&value, err))
				return -EINVAL;
		} else if (spec->required) {
			return error_set(err, -EINVAL, "%s needs a %s", attribute->name,
					 spec->name);
		}
		if (is_port)
			query->port = value;
		if (attribute->class != UMAD_CLASS_PERF_MGMT)
			query->question.modifier |= value << spec->shift;
	}
	if (attribute->class == UMAD_CLASS_DEVICE_MGMT && attribute->id == DM_SERVICE_ENTRIES)
		query->question.modifier |= (query->question.modifier & 0xff) << 8;
	if (next < invocation->arg_count && !strchr(invocation->args[next], '='))
		return error_set(err, -EINVAL, "too many modifiers for %s", attribute->name);
	if (!query->name && query->target_port >= 0 && query->port != (unsigned)query->target_port)
		return error_set(err, -EINVAL, "%s is not of one port; leave :%d out",
				 attribute->name, query->target_port);
	query->first_assignment = next;
	return 0;
}

int query_parse(const struct invocation *invocation, struct query *query, struct error *err)
{
	const struct attribute *attribute = attribute_find(invocation->args[0]);

	if (!attribute)
		return error_set(err, -EINVAL,
				 "unknown attribute \"%s\"; `weftctl query list` names them",
				 invocation->args[0]);
	if (invocation->arg_count < 2)
		return error_set(err, -EINVAL, "%s needs a TARGET", attribute->name);
	*query = (struct query){
		.attribute = attribute,
		.question = { .class = attribute->class,
			      .method = UMAD_METHOD_GET,
			      .attribute = attribute->id },
		.target_port = -1,
	};
	return parse_target(invocation->args[1], query, err)
		       ?: parse_modifiers(invocation, query, err);
}

/* Assignments */

/*
 * Accepts a number that fits the field, or the text that `query` shows for a value, such as
 * Disabled, or 4096 for an MTU.
 */
static bool read_value(const struct attribute_field *field, const char *text, uint64_t *value)
{
	uint8_t data[ATTRIBUTE_SIZE] = { 0 };

	if (number_read(text, value) && (field->bits == 64 || !(*value >> field->bits)))
		return true;
	if (field->bits > MAX_WORDED_BITS)
		return false;
	for (*value = 0; !(*value >> field->bits); ++*value) {
		attribute_field_set(field, data, *value);
		if (!strcasecmp(attribute_field_words(field, data).text, text))
			return true;
	}
	return false;
}

int query_parse_assignment(const struct field_list *fields, const char *word,
			   struct assignment *assignment, struct error *err)
{
	const char *equals = strchr(word, '=');

	if (!equals)
		return error_set(err, -EINVAL, "only FIELD=VALUE may follow the first FIELD=VALUE");

	struct cell name = cell_printf("%.*s", (int)(equals - word), word);
	const struct attribute_field *field = field_list_find(fields, name.text);

	*assignment = (struct assignment){ .field = field };
	if (!field)
		return error_set(err, -EINVAL, "there is no field \"%s\" here; query shows them",
				 name.text);
	if (field->access == ACCESS_READ)
		return error_set(err, -EINVAL, "%s cannot be set", field->name);
	if (field->style == STYLE_KEY && equals[1] == '@')
		assignment->key_file = equals + 2;
	else if (!read_value(field, equals + 1, &assignment->value))
		return error_set(err, -EINVAL,
				 "%s takes a number of %u bits, or a word that query shows for it",
				 field->name, field->bits);
	if (field->access == ACCESS_CLEAR && assignment->value)
		return error_set(err, -EINVAL, "%s is a counter, and can only be set to 0",
				 field->name);
	return 0;
}

/* Options and keys */

static int read_key(const char *source, const char *text, uint64_t *key, struct error *err)
{
	if (!strcmp(text, "0"))
		*key = 0;
	else if (!number_read_hex64(text, 1, key))
		return error_set(err, -EINVAL,
				 "%s must hold one key and nothing else: 0x and up to 16 "
				 "hexadecimal digits",
				 source);
	return 0;
}

int query_parse_options(const struct invocation *invocation, struct port_wish *wish,
			struct mad_client *client, struct error *err)
{
	const char *guid = invocation_value(invocation, "guid");
	const char *timeout = invocation_value(invocation, "timeout-ms");
	const char *retries = invocation_value(invocation, "retries");
	const char *m_key = invocation_value(invocation, "m-key");
	uint64_t key;

	*wish = (struct port_wish){ .name = invocation_value(invocation, "port") ?: "" };
	*client = (struct mad_client){ .timeout_ms = USUAL_TIMEOUT_MS,
				       .retries = USUAL_RETRIES,
				       .limit_ms = 1000 * invocation->timeout_seconds };
	if (guid && !number_read_hex64(guid, 1, &wish->guid))
		return error_set(err, -EINVAL, "--guid takes a port GUID, not \"%s\"", guid);
	if (m_key && invocation_has(invocation, "m-key-file"))
		return error_set(err, -EINVAL, "give --m-key or --m-key-file, not both");
	if (m_key && read_key("--m-key", m_key, &key, err))
		return -EINVAL;
	if (timeout &&
	    read_number("--timeout-ms", timeout, 1, MAX_TIMEOUT_MS, &client->timeout_ms, err))
		return -EINVAL;
	return retries ? read_number("--retries", retries, 0, MAX_RETRIES, &client->retries, err)
		       : 0;
}

int query_read_key_file(const char *path, uint64_t *key, struct error *err)
{
	static const char blanks[] = " \t\r\n";
	char text[MAX_KEY_FILE + 2] = "", *start = text;
	FILE *file = fopen(path, "re");

	if (!file)
		return file_failure("read", path, err);

	size_t length = fread(text, 1, MAX_KEY_FILE + 1, file);
	int rc = ferror(file) ? file_failure("read", path, err) : 0;

	fclose(file);
	if (rc)
		return rc;
	if (length > MAX_KEY_FILE)
		return error_set(err, -EFBIG, "%s is longer than %d bytes", path, MAX_KEY_FILE);
	if (strlen(text) != length)
		return error_set(err, -EINVAL, "%s has NUL bytes; save it as UTF-8", path);
	while (length && strchr(blanks, text[length - 1]))
		text[--length] = '\0';
	if (!strncmp(text, UTF8_BOM, strlen(UTF8_BOM)))
		start += strlen(UTF8_BOM);
	return read_key(path, start + strspn(start, blanks), key, err);
}

int query_read_m_key(const struct invocation *invocation, uint64_t *key, struct error *err)
{
	const char *given = invocation_value(invocation, "m-key");
	const char *path = invocation_value(invocation, "m-key-file");
	const char *inherited = getenv("WEFT_M_KEY");

	if (path)
		return query_read_key_file(path, key, err);
	if (given)
		return read_key("--m-key", given, key, err);
	return read_key("WEFT_M_KEY", inherited && *inherited ? inherited : "0", key, err);
}
