/*
 * An item's `number` is the time, and its `level` the cause. Its text is a row of fields, each
 * written as LENGTH:TEXT. An item without a time is from an earlier release, and its text is only
 * the switch's name.
 */
#include "daemon/record/drain_note.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

enum { WAS_UNPLUGGED = 0x80 }; /* A bit of `level`. */

void drain_note_set_peer(struct drain_note *note, const struct fabric *fabric, uint32_t port)
{
	if (port != NO_INDEX && fabric->ports[port].last_peer != NO_INDEX)
		note->peer = drain_at(fabric, fabric->ports[port].last_peer);
}

void drain_note_put(struct record *draft, enum item_kind kind, const struct drain *drain,
		    const struct drain_note *note, uint32_t position)
{
	struct record_item item = { kind, .scope = drain->number, drain->guid,
				    .level =
					    note->cause | (note->was_unplugged ? WAS_UNPLUGGED : 0),
				    .number = note->since_us ?: 1 };
	const struct record_item *old = record_get(draft, &item);
	char peer[32];

	snprintf(peer, sizeof(peer), "%" PRIx64 " %x", note->peer.guid, note->peer.number);
	item.position = old ? old->position : position;
	item.text = xasprintf("%zu:%s%zu:%s%zu:%s%zu:%s%zu:%s", strlen(drain->name.text),
			      drain->name.text, strlen(note->owner), note->owner,
			      strlen(note->reason), note->reason, strlen(peer), peer,
			      strlen(note->peer.name.text), note->peer.name.text);
	record_put(draft, &item);
	free(item.text);
}

/* Copies the field at `*at`, and moves past it. A field that is missing or damaged is empty. */
static void take_field(const char **at, char *field, size_t size)
{
	char *colon;
	size_t length = strtoul(*at, &colon, 10);

	*field = '\0';
	if (*colon != ':')
		return;
	length = strnlen(colon + 1, length);
	snprintf(field, size, "%.*s", (int)length, colon + 1);
	*at = colon + 1 + length;
}

struct drain drain_note_read(const struct record_item *item, struct drain_note *note)
{
	struct drain drain = { item->guid, .number = item->scope };
	const char *at = item->text ?: "";
	char peer[32], *number;

	if (item->number)
		take_field(&at, drain.name.text, sizeof(drain.name.text));
	else
		snprintf(drain.name.text, sizeof(drain.name.text), "%s", at);
	if (note)
		*note = (struct drain_note){ 0 };
	if (!note || !item->number)
		return drain;
	note->cause = (item->level & ~WAS_UNPLUGGED) < DRAIN_CAUSES ? item->level & ~WAS_UNPLUGGED
								    : DRAIN_ASKED;
	note->was_unplugged = item->level & WAS_UNPLUGGED;
	note->since_us = item->number > INT64_MAX ? 0 : (int64_t)item->number;
	take_field(&at, note->owner, sizeof(note->owner));
	take_field(&at, note->reason, sizeof(note->reason));
	take_field(&at, peer, sizeof(peer));
	note->peer.guid = strtoull(peer, &number, 16);
	note->peer.number = strtoul(number, NULL, 16);
	take_field(&at, note->peer.name.text, sizeof(note->peer.name.text));
	return drain;
}

bool drain_note_find(const struct record *record, enum item_kind kind, const struct drain *drain,
		     struct drain_note *note)
{
	const struct record_item *item = record_get(
		record, &(struct record_item){ kind, .scope = drain->number, .guid = drain->guid });

	if (item)
		drain_note_read(item, note);
	else
		*note = (struct drain_note){ 0 };
	return item;
}

const char *drain_cause_name(enum drain_cause cause)
{
	static const char *const names[DRAIN_CAUSES] = { "administrator", "link-errors",
							 "flapping-link", "degraded-link" };

	return names[cause];
}
