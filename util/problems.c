#include "util/problems.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"
#include "util/log.h"

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct problem_kind *)a)->name,
		      ((const struct problem_kind *)b)->name);
}

struct problem_kind *problems_kind(const struct problems *problems, const char *name)
{
	if (!problems->kind_count)
		return NULL;
	return bsearch(&(struct problem_kind){ .name = name }, problems->kinds,
		       problems->kind_count, sizeof(*problems->kinds), by_name);
}

size_t problems_count_of(const struct problems *problems, const char *name)
{
	const struct problem_kind *kind = problems_kind(problems, name);

	return kind ? kind->count : 0;
}

size_t problems_unlisted(const struct problem_kind *kind)
{
	return kind->count - MIN(kind->count, PROBLEMS_LISTED_PER_KIND);
}

static struct problem_kind *add_kind(struct problems *problems, const char *name)
{
	size_t at = problems->kind_count++;

	GROW(problems->kinds, problems->kind_capacity, problems->kind_count);
	for (; at && strcmp(problems->kinds[at - 1].name, name) > 0; at--)
		problems->kinds[at] = problems->kinds[at - 1];
	problems->kinds[at] = (struct problem_kind){ .name = name };
	return &problems->kinds[at];
}

static void add(struct problems *problems, struct problem_kind *kind, uint64_t subject,
		char *message)
{
	guid_map_set(&kind->by_subject, subject, problems->count);
	GROW(problems->list, problems->capacity, problems->count + 1);

	struct problem *problem = &problems->list[problems->count++];

	*problem = (struct problem){ kind->name, subject, message, problems->serial++,
				     kind->logged_count < PROBLEMS_LISTED_PER_KIND };
	if (problem->is_logged) {
		log_warning("%s", message);
		if (problems->observe)
			problems->observe(problems->observer, problem, true);
	} else if (kind->count == kind->logged_count) {
		log_warning("further %s problems are not logged; status counts them", kind->name);
	}
	kind->count++;
	kind->logged_count += problem->is_logged;
}

void problems_raise(struct problems *problems, const char *name, uint64_t subject,
		    const char *format, ...)
{
	struct problem_kind *kind = problems_kind(problems, name) ?: add_kind(problems, name);
	uint32_t index = guid_map_get(&kind->by_subject, subject);
	char message[2048];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	if (index == NO_INDEX) {
		add(problems, kind, subject, xstrdup(message));
	} else {
		free(problems->list[index].message);
		problems->list[index].message = xstrdup(message);
	}
}

/* Removes the problem at `index`, and moves the list's last problem into the gap. */
static void resolve(struct problems *problems, struct problem_kind *kind, uint32_t index)
{
	struct problem gone = problems->list[index];
	const struct problem *last = &problems->list[--problems->count];

	guid_map_set(&problems_kind(problems, last->kind)->by_subject, last->subject, index);
	problems->list[index] = *last;
	guid_map_remove(&kind->by_subject, gone.subject);
	kind->count--;
	kind->logged_count -= gone.is_logged;
	if (gone.is_logged) {
		log_info("resolved: %s", gone.message);
		if (problems->observe)
			problems->observe(problems->observer, &gone, false);
	} else if (kind->count == kind->logged_count) {
		log_info("resolved: the %s problems that were not logged", kind->name);
	}
	free(gone.message);
}

void problems_clear(struct problems *problems, const char *name, uint64_t subject)
{
	struct problem_kind *kind = problems_kind(problems, name);
	uint32_t index = kind ? guid_map_get(&kind->by_subject, subject) : NO_INDEX;

	if (index != NO_INDEX)
		resolve(problems, kind, index);
}

void problems_clear_kind(struct problems *problems, const char *name)
{
	struct problem_kind *kind = problems_kind(problems, name);

	for (size_t i = problems->count; kind && kind->count && i--;)
		if (problems->list[i].kind == kind->name)
			resolve(problems, kind, i);
}

void problems_release(struct problems *problems)
{
	for (size_t i = 0; i < problems->count; i++)
		free(problems->list[i].message);
	for (size_t i = 0; i < problems->kind_count; i++)
		guid_map_clear(&problems->kinds[i].by_subject);
	free(problems->list);
	free(problems->kinds);
	*problems = (struct problems){ 0 };
}
