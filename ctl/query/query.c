#include "ctl/query/query.h"

#include <errno.h>
#include <inttypes.h>
#include <strings.h>

#include "ctl/query/query_local.h"
#include "ctl/query/query_words.h"
#include "ctl/request.h"
#include "ctl/table.h"
#include "mad/capabilities.h"

struct session {
	const struct invocation *invocation;
	struct mad_client client;
	struct query query;
	struct field_list fields;
	uint8_t data[ATTRIBUTE_SIZE];
};

struct assignments {
	size_t count;
	struct assignment at[MAX_ATTRIBUTE_FIELDS];
};

static bool is_smp(const struct query *query, uint16_t id)
{
	return query->attribute->class == UMAD_CLASS_SUBN_LID_ROUTED && query->attribute->id == id;
}

static bool has_counters(const struct attribute *attribute)
{
	return attribute->class == UMAD_CLASS_PERF_MGMT &&
	       attribute->id != UMAD_ATTR_CLASS_PORT_INFO;
}

/* Sending the MADs */

static const char *advice(const struct question *question, int rc)
{
	if (question->method == UMAD_METHOD_SET && rc == -ETIMEDOUT)
		return ". The M_Key may be wrong, or the Set took effect and its reply was lost: "
		       "query it to see";
	if (question->method == UMAD_METHOD_SET && rc == -EREMOTEIO)
		return ". Part of the Set may have taken effect: query it to see";
	if (rc == -ETIMEDOUT && question->class == UMAD_CLASS_SUBN_LID_ROUTED)
		return ". Nothing is there, its agent hangs, or it wants another M_Key";
	return "";
}

static int ask(struct session *session, const struct question *question, uint8_t *data,
	       struct error *err)
{
	struct error why;
	int rc = mad_client_ask(&session->client, question, data, &why);

	/* A malformed reply is the device's failure, and not a fault of the user's input. */
	if (rc)
		return error_set(err, rc == -EBADMSG ? -EPROTO : rc, "%s of %s: %s%s",
				 session->query.attribute->name, session->invocation->args[1],
				 why.text, advice(question, rc));
	return 0;
}

/* Gets another attribute from the same agent. `data` must be zeroed. */
static int get_other_attribute(struct session *session, uint16_t id, uint8_t *data,
			       struct error *err)
{
	struct question question = session->query.question;

	question.attribute = id;
	question.modifier = 0;
	return ask(session, &question, data, err);
}

/*
 * Finds out what the agent supports, before the real Get. An agent reports extended link speeds
 * only if the Get(PortInfo) has bit 31 of the modifier set, and an agent without them may reject
 * that bit, as Linux's qib driver does. So its CapabilityMask is read first (from port 0, on a
 * switch). For counters, ClassPortInfo tells which ones the agent keeps.
 */
static int learn_capabilities(struct session *session, uint32_t *capabilities, struct error *err)
{
	struct query *query = &session->query;
	uint8_t info[ATTRIBUTE_SIZE] = { 0 };
	int rc = 0;

	if (is_smp(query, UMAD_SM_ATTR_PORT_INFO)) {
		rc = get_other_attribute(session, UMAD_SM_ATTR_PORT_INFO, info, err);
		if (field_get(info, IB_PORT_CAPMASK_F) & CAP_EXTENDED_SPEEDS)
			query->question.modifier |= PORT_INFO_EXTENDED;
	} else if (has_counters(query->attribute)) {
		rc = get_other_attribute(session, UMAD_ATTR_CLASS_PORT_INFO, info, err);
		*capabilities = field_get(info, IB_CPI_CAPMASK2_F) << 16 |
				field_get(info, IB_CPI_CAPMASK_F);
	}
	return rc;
}

/*
 * On an adapter, a Set and a read of a table apply only to the port at which the SMP arrives. For
 * another port the agent would still answer, but about the wrong port or without changing anything.
 */
static int check_arrival(struct session *session, bool sets, struct error *err)
{
	const struct query *query = &session->query;
	uint8_t info[ATTRIBUTE_SIZE] = { 0 };

	if (query->attribute->class != UMAD_CLASS_SUBN_LID_ROUTED || !query->port ||
	    !(sets || query->attribute->entries))
		return 0;

	int rc = get_other_attribute(session, UMAD_SM_ATTR_NODE_INFO, info, err);
	unsigned arrival = field_get(info, IB_NODE_LOCAL_PORT_F);

	if (!rc && field_get(info, IB_NODE_TYPE_F) != IB_NODE_SWITCH && arrival != query->port)
		return error_set(
			err, -EINVAL,
			"%s leads to port %u of an adapter; port %u must be reached by its "
			"own LID or cable",
			session->invocation->args[1], arrival, query->port);
	return rc;
}

/*
 * The same LID is a different port on each subnet. So the MADs of a Set, or for a target whose name
 * the daemon has resolved, leave by the daemon's local port unless the user chose a port.
 */
