/*
 * Each line is a word followed by hexadecimal numbers. A record can have very many lines, so this
 * file avoids printf() and scanf() for speed.
 */
#include "store/record_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "fabric/fabric.h"
#include "util/alloc.h"
#include "util/bitset.h"
#include "util/hex.h"
#include "util/rng.h"
#include "util/text.h"

#define HEADING "weft-record"
#define WRITER "writer"
#define LEASE "lid"
#define OVERRIDES_FILE "overrides-file"
#define END "end"

enum { FORMAT_VERSION = 1, MAX_NUMBERS = 9, MAX_LMC = 7 };
/* The order of the numbers on an item's line. */
enum { SCOPE, VARIANT, GUID, WRITER_ID, EDIT, IS_REMOVED, LEVEL, NUMBER, POSITION };

static const char *const kind_words[ITEM_KINDS] = {
	"partition",	 "member",    "found-partition", "found-member", "doubt",	 "drain",
	"disabled-port", "duplicate", "manager",	 "conflict",	 "acknowledged", "cabling",
	"job",
};

struct line {
	const char *word;
	uint64_t numbers[MAX_NUMBERS];
	size_t count;
	char *text; /* The text after the colon, or NULL. */
};

/* Writing */

struct output {
	char *text;
	size_t length, capacity;
};

static char *put_number(char *at, uint64_t number)
{
	*at++ = ' ';
	return hex_put(at, number);
}

static void put_line(struct output *out, const struct line *line)
{
	size_t room =
		strlen(line->word) + line->count * (1 + HEX_MAX_DIGITS) + strlen(line->text ?: "");

	GROW(out->text, out->capacity, out->length + room + sizeof(":\n"));

	char *at = stpcpy(out->text + out->length, line->word);

	for (size_t i = 0; i < line->count; i++)
		at = put_number(at, line->numbers[i]);
	if (line->text)
		at = stpcpy(stpcpy(at, ":"), line->text);
	out->length = stpcpy(at, "\n") - out->text;
}

char *record_encode(const struct record *record, const struct record_extras *extras)
{
	struct output out = { 0 };

	put_line(&out, &(struct line){ HEADING, { FORMAT_VERSION }, .count = 1 });
	for (const struct stamp *at = record->version;
	     at && at < record->version + record->writer_count; at++)
		put_line(&out, &(struct line){ WRITER, { at->writer, at->count }, .count = 2 });
	for (const struct record_item *at = record->items; at && at < record->items + record->count;
	     at++)
		put_line(&out, &(struct line){ kind_words[at->kind],
					       { at->scope, at->variant, at->guid, at->stamp.writer,
						 at->stamp.count, at->is_removed, at->level,
						 at->number, at->position },
					       MAX_NUMBERS,
					       at->text });
	if (extras && extras->overrides_file)
		put_line(&out, &(struct line){ .word = OVERRIDES_FILE });
	for (size_t i = 0; extras && extras->guid2lid && i < extras->guid2lid->count; i++) {
		const struct lid_lease *at = &extras->guid2lid->leases[i];

		put_line(&out, &(struct line){ LEASE,
					       { at->port_guid, at->lid, at->lmc, at->left },
					       .count = 4 });
	}
	put_line(&out, &(struct line){ END, { rng_digest(out.text, out.length) }, .count = 1 });
	return out.text;
}

/* Reading */

/* Splits the line in place. Returns false if it is malformed. */
static bool split_line(char *at, struct line *line)
{
	char *colon = strchr(at, ':');

	*line = (struct line){ at, .text = colon ? colon + 1 : NULL };
	if (colon)
		*colon = '\0';
	for (at += strcspn(at, " "); *at == ' ' && line->count < MAX_NUMBERS; line->count++) {
		*at++ = '\0';
		at = (char *)hex_take(at, &line->numbers[line->count]);
		if (!at)
			return false;
	}
	return !*at && (!line->text || text_is_printable(line->text));
}

static bool is_line(const struct line *line, const char *word, size_t count)
{
	return line->count == count && !strcmp(line->word, word);
}

