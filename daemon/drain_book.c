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
#define POLL_US MILLISECONDS(2)
#define RETRY_US SECONDS(5)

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

int drain_book_load(struct drain_book *book, struct error *err)
{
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
	book->is_unsaved = book->store;
	book->is_failing = false;
	book->retry_us = 0;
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

static void start_saving(struct drain_book *book)
{
	book->commit = store_write(book->store, DOCUMENT, xstrdup(book->text));
	book->is_unsaved = false;
}

static void finish_saving(struct drain_book *book)
{
	book->is_failing = commit_finish(book->commit, &book->failure) < 0;
	book->commit = NULL;
	book->is_unsaved |= book->is_failing;
	if (book->is_failing)
		problems_raise(book->problems, STORE_PROBLEM, UNSAVED_DRAINS,
			       "the drains are not saved: %s", book->failure.text);
	else
		problems_clear(book->problems, STORE_PROBLEM, UNSAVED_DRAINS);
}

uint64_t drain_book_run(struct drain_book *book)
{
	uint64_t now_us = book->io->now_us(book->io);

	if (book->commit && commit_is_done(book->commit)) {
		finish_saving(book);
		book->retry_us = book->is_failing ? now_us + RETRY_US : 0;
	}
	if (!book->commit && book->is_unsaved && now_us >= book->retry_us)
		start_saving(book);
	if (book->commit)
		return now_us + POLL_US;
	return book->is_unsaved ? book->retry_us : NO_DEADLINE;
}

bool drain_book_is_saving(const struct drain_book *book)
{
	return !book->is_failing && (book->commit || book->is_unsaved);
}

void drain_book_release(struct drain_book *book)
{
	if (book->commit)
		finish_saving(book);
	if (book->is_unsaved) {
		start_saving(book);
		finish_saving(book);
	}
	free(book->drains.list);
	free(book->text);
}
