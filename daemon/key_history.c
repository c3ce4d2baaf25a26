/* The document has one key a line, in hex, with the current one first. */
#include "daemon/key_history.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

#define DOCUMENT "m_keys"

enum { DIGITS = 16, LINE_SIZE = DIGITS + 1 };

static void remember(struct key_history *history, uint64_t key)
{
	if (key && key != history->current && history->earlier_count < KEY_HISTORY_EARLIER)
		history->earlier[history->earlier_count++] = key;
}

static bool decode(struct key_history *history, const char *text)
{
	for (const char *line = text; *line; line += LINE_SIZE) {
		if (strspn(line, "0123456789abcdef") != DIGITS || line[DIGITS] != '\n')
			return false;
		if (line == text)
			history->current = strtoull(line, NULL, 16);
		else
			remember(history, strtoull(line, NULL, 16));
	}
	return *text;
}

static char *encode(const struct key_history *history)
{
	char *text = xcalloc(1 + (1 + history->earlier_count) * LINE_SIZE, 1);

	for (size_t i = 0; i <= history->earlier_count; i++)
		snprintf(text + i * LINE_SIZE, LINE_SIZE + 1, "%016" PRIx64 "\n",
			 i ? history->earlier[i - 1] : history->current);
	return text;
}

int key_history_load(struct key_history *history, struct store *store, struct error *err)
{
	char *text = NULL;
	int rc = store ? store_read(store, DOCUMENT, &text, err) : 0;

	if (text && !decode(history, text)) {
		char *path = store_path(store, DOCUMENT);

		rc = error_set(err, -EBADMSG,
			       "%s is damaged: restore it, or move it away to forget the earlier "
			       "M_Keys",
			       path);
		free(path);
	}
	free(text);
	return rc;
}

int key_history_advance(struct key_history *history, uint64_t key, struct store *store,
			struct error *err)
{
	struct key_history next = { .current = key };

	if (key == history->current)
		return 0;
	remember(&next, history->current);
	for (size_t i = 0; i < history->earlier_count; i++)
		remember(&next, history->earlier[i]);
	if (store && commit_finish(store_write(store, DOCUMENT, encode(&next)), err) < 0)
		return error_set(err, -EIO, "the M_Key must be stored before it is set: %s",
				 err->text);
	*history = next;
	return 0;
}
