#include "util/hostlist.h"

#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"
#include "util/name_pattern.h"

enum { MAX_BRACKETS = 16, MAX_DIGITS = 9 };

void hostlist_add(struct hostlist *list, const char *name)
{
	GROW(list->names, list->capacity, list->count + 1);
	list->names[list->count++] = xstrdup(name);
}

void hostlist_release(struct hostlist *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->names[i]);
	free(list->names);
	*list = (struct hostlist){ 0 };
}

/* Expansion */

/* One pair of brackets, which counts through its numbers like a wheel of an odometer. */
struct counter {
	const char *bracket, *next_range;
	struct name_range range;
	unsigned long number;
};

static void start_range(struct counter *counter, const char *at)
{
	counter->next_range = name_range_read(at, &counter->range);
	counter->number = counter->range.first;
}

/* Returns false if the counter has wrapped round to its first number. */
static bool count_on(struct counter *counter)
{
	bool has_more = *counter->next_range == ',';

	if (counter->number++ < counter->range.last)
		return true;
	start_range(counter, has_more ? counter->next_range : counter->bracket);
	return has_more;
}

static int add_name(struct hostlist *list, const char *at, const char *end,
		    const struct counter *counters, size_t count, struct error *err)
{
	char name[HOSTLIST_MAX_NAME_LENGTH + MAX_DIGITS + 1];
	size_t length = 0, used = 0;

	for (; at < end && length <= HOSTLIST_MAX_NAME_LENGTH; at++) {
		if (used < count && at == counters[used].bracket) {
			length += snprintf(name + length, sizeof(name) - length, "%0*lu",
					   (int)counters[used].range.first_width,
					   counters[used].number);
			at = strchr(at, ']');
			used++;
		} else {
			name[length++] = *at;
		}
	}
	if (length > HOSTLIST_MAX_NAME_LENGTH)
		return error_set(err, -E2BIG, "a name is longer than %d bytes",
				 HOSTLIST_MAX_NAME_LENGTH);
	if (list->count == HOSTLIST_MAX_NAMES)
		return error_set(err, -E2BIG, "there are more than %d names", HOSTLIST_MAX_NAMES);
	name[length] = '\0';
	hostlist_add(list, name);
	return 0;
}

/* Expands the text up to the next comma outside brackets, and moves `*text` there. */
static int expand_one(struct hostlist *list, const char **text, struct error *err)
{
	struct counter counters[MAX_BRACKETS];
	const char *start = *text, *end = start;
	size_t count = 0, turning;

	for (; *end && *end != ','; end++) {
		if (*end != '[' || !isdigit((unsigned char)end[1]))
			continue;
		if (count == MAX_BRACKETS)
			return error_set(err, -E2BIG, "a name has more than %d pairs of brackets",
					 MAX_BRACKETS);
		if (name_ranges_check(end, err) < 0)
			return -EINVAL;
		counters[count].bracket = end;
		start_range(&counters[count++], end);
		end = strchr(end, ']');
	}
	*text = end;
	if (start == end)
		return 0;
	do {
		int rc = add_name(list, start, end, counters, count, err);

		if (rc < 0)
			return rc;
		for (turning = count; turning && !count_on(&counters[turning - 1]);)
			turning--;
	} while (turning);
	return 0;
}

int hostlist_expand(struct hostlist *list, const char *text, struct error *err)
{
	int rc;

	do
		rc = expand_one(list, &text, err);
	while (!rc && *text++);
	return rc;
}

/* Compression */

/* A name, split into what precedes its final number, and that number. */
struct numbered {
	const char *name;
	size_t stem_length, width; /* `width` is 0 if the name ends in no number. */
	unsigned long number;
};

static struct numbered split_number(const char *name)
{
	size_t length = strlen(name), width = 0;

	while (width < length && width < MAX_DIGITS &&
	       isdigit((unsigned char)name[length - width - 1]))
		width++;
	return (struct numbered){ name, length - width, width,
				  strtoul(name + length - width, NULL, 10) };
}

static bool shares_stem(struct numbered a, struct numbered b)
{
	return a.width && b.width && a.stem_length == b.stem_length &&
	       !strncmp(a.name, b.name, a.stem_length);
}

/* Whether a range that starts with `first` would spell the number after `last` as `next` does. */
static bool continues(struct numbered first, struct numbered last, struct numbered next)
{
	return shares_stem(first, next) && next.number == last.number + 1 &&
	       next.width == (size_t)snprintf(NULL, 0, "%0*lu", (int)first.width, next.number);
}

static struct numbered name_at(const struct hostlist *list, size_t at)
{
	return split_number(at < list->count ? list->names[at] : "");
}

/* Prints the range that starts with the name at `at`, and returns the index after it. */
static size_t print_range(FILE *out, const struct hostlist *list, size_t at)
{
	struct numbered first = name_at(list, at), last = first;

	while (continues(first, last, name_at(list, ++at)))
		last = name_at(list, at);
	fputs(first.name + first.stem_length, out);
	if (last.name != first.name)
		fprintf(out, "-%s", last.name + last.stem_length);
	return at;
}

char *hostlist_compress(const struct hostlist *list)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		abort();
	for (size_t at = 0; at < list->count;) {
		struct numbered first = name_at(list, at);

		fputs(at ? "," : "", out);
		if (!shares_stem(first, name_at(list, at + 1))) {
			fputs(list->names[at++], out);
			continue;
		}
		fprintf(out, "%.*s[", (int)first.stem_length, first.name);
		do {
			at = print_range(out, list, at);
			fputc(shares_stem(first, name_at(list, at)) ? ',' : ']', out);
		} while (shares_stem(first, name_at(list, at)));
	}
	fclose(out);
	return text;
}
