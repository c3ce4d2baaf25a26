/*
 * One answer on the control socket: an object, whose last field may be a long list. The list is
 * made a piece at a time, as the client reads, from a view or a copy that the reply holds.
 */
#pragma once

#include <event2/buffer.h>
#include <jansson.h>

#include "daemon/protocol/error_code.h"
#include "fabric/view.h"

/* A piece ends with the item that takes it past this. */
enum { REPLY_PIECE_BYTES = 16 * 1024 };

/* Starts zeroed, and owns what it points to. */
struct reply {
	json_t *head; /* The fields before the list; NULL if there are none. */
	const char *list; /* The list's key; NULL if there is no list. */
	/* The item at an index from `next` to before `end`, or NULL to leave that one out. */
	json_t *(*item)(const struct reply *reply, uint32_t index);
	uint32_t next, end;
	uint32_t items_per_piece; /* For items that are dear to make; 0 for no limit. */

	/* For item(). */
	struct view *view;
	void *copy;
	void (*release_copy)(void *copy); /* Of what it points to; may be NULL. */
	uint32_t subject;
	uint64_t *ports; /* Those that were asked about; NULL for all. */

	bool begun, has_items;
};

/* Makes a blank reply {"error": text, "code": word}. The command must have declared the code. */
__attribute__((format(printf, 3, 4))) void reply_refuse(struct reply *reply, enum error_code code,
							const char *format, ...);
/* Sets `ports` as fabric_lookup_ports() does, unless `name` is NULL. False after a refusal. */
bool reply_select_ports(struct reply *reply, const struct fabric *fabric, const char *name);
/* Appends the next piece to `out`. Returns true if it was the last, which ends the line. */
bool reply_write_piece(struct reply *reply, struct evbuffer *out);
/* Leaves the reply zeroed. */
void reply_release(struct reply *reply);

/* Each returns a new reference, and never NULL. */

/* As json_pack(). Strings that come from outside go through reply_text() or reply_name(). */
json_t *reply_pack(const char *format, ...);
/* Any bytes, as printable ASCII. */
json_t *reply_text(const char *text);
json_t *reply_name(const struct fabric *fabric, uint32_t node);
json_t *reply_hex(uint64_t value, int digits);
/* These give JSON's null for 0, which is neither a GUID nor a LID. */
json_t *reply_guid(uint64_t guid);
json_t *reply_lid(const struct fabric *fabric, uint32_t end_port);
/* {"name", "guid", "port"}: a port by its node and number. */
json_t *reply_port(const struct fabric *fabric, uint32_t port);
