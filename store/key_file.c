/*
 * The file has one M_Key on each line, in hexadecimal, with the current key first. Further lines
 * give the protection level and lease period, the SM_Key, the SA key and each allowed manager. Each
 * of those lines is left out if it has its default value.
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
enum { NAMED_LINE_SIZE = sizeof("manager ") + LINE_SIZE };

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

static bool is_number_line(const char *line)
{
	return strspn(line, "0123456789abcdef") == DIGITS && line[DIGITS] == '\n';
}

/* If the line consists of `word` and a number, reads the number and advances `*line`. */
static bool decode_named(const char **line, const char *word, uint64_t *number)
{
	size_t length = strlen(word);

	if (strncmp(*line, word, length) != 0 || !is_number_line(*line + length))
		return false;
	*number = strtoull(*line + length, NULL, 16);
	*line += length + LINE_SIZE;
	return true;
}

/*
 * Reads the optional lines for the SM_Key, the SA key and the managers. Returns the text after
 * them.
 */
static const char *decode_trust(struct manager_trust *trust, const char *line)
{
	trust->has_sm_key = decode_named(&line, "sm_key ", &trust->sm_key);
	decode_named(&line, "sa_key ", &trust->sa_key);
	while (trust->manager_count < MAX_TRUSTED_MANAGERS &&
	       decode_named(&line, "manager ", &trust->managers[trust->manager_count]))
		trust->manager_count++;
	return line;
}

/* Reads the optional line with the protection level and lease. Returns the text after it. */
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

	for (; is_number_line(line); line += LINE_SIZE) {
		if (line == text)
			history->current = strtoull(line, NULL, 16);
		else
			key_file_add_earlier(history, strtoull(line, NULL, 16));
	}
	if (line == text || *decode_trust(&history->trust, decode_guard(history, line)))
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

static void encode_named(char *text, const char *word, uint64_t number)
{
	snprintf(text + strlen(text), NAMED_LINE_SIZE, "%s %016" PRIx64 "\n", word, number);
}

char *key_file_encode(const struct key_history *history)
{
	const struct manager_trust *trust = &history->trust;
	char *text = xcalloc(GUARD_SIZE + (1 + history->earlier_count) * LINE_SIZE +
				     (2 + trust->manager_count) * NAMED_LINE_SIZE,
			     1);

	for (size_t i = 0; i <= history->earlier_count; i++)
		snprintf(text + i * LINE_SIZE, LINE_SIZE + 1, "%016" PRIx64 "\n",
			 i ? history->earlier[i - 1] : history->current);
	if (history->current && (history->protection != USUAL_PROTECTION || history->lease_s))
		snprintf(text + strlen(text), GUARD_SIZE, GUARD_FORMAT, history->protection,
			 history->lease_s);
	if (trust->has_sm_key)
		encode_named(text, "sm_key", trust->sm_key);
	if (trust->sa_key)
		encode_named(text, "sa_key", trust->sa_key);
	for (size_t i = 0; i < trust->manager_count; i++)
		encode_named(text, "manager", trust->managers[i]);
	return text;
}
