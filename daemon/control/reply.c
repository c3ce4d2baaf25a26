#include "daemon/control/reply.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "fabric/names.h"
#include "util/alloc.h"
#include "util/error.h"
#include "util/text.h"

/* jansson returns NULL only when memory runs out, which ends the process as in util/alloc.h. */
static json_t *made(json_t *value)
{
	assert(value);
	return value;
}

static int append(const char *bytes, size_t length, void *out)
{
	int rc = evbuffer_add(out, bytes, length);

	assert(rc == 0);
	return rc;
}

static void append_text(struct evbuffer *out, const char *text)
{
	append(text, strlen(text), out);
}

static void append_json(struct evbuffer *out, const json_t *value, size_t flags)
{
	int rc = json_dump_callback(value, append, out, JSON_COMPACT | flags);

	assert(rc == 0);
}

static void write_head(const struct reply *reply, struct evbuffer *out)
{
	append_text(out, "{");
	if (reply->head)
		append_json(out, reply->head, JSON_EMBED);
	if (!reply->list)
		return;
	append_text(out, json_object_size(reply->head) ? ",\"" : "\"");
	append_text(out, reply->list);
	append_text(out, "\":[");
}

bool reply_write_piece(struct reply *reply, struct evbuffer *out)
{
	size_t full = evbuffer_get_length(out) + REPLY_PIECE_BYTES;
	uint32_t room = reply->items_per_piece ? reply->items_per_piece : UINT32_MAX;

	if (!reply->begun)
		write_head(reply, out);
	reply->begun = true;
	while (reply->next < reply->end) {
		if (!room || evbuffer_get_length(out) >= full)
			return false;

		json_t *item = reply->item(reply, reply->next++);

		if (!item)
			continue;
		if (reply->has_items)
			append_text(out, ",");
		append_json(out, item, 0);
		json_decref(item);
		reply->has_items = true;
		room--;
	}
	append_text(out, reply->list ? "]}\n" : "}\n");
	return true;
}

void reply_refuse(struct reply *reply, enum error_code code, const char *format, ...)
{
	char message[2 * sizeof(struct error)];
	va_list args;

	assert(!reply->head && !reply->list);
	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	reply->head = error_json(code, message);
}

void reply_release(struct reply *reply)
{
	json_decref(reply->head);
	view_put(reply->view);
	if (reply->release_copy)
		reply->release_copy(reply->copy);
	free(reply->copy);
	free(reply->ports);
	*reply = (struct reply){ 0 };
}

json_t *reply_pack(const char *format, ...)
{
	va_list args;

	va_start(args, format);

	json_t *value = json_vpack_ex(NULL, 0, format, args);

	va_end(args);
	return made(value);
}

json_t *reply_text(const char *text)
{
	char *printable = printable_copy(text);
	json_t *value = json_string_nocheck(printable);

	free(printable);
	return made(value);
}

json_t *reply_name(const struct fabric *fabric, uint32_t node)
{
	return made(json_string_nocheck(node_name(fabric, node).text));
}

json_t *reply_hex(uint64_t value, int digits)
{
	char text[sizeof("0x") + 16];

	snprintf(text, sizeof(text), "0x%0*" PRIx64, digits, value);
	return made(json_string_nocheck(text));
}

json_t *reply_time(int64_t time_us)
{
	time_t seconds = time_us / 1000000;
	struct tm utc = { 0 };
	char date[32] = "";

	if (gmtime_r(&seconds, &utc))
		strftime(date, sizeof(date), "%FT%T", &utc);
	return made(json_sprintf("%s.%03dZ", date, (int)(time_us % 1000000 / 1000)));
}

json_t *reply_guid(uint64_t guid)
{
	return guid ? reply_hex(guid, 16) : json_null();
}

json_t *reply_lid(const struct fabric *fabric, uint32_t end_port)
{
	const struct endpoint *endpoint = fabric_endpoint_of(fabric, end_port);
	/* A standby assigns no LIDs, so it shows the LID that it read from the port. */
	uint32_t lid = endpoint->lid ?: endpoint->found_lid;

	return lid ? made(json_integer(lid)) : json_null();
}

json_t *reply_port(const struct fabric *fabric, uint32_t port)
{
	return reply_pack("{s:o, s:o, s:i}", "name", reply_name(fabric, fabric->ports[port].node),
			  "guid", reply_guid(fabric_node_of(fabric, port)->guid), "port",
			  fabric->ports[port].number);
}
