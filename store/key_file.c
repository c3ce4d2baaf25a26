/* One key a line, in hex, with the current one first. */
#include "store/key_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

enum { DIGITS = 16, LINE_SIZE = DIGITS + 1 };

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
	if (*line || line == text)
		return error_set(err, -EBADMSG,
				 "%s is damaged: restore it, or move it away to forget the earlier "
				 "M_Keys",
				 path);
	return 0;
}

char *key_file_encode(const struct key_history *history)
{
	char *text = xcalloc(1 + (1 + history->earlier_count) * LINE_SIZE, 1);

	for (size_t i = 0; i <= history->earlier_count; i++)
		snprintf(text + i * LINE_SIZE, LINE_SIZE + 1, "%016" PRIx64 "\n",
			 i ? history->earlier[i - 1] : history->current);
	return text;
}
