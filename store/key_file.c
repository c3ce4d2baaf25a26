/*
 * One key a line, in hex, with the current one first. A last line gives its protection and lease,
 * unless they are the usual ones.
 */
#include "store/key_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "store/document.h"
#include "util/alloc.h"

#define GUARD_FORMAT "protection %" PRIu32 " lease %" PRIu32 "\n"

enum { DIGITS = 16, LINE_SIZE = DIGITS + 1, GUARD_SIZE = 40, USUAL_PROTECTION = 1 };

bool key_file_add_earlier(struct key_history *history, uint64_t key)
{
	if (!key || key == history->current)
		return true;
	for (size_t i = 0; i < history->earlier_count; i++)
		if (history->earlier[i] == key)
			return true;
	if (history->earlier_count == KEY_HISTORY_EARLIER)
		return false;
	history->earlier[history->earlier_count++] = key;
	return true;
}

/* Returns what follows that line, or `line` if it is not one. */
static const char *decode_guard(struct key_history *history, const char *line)
{
	char protection[2], lease[6];
	int length = 0;

	history->protection = history->current ? USUAL_PROTECTION : 0;
	if (sscanf(line, "protection %1[0-3] lease %5[0-9]%*1[\n]%n", protection, lease, &length) <
		    2 ||
	    strtoul(lease, NULL, 10) > UINT16_MAX)
		return line;
	history->protection = strtoul(protection, NULL, 10);
	history->lease_s = strtoul(lease, NULL, 10);
	return line + length;
}

int key_file_decode(struct key_history *history, const char *text, const char *path,
		    struct error *err)
{
	const char *line = text;

	for (; strspn(line, "0123456789abcdef") == DIGITS && line[DIGITS] == '\n';
	     line += LINE_SIZE) {
		if (line == text)
			history->current = strtoull(line, NULL, 16);
		else
			key_file_add_earlier(history, strtoull(line, NULL, 16));
	}
	if (line == text || *decode_guard(history, line))
		return error_set(err, -EBADMSG,
				 "%s is damaged: restore it, or move it away to forget the earlier "
				 "M_Keys",
				 path);
	return 0;
}

int key_file_read(struct key_history *history, const char *directory, struct error *err)
{
	char *path = xasprintf("%s/" KEY_FILE, directory), *text = NULL;
	int rc = document_read(path, &text, err);

	if (text)
		rc = key_file_decode(history, text, path, err);
	free(text);
	free(path);
	return rc;
}

char *key_file_encode(const struct key_history *history)
{
	char *text = xcalloc(GUARD_SIZE + (1 + history->earlier_count) * LINE_SIZE, 1);

	for (size_t i = 0; i <= history->earlier_count; i++)
		snprintf(text + i * LINE_SIZE, LINE_SIZE + 1, "%016" PRIx64 "\n",
			 i ? history->earlier[i - 1] : history->current);
	if (history->current && (history->protection != USUAL_PROTECTION || history->lease_s))
		snprintf(text + strlen(text), GUARD_SIZE, GUARD_FORMAT, history->protection,
			 history->lease_s);
	return text;
}