static bool take_item(struct record *record, enum item_kind kind, const struct line *line)
{
	const uint64_t *numbers = line->numbers;
	struct record_item item = { kind,
				    numbers[VARIANT],
				    numbers[SCOPE],
				    numbers[GUID],
				    numbers[IS_REMOVED],
				    numbers[LEVEL],
				    .position = numbers[POSITION],
				    .number = numbers[NUMBER],
				    .text = line->text,
				    .stamp = { numbers[WRITER_ID], numbers[EDIT] } };

	record_append(record, &item);
	return record->sorted == record->count && item.variant == numbers[VARIANT] &&
	       item.scope == numbers[SCOPE] && item.level == numbers[LEVEL] &&
	       item.position == numbers[POSITION] && item.stamp.count &&
	       record_has_seen(record, item.stamp);
}

static bool take_lease(struct guid2lid *guid2lid, const uint64_t *numbers)
{
	struct lid_lease lease = { numbers[0], numbers[3], numbers[1], .lmc = numbers[2] };

	if (!lease.port_guid || !numbers[1] || numbers[1] > MAX_UNICAST_LID ||
	    numbers[2] > MAX_LMC || lease.lid % (1U << lease.lmc))
		return false;
	if (guid2lid)
		guid2lid_set(guid2lid, &lease);
	return true;
}

static bool take_line(struct record *record, struct record_extras *extras, const struct line *line)
{
	for (enum item_kind kind = 0; kind < ITEM_KINDS; kind++)
		if (is_line(line, kind_words[kind], MAX_NUMBERS))
			return take_item(record, kind, line);
	if (is_line(line, LEASE, 4))
		return take_lease(extras->guid2lid, line->numbers);
	if (is_line(line, OVERRIDES_FILE, 0))
		return extras->overrides_file = true;
	if (!is_line(line, WRITER, 2) ||
	    (record->writer_count &&
	     line->numbers[0] <= record->version[record->writer_count - 1].writer))
		return false;
	record_see(record, (struct stamp){ line->numbers[0], line->numbers[1] });
	return true;
}

/*
 * `copy` is a copy of `text` that gets split in place. The checksum is taken over the intact
 * `text`.
 */
static int take_lines(const char *text, char *copy, struct record *record,
		      struct record_extras *extras, struct error *err)
{
	char *rest = copy;
	struct line line;

	if (!split_line(strsep(&rest, "\n"), &line) || !is_line(&line, HEADING, 1))
		return error_set(err, -EBADMSG, "it is not a record of weft's");
	if (line.numbers[0] > FORMAT_VERSION)
		return error_set(err, -EBADMSG, "it is from a newer release of weft");
	for (size_t number = 2; rest && *rest; number++) {
		size_t start = rest - copy;
		bool is_sound = split_line(strsep(&rest, "\n"), &line);

		if (is_sound && is_line(&line, END, 1))
			return line.numbers[0] == rng_digest(text, start) && !(rest && *rest)
				       ? 0
				       : error_set(err, -EBADMSG, "its checksum is wrong");
		if (!is_sound || !take_line(record, extras, &line))
			return error_set(err, -EBADMSG, "line %zu is damaged", number);
	}
	return error_set(err, -EBADMSG, "it is cut off");
}

int record_decode(const char *text, size_t length, struct record *record,
		  struct record_extras *extras, struct error *err)
{
	char *copy = memcpy(xcalloc(length + 1, 1), text, length);

	*record = (struct record){ 0 };

	int rc = take_lines(text, copy, record, extras ?: &(struct record_extras){ 0 }, err);

	if (rc < 0)
		record_release(record);
	free(copy);
	return rc;
}

static void mark_taken(uint64_t *taken, const struct lid_lease *lease)
{
	for (uint32_t i = 0; i < 1U << lease->lmc; i++)
		bitset_add(taken, lease->lid + i);
}

size_t record_restore_lids(struct guid2lid *guid2lid, const struct guid2lid *backup)
{
	uint64_t taken[BITSET_WORDS(MAX_UNICAST_LID + 1)] = { 0 };
	size_t before = guid2lid->count;

	for (size_t i = 0; i < guid2lid->count; i++)
		mark_taken(taken, &guid2lid->leases[i]);
	for (size_t i = 0; i < backup->count; i++) {
		const struct lid_lease *lease = &backup->leases[i];
		size_t end = lease->lid + (1U << lease->lmc);

		if (guid2lid_find(guid2lid, lease->port_guid) ||
		    bitset_next(taken, end, lease->lid) < end)
			continue;
		mark_taken(taken, lease);
		guid2lid_set(guid2lid, lease);
	}
	return guid2lid->count - before;
}