static int choose_port(struct session *session, bool sets, struct error *err)
{
	const struct invocation *invocation = session->invocation;
	struct port_wish wish;
	struct cell implied;

	if (query_parse_options(invocation, &wish, &session->client, err))
		return -EINVAL;
	if (!*wish.name && !wish.guid && (sets || session->query.name)) {
		if (socket_local_port(invocation->socket, invocation->timeout_seconds, &implied,
				      err))
			return -ENOTUNIQ;
		wish.name = implied.text;
	}
	return port_select(&wish, &session->client.port, err);
}

static int read_attribute(struct session *session, bool sets, struct error *err)
{
	const struct invocation *invocation = session->invocation;
	struct query *query = &session->query;
	uint32_t capabilities = 0;
	int rc = query_parse(invocation, query, err);

	rc = rc ?: query_read_m_key(invocation, &query->question.m_key, err);
	if (!rc && query->name)
		rc = query_resolve(invocation, query, err);
	rc = rc ?: choose_port(session, sets, err);
	rc = rc ?: check_arrival(session, sets, err);
	rc = rc ?: learn_capabilities(session, &capabilities, err);
	if (rc)
		return rc;
	field_list_fill(&session->fields, query->attribute, query->question.modifier, capabilities);
	if (has_counters(query->attribute))
		field_set(session->data, IB_PC_PORT_SELECT_F, query->port);
	return ask(session, &query->question, session->data, err);
}

/* Answers */

/* JSON's integers are signed, so a GUID, and a counter of 2^63 or more, is a string. */
static json_t *field_json(const struct attribute_field *field, const uint8_t *data)
{
	struct field_words words = attribute_field_words(field, data);
	uint64_t number = field->bits <= 64 ? attribute_field_get(field, data) : 0;
	json_t *value;

	if (field->style == STYLE_KEY)
		value = json_boolean(number);
	else if (field->bits > 64 || number > INT64_MAX ||
		 (field->bits == 64 && !strncmp(words.text, "0x", 2)))
		value = json_string(words.text);
	else
		value = json_integer((json_int_t)number);
	return json_pack("{s:o, s:s}", "value", value, "text", words.text);
}

static json_t *attribute_json(struct session *session)
{
	json_t *fields = json_object();

	if (is_smp(&session->query, UMAD_ATTR_NOTICE))
		notice_blank_key(session->data);
	for (size_t i = 0; i < session->fields.count; i++)
		json_object_set_new(fields, session->fields.at[i].name,
				    field_json(&session->fields.at[i], session->data));
	return json_pack("{s:s, s:o, s:o}", "attribute", session->query.attribute->name, "modifier",
			 json_sprintf("0x%08" PRIx32, session->query.question.modifier), "fields",
			 fields);
}

static json_t *list_json(void)
{
	json_t *list = json_array();

	for (const struct attribute *at = known_attributes; at->name; at++) {
		json_t *modifiers = json_array();

		for (size_t i = 0; i < MAX_MODIFIERS && at->modifiers[i].name; i++)
			json_array_append_new(modifiers, json_string(at->modifiers[i].name));
		json_array_append_new(list, json_pack("{s:s, s:s?, s:o}", "name", at->name, "alias",
						      at->alias, "modifiers", modifiers));
	}
	return json_pack("{s:o}", "attributes", list);
}

/* query */

static bool asks_for(const struct invocation *invocation, const char *word)
{
	return !strcasecmp(invocation->args[0], word);
}

static int check_options(const struct invocation *invocation, struct error *err)
{
	struct mad_client client;
	struct port_wish wish;

	return query_parse_options(invocation, &wish, &client, err);
}

static int check_query(const struct invocation *invocation, struct error *err)
{
	struct query query;

	if (asks_for(invocation, "local") || asks_for(invocation, "list")) {
		if (invocation->arg_count > 1)
			return error_set(err, -EINVAL, "query %s takes no target",
					 invocation->args[0]);
	} else if (query_parse(invocation, &query, err)) {
		return -EINVAL;
	} else if (query.first_assignment < invocation->arg_count) {
		return error_set(err, -EINVAL, "query only reads; FIELD=VALUE is for set");
	}
	return check_options(invocation, err);
}

static json_t *answer_query(const struct invocation *invocation)
{
	struct session session = { .invocation = invocation };
	bool is_local = asks_for(invocation, "local");
	struct error err;

	if (asks_for(invocation, "list"))
		return list_json();

	int rc = is_local ? choose_port(&session, false, &err)
			  : read_attribute(&session, false, &err);

	if (rc)
		return error_from_errno(rc, &err);
	if (is_local)
		return query_local(&session.client.port, &err)
			       ?: error_json(ERROR_FAILED, err.text);
	return attribute_json(&session);
}

static void show_query(FILE *out, const json_t *answer)
{
	static const struct column columns[] = { { "ATTRIBUTE", .path = "name" },
						 { "OR", .path = "alias" },
						 { "MODIFIERS", .path = "modifiers" },
						 { 0 } };
	json_t *fields = json_object_get(answer, "fields"), *value;
	const char *name;

	if (field(answer, "attributes"))
		table_print(out, columns, field(answer, "attributes"), "");
	else if (!fields)
		show_local(out, answer);
	/* table_print() is not used, since a CapabilityMask in words is longer than a cell. */
	json_object_foreach (fields, name, value)
		fprintf(out, "%-32s %s\n", name, json_string_value(field(value, "text")));
}

