/*
 * The answer to one request: a JSON object whose last field may be a long list. The list is
 * produced a piece at a time, as fast as the client reads it, so that a large answer never stalls
 * the event loop. The reply holds a view or a copy of its data, from which later pieces are made.
 */
#pragma once

#include <event2/buffer.h>
#include <jansson.h>

#include "daemon/protocol/error_code.h"
#include "fabric/view.h"

/* A piece ends with the first item that takes it past this size. */
enum { REPLY_PIECE_BYTES = 16 * 1024 };

/* Starts zeroed, and owns what it points to. */
struct reply {
	json_t *head; /* The fields before the list; NULL if there are none. */
	const char *list; /* The list's key; NULL if there is no list. */
	/* Makes the item for each index from `next` to `end` - 1. Returns NULL to skip an index. */
	json_t *(*item)(const struct reply *reply, uint32_t index);
	uint32_t next, end;
	uint32_t items_per_piece; /* Limits items that are slow to make; 0 for no limit. */

	/* The data from which item() works. */
	struct view *view;
	void *copy;
	/* Frees what the members of `copy` point to; may be NULL. */
	void (*release_copy)(void *copy);
	uint32_t subject;
	uint64_t *ports; /* A bit set of the ports that were asked about; NULL for all. */

	bool begun, has_items;
};

/* Turns a blank reply into {"error": text, "code": word}. The command must declare the code. */
__attribute__((format(printf, 3, 4))) void reply_refuse(struct reply *reply, enum error_code code,
							const char *format, ...);
/* Appends the next piece to `out`. Returns true after the last piece, which ends in a newline. */
bool reply_write_piece(struct reply *reply, struct evbuffer *out);
/* Leaves the reply zeroed. */
void reply_release(struct reply *reply);

/* Each of the following returns a new reference, and never NULL. */

/* As json_pack(). Strings that come from outside go through reply_text() or reply_name(). */
json_t *reply_pack(const char *format, ...);
/* Takes any bytes, and escapes those that are not printable ASCII. */
json_t *reply_text(const char *text);
json_t *reply_name(const struct fabric *fabric, uint32_t node);
json_t *reply_hex(uint64_t value, int digits);
/* A time of day, in UTC: 2020-01-31T12:00:00.000Z. */
json_t *reply_time(int64_t time_us);
/* These two return JSON's null for 0, which is neither a valid GUID nor a valid LID. */
json_t *reply_guid(uint64_t guid);
json_t *reply_lid(const struct fabric *fabric, uint32_t end_port);
/* {"name", "guid", "port"}: a port by its node and number. */
json_t *reply_port(const struct fabric *fabric, uint32_t port);
