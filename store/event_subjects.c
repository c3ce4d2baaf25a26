/* A line is "0xGUID PORT OLD_LID NEW_LID", in which later numbers may be missing, or a name. */
#include "store/event_subjects.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "util/alloc.h"
#include "util/text.h"

static void add_line(struct event_subjects *subjects, const char *line)
{
	GROW(subjects->text, subjects->capacity, subjects->length + strlen(line) + sizeof("\n"));
	subjects->length =
		stpcpy(stpcpy(subjects->text + subjects->length, line), "\n") - subjects->text;
}

void event_subjects_add(struct event_subjects *subjects, const struct event_subject *subject)
{
	char line[64];
	int length = snprintf(line, sizeof(line), "0x%" PRIx64 " %u", subject->guid, subject->port);

	if (subject->old_lid)
		snprintf(line + length, sizeof(line) - length, " %u %u", subject->old_lid,
			 subject->new_lid);
	add_line(subjects, line);
}

void event_subjects_add_names(struct event_subjects *subjects, const char *list, size_t length)
{
	bool is_in_brackets = false;
	struct event_subject subject;

	for (size_t start = 0, at = 0; at <= length; at++) {
		if (at < length && (list[at] != ',' || is_in_brackets)) {
			is_in_brackets = list[at] == '[' || (is_in_brackets && list[at] != ']');
			continue;
		}
		text_escape(subject.name, sizeof(subject.name), list + start, at - start);
		add_line(subjects, subject.name);
		start = at + 1;
	}
}

static uint32_t next_number(char **at)
{
	return **at == ' ' || **at == ':' ? strtoul(*at + 1, at, 10) : 0;
}

bool event_subjects_next(const char **at, struct event_subject *subject)
{
	if (!*at || !**at)
		return false;

	size_t length = strcspn(*at, "\n");
	char *rest = subject->name;

	text_escape(subject->name, sizeof(subject->name), *at, length);
	*at += length + ((*at)[length] == '\n');
	subject->guid = strncasecmp(rest, "0x", 2) ? 0 : strtoull(rest, &rest, 16);
	subject->port = subject->guid ? next_number(&rest) : 0;
	subject->old_lid = subject->guid ? next_number(&rest) : 0;
	subject->new_lid = subject->guid ? next_number(&rest) : 0;
	return true;
}