/* set */

static int parse_assignments(const struct invocation *invocation, const struct query *query,
			     const struct field_list *fields, struct assignments *all,
			     struct error *err)
{
	all->count = 0;
	for (size_t i = query->first_assignment; i < invocation->arg_count; i++) {
		struct assignment one;

		if (query_parse_assignment(fields, invocation->args[i], &one, err))
			return -EINVAL;
		for (size_t j = 0; j < all->count; j++)
			if (all->at[j].field == one.field)
				return error_set(err, -EINVAL, "%s is given twice",
						 one.field->name);
		all->at[all->count++] = one;
	}
	return all->count ? 0 : error_set(err, -EINVAL, "set needs FIELD=VALUE");
}

static int check_set(const struct invocation *invocation, struct error *err)
{
	struct assignments assignments;
	struct field_list fields;
	struct query query;

	if (query_parse(invocation, &query, err))
		return -EINVAL;
	field_list_fill(&fields, query.attribute, query.question.modifier, UINT32_MAX);
	return parse_assignments(invocation, &query, &fields, &assignments, err)
		       ?: check_options(invocation, err);
}

static int write_attribute(struct session *session, struct assignments *assignments,
			   uint8_t asked[ATTRIBUTE_SIZE], struct error *err)
{
	struct question question = session->query.question;

	attribute_prepare_set(&session->fields, session->data);
	for (size_t i = 0; i < assignments->count; i++) {
		struct assignment *one = &assignments->at[i];
		int rc = one->key_file ? query_read_key_file(one->key_file, &one->value, err) : 0;

		if (rc)
			return rc;
		attribute_assign(one->field, session->data, one->value);
	}
	memcpy(asked, session->data, ATTRIBUTE_SIZE);
	question.method = UMAD_METHOD_SET;
	return ask(session, &question, session->data, err);
}

static json_t *answer_set(const struct invocation *invocation)
{
	struct session session = { .invocation = invocation };
	uint8_t was[ATTRIBUTE_SIZE], asked[ATTRIBUTE_SIZE];
	struct assignments assignments;
	struct error err;
	int rc = read_attribute(&session, true, &err)
			 ?: parse_assignments(invocation, &session.query, &session.fields,
					      &assignments, &err);

	memcpy(was, session.data, sizeof(was));
	rc = rc ?: write_attribute(&session, &assignments, asked, &err);
	if (rc)
		return error_from_errno(rc, &err);

	json_t *answer = attribute_json(&session), *changes = json_array();

	for (size_t i = 0; i < assignments.count; i++) {
		const struct attribute_field *at = assignments.at[i].field;

		json_array_append_new(changes,
				      json_pack("{s:s, s:o, s:o, s:o}", "field", at->name, "was",
						field_json(at, was), "asked", field_json(at, asked),
						"now", field_json(at, session.data)));
	}
	json_object_set_new(answer, "changes", changes);
	return answer;
}

static void show_set(FILE *out, const json_t *answer)
{
	static const struct column columns[] = {
		{ "FIELD", .path = "field" },
		{ "WAS", .path = "was.text" },
		{ "ASKED", .path = "asked.text" },
		{ "NOW", .path = "now.text" },
		{ 0 },
	};

	table_print(out, columns, field(answer, "changes"), "");
}

#define SHARED_DETAILS                                                                       \
	"  TARGET is a LID (7), a directed route (0 or 0,1,19), a LID and then a route\n"    \
	"  (7,19), or a name that weftd knows. :PORT may follow, for the PORT modifier.\n\n" \
	"  --port DEVICE[:N], --guid GUID   the local port\n"                                \
	"  --m-key-file PATH, --m-key KEY   the M_Key; otherwise $WEFT_M_KEY\n"              \
	"  --timeout-ms N, --retries N      for each packet (500 and 3)\n"

static const char *const options[] = {
	"port=", "guid=", "m-key=", "m-key-file=", "timeout-ms=", "retries=", NULL,
};

const struct command query_command = {
	.name = "query",
	.args = "ATTRIBUTE TARGET",
	.summary = "read an attribute from a node; or query local, query list",
	.details = "  query ATTRIBUTE TARGET [MODIFIER...]\n"
		   "  query list    the attributes, and their modifiers\n"
		   "  query local   this port's state, addresses and P_Keys\n\n" SHARED_DETAILS,
	.options = options,
	.min_args = 1,
	.max_args = SIZE_MAX,
	.check = check_query,
	.answer = answer_query,
	.show = show_query,
};

const struct command set_command = {
	.name = "set",
	.args = "ATTRIBUTE TARGET ...",
	.summary = "read an attribute, change some fields, and write it back",
	.details = "  set ATTRIBUTE TARGET [MODIFIER...] FIELD=VALUE...\n\n" SHARED_DETAILS,
	.options = options,
	.min_args = 2,
	.max_args = SIZE_MAX,
	.check = check_set,
	.answer = answer_set,
	.show = show_set,
};
