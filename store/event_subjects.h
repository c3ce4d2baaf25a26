/*
 * The nodes and ports that an event concerns, beyond its two ends. They are kept as text, with one
 * subject on each line, so that `weftctl events --node` can search them without decoding any JSON.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct event_subject {
	uint64_t guid; /* A node's or a port's; 0 if the subject is a name. */
	unsigned port; /* 0 for the whole node. */
	uint32_t old_lid, new_lid; /* `old_lid` is 0 unless the event is a change of LID. */
	char name[256]; /* A name, or a pattern of util/name_pattern.h. Only when reading. */
};

/* Starts zeroed. The owner frees `text`, which is NULL while there are no subjects. */
struct event_subjects {
	char *text;
	size_t length, capacity;
};

void event_subjects_add(struct event_subjects *subjects, const struct event_subject *subject);
/* Adds each name, pattern or GUID in the first `length` bytes of a list such as "gpu[1,3],oss1". */
void event_subjects_add_names(struct event_subjects *subjects, const char *list, size_t length);
/* Reads the subject at `*at`, which may be NULL, and moves on. Returns false after the last. */
bool event_subjects_next(const char **at, struct event_subject *subject);
