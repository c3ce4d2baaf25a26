/* What the record keeps with a drain or a disabled port: who wanted it, when, and why. */
#pragma once

#include "fabric/drains.h"
#include "store/record.h"

/* The values are stored. Every cause but the first means that weftd has isolated a cable. */
enum drain_cause { DRAIN_ASKED, DRAIN_ERRORS, DRAIN_FLAPS, DRAIN_SLOW, DRAIN_CAUSES };

struct drain_note {
	enum drain_cause cause;
	int64_t since_us; /* The time of day; 0 if an earlier release made the drain. */
	/* Both are printable, and may be empty. */
	char owner[sizeof(struct label)], reason[1604];
	struct drain
		peer; /* The cable's other end at that time. Its GUID is 0 if there was none. */
	bool was_unplugged; /* An isolated cable seems to have been replaced. */
};

/* Sets the note's `peer` to where the port's cable leads or last led, if that is known. */
void drain_note_set_peer(struct drain_note *note, const struct fabric *fabric, uint32_t port);
/*
 * Puts an ITEM_DRAIN or an ITEM_DISABLED_PORT into the draft. An item that exists keeps its place
 * in the list; a new one gets `position`.
 */
void drain_note_put(struct record *draft, enum item_kind kind, const struct drain *drain,
		    const struct drain_note *note, uint32_t position);
/* Returns the switch or port of such an item, and fills in `note` unless that is NULL. */
struct drain drain_note_read(const struct record_item *item, struct drain_note *note);
/* Returns false, and zeroes the note, if the record has no such item. */
bool drain_note_find(const struct record *record, enum item_kind kind, const struct drain *drain,
		     struct drain_note *note);
const char *drain_cause_name(enum drain_cause cause);
