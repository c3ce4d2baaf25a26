#include "daemon/drain_book.h"

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/store_problems.h"
#include "util/alloc.h"
#include "util/log.h"
#include "util/text.h"

#define DOCUMENT "drains.json"

enum { DOCUMENT_VERSION = 1, GUID_DIGITS = 16 };

static char *encode(const struct drains *drains)
{
	json_t *list = json_array();

	for (const struct drain *d = drains->list; d && d < drains->list + drains->count; d++)
		json_array_append_new(list, json_pack("{s:o, s:i, s:s}", "guid",
						      json_sprintf("0x%016" PRIx64, d->guid),
						      "port", d->number, "name", d->name.text));

	json_t *document = json_pack("{s:i, s:o}", "version", DOCUMENT_VERSION, "drains", list);
	char *text = json_dumps(document, JSON_INDENT(1));

	/* Only a lack of memory fails here; see util/alloc.h. */
	assert(text && json_array_size(list) == drains->count);
	json_decref(document);
	return text;
}

static bool decode_drain(json_t *item, struct drain *drain)
{
	const char *guid, *name;
	json_int_t number;

	if (json_unpack(item, "{s:s, s:I, s:s}", "guid", &guid, "port", &number, "name", &name) ||
	    strncmp(guid, "0x", 2) != 0 || strlen(guid + 2) != GUID_DIGITS ||
	    strspn(guid + 2, "0123456789abcdefABCDEF") != GUID_DIGITS || number < 0 ||
	    number > NODE_MAX_PORTS || !text_is_printable(name))
		return false;
	drain->guid = strtoull(guid, NULL, 16);
	drain->number = number;
	snprintf(drain->name.text, sizeof(drain->name.text), "%s", name);
	return true;
}

static int decode_document(json_t *document, struct drains *drains, struct error *err)
{
	json_t *list = json_object_get(document, "drains");
	json_int_t version = json_integer_value(json_object_get(document, "version"));
	size_t count = json_array_size(list);

	if (version > DOCUMENT_VERSION)
		return error_set(err, -EBADMSG, "it is from a newer release");
	if (version != DOCUMENT_VERSION || !json_is_array(list))
		return error_set(err, -EBADMSG, "it lacks its version or its list");
	if (count > MAX_DRAINS)
		return error_set(err, -EBADMSG, "it has more than %d drains", MAX_DRAINS);

	struct drain *decoded = xcalloc(count, sizeof(*decoded));

	for (size_t i = 0; i < count; i++) {
		if (!decode_drain(json_array_get(list, i), &decoded[i])) {
			free(decoded);
			return error_set(err, -EBADMSG, "drain %zu has a bad guid, port or name",
					 i + 1);
		}
	}
	free(drains->list);
	*drains = (struct drains){ decoded, count, count };
	return 0;
}

/* Leaves `drains` alone if it fails. */
static int decode(const char *text, size_t length, struct drains *drains, struct error *err)
{
	json_error_t why;
	json_t *document = json_loadb(text, length, JSON_REJECT_DUPLICATES, &why);
	int rc = document ? decode_document(document, drains, err)
			  : error_set(err, -EBADMSG, "line %d is not JSON", why.line);

	json_decref(document);
	return rc;
}

static struct store_write *collect(struct autosave *autosave)
{
	return store_document(DOCUMENT,
			      xstrdup(CONTAINER_OF(autosave, struct drain_book, autosave)->text));
}

static void note_outcome(struct autosave *autosave)
{
	struct drain_book *book = CONTAINER_OF(autosave, struct drain_book, autosave);

	book->is_failing = autosave->is_failing;
	book->failure = autosave->failure;
}

int drain_book_load(struct drain_book *book, struct error *err)
{
	book->autosave =
		(struct autosave){ book->io,	 book->store, book->problems,	    UNSAVED_DRAINS,
				   "the drains", collect,     .ended = note_outcome };

	char *text = NULL;
	int rc = book->store ? store_read(book->store, DOCUMENT, &text, err) : 0;
	struct error why;

	if (text && decode(text, strlen(text), &book->drains, &why) < 0) {
		char *path = store_path(book->store, DOCUMENT);

		rc = error_set(
			err, -EBADMSG,
			"%s cannot be used: %s; restore it, or move it away to end all drains",
			path, why.text);
		free(path);
	}
	free(text);
	return rc;
}

void drain_book_announce(struct drain_book *book)
{
	char *text = encode(&book->drains);

	sa_set_drains(book->sa, text);
	free(book->text);
	book->text = text;
}

static void note_change(struct drain_book *book)
{
	drain_book_announce(book);
	book->autosave.is_due = true;
	book->autosave.is_failing = book->is_failing = false;
	book->autosave.retry_us = 0;
}

void drain_book_add(struct drain_book *book, const struct drain *drain)
{
	struct drains *drains = &book->drains;

	GROW(drains->list, drains->capacity, drains->count + 1);
	drains->list[drains->count++] = *drain;
	note_change(book);
	sweep_request_steering(book->sweep);
}

void drain_book_remove(struct drain_book *book, size_t index)
{
	struct drain *at = &book->drains.list[index];

	memmove(at, at + 1, (--book->drains.count - index) * sizeof(*at));
	note_change(book);
	sweep_request_steering(book->sweep);
}

void drain_book_inherit(struct drain_book *book, const uint8_t *bytes, size_t length)
{
	struct error err;

	if (!length || (length == strlen(book->text) && !memcmp(bytes, book->text, length)))
		return;
	if (decode((const char *)bytes, length, &book->drains, &err) < 0) {
		log_warning("cannot read the master's drains: %s", err.text);
		return;
	}
	note_change(book);
	sweep_request_steering(book->sweep);
}

uint64_t drain_book_run(struct drain_book *book)
{
	return autosave_run(&book->autosave);
}

bool drain_book_is_saving(const struct drain_book *book)
{
	return autosave_is_pending(&book->autosave);
}

void drain_book_release(struct drain_book *book)
{
	free(book->drains.list);
	free(book->text);
}
