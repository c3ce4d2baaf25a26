#include "daemon/cabling/acknowledged.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "fabric/cabling/known_cabling.h"
#include "fabric/names.h"
#include "util/alloc.h"
#include "util/rng.h"

/* A message names this many parts; the notice's places have all. */
enum { MAX_NAMED = 3 };

struct notice {
	const char *note; /* Who acknowledged, and why. */
	uint64_t subject;
	struct problem_details details;
	struct error parts;
	size_t part_count;
};

struct notices {
	struct notice *list;
	size_t count, capacity;
	struct guid_map by_subject;
};

static struct notice *notice_for(struct notices *notices, const struct record_item *item)
{
	const char *note = item->text ?: "an administrator";
	uint64_t subject = rng_digest(note, strlen(note));

	if (guid_map_get(&notices->by_subject, subject) == NO_INDEX) {
		GROW(notices->list, notices->capacity, notices->count + 1);
		notices->list[notices->count] =
			(struct notice){ note, subject, .details.since_us = INT64_MAX };
		guid_map_set(&notices->by_subject, subject, notices->count++);
	}
	return &notices->list[guid_map_get(&notices->by_subject, subject)];
}

/* A switch brings its cables, so that `why` finds the notice by a host. */
static void add_part(struct notice *notice, const struct record_item *item,
		     const struct fabric *fabric, uint32_t port)
{
	static const char *const states[FAULT_KINDS] = { [FAULT_LOST] = "lost",
							 [FAULT_MISSING] = "missing",
							 [FAULT_UNEXPECTED] = "unexpected",
							 [FAULT_MANAGER] = "lost" };
	bool is_manager = item->variant == FAULT_MANAGER;
	bool is_switch = !is_manager && !fabric->ports[port].number;

	notice->details.since_us = MIN(notice->details.since_us, (int64_t)item->number);
	problem_places_add_port(&notice->details.places, fabric, port);
	for (unsigned n = 1; is_switch && n <= fabric_node_of(fabric, port)->port_count; n++)
		if (fabric->ports[port + n].peer != NO_INDEX)
			problem_places_add_port(&notice->details.places, fabric, port + n);
	if (notice->part_count++ < MAX_NAMED)
		error_format(&notice->parts, "%s%sthe %s %s %s", notice->parts.text,
			     *notice->parts.text ? ", " : "", states[item->variant],
			     is_manager	 ? "standby on"
			     : is_switch ? "switch"
					 : "cable at",
			     port_label(fabric, port).text);
}

static void add_item(struct notices *notices, const struct record_item *item,
		     const struct fabric *known, const struct fabric *expected)
{
	const struct fabric *fabric = item->variant == FAULT_MISSING ? expected : known;
	uint32_t port = NO_INDEX;

	if (item->variant == FAULT_MANAGER)
		port = fabric_port_by_guid(known, item->guid);
	else if (fabric && item->variant <= FAULT_UNEXPECTED)
		port = cabling_port(fabric, item->guid, item->scope);
	if (port != NO_INDEX)
		add_part(notice_for(notices, item), item, fabric, port);
}

/* Makes these the only notices of the kind. */
static void publish(struct problems *problems, struct notices *notices)
{
	bool was_unlogged = problems->is_unlogged;

	problems->is_unlogged = true;
	for (size_t i = 0; i < notices->count; i++) {
		struct notice *notice = &notices->list[i];

		if (notice->part_count > MAX_NAMED)
			error_format(&notice->parts, "%s and %zu more", notice->parts.text,
				     notice->part_count - MAX_NAMED);
		problems_raise_at(problems, ACKNOWLEDGED, notice->subject, notice->details,
				  "%s; acknowledged by %s", notice->parts.text, notice->note);
	}
	problems_clear_except(problems, ACKNOWLEDGED, &notices->by_subject);
	problems->is_unlogged = was_unlogged;
}

void acknowledged_list(struct problems *problems, const struct record *record,
		       const struct fabric *known, const struct fabric *expected)
{
	struct notices notices = { 0 };

	RECORD_FOREACH (at, record, ITEM_ACKNOWLEDGED, ANY_SCOPE)
		add_item(&notices, &record->items[at], known, expected);
	publish(problems, &notices);
	guid_map_clear(&notices.by_subject);
	free(notices.list);
}

void acknowledged_withdraw(struct problems *problems)
{
	publish(problems, &(struct notices){ 0 });
}
