#include "util/problems.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"
#include "util/log.h"

static struct problem *find(struct problems *problems, const char *kind, uint64_t subject)
{
	for (size_t i = 0; i < problems->count; i++)
		if (problems->list[i].subject == subject && !strcmp(problems->list[i].kind, kind))
			return &problems->list[i];
	return NULL;
}

void problems_raise(struct problems *problems, const char *kind, uint64_t subject,
		    const char *format, ...)
{
	struct problem *problem = find(problems, kind, subject);
	bool is_new = !problem;
	char message[2048];
	va_list args;

	if (!problem && problems->count == PROBLEMS_MAX)
		return;
	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	if (problem) {
		free(problem->message);
	} else {
		GROW(problems->list, problems->capacity, problems->count + 1);
		problem = &problems->list[problems->count++];
		log_warning("%s", message);
	}
	*problem = (struct problem){ kind, subject, xstrdup(message) };
	if (is_new && problems->observe)
		problems->observe(problems->observer, problem, true);
}

static void resolve(struct problems *problems, struct problem *problem)
{
	size_t later = problems->list + --problems->count - problem;

	log_info("resolved: %s", problem->message);
	if (problems->observe)
		problems->observe(problems->observer, problem, false);
	free(problem->message);
	memmove(problem, problem + 1, later * sizeof(*problem));
}

void problems_clear(struct problems *problems, const char *kind, uint64_t subject)
{
	struct problem *problem = find(problems, kind, subject);

	if (problem)
		resolve(problems, problem);
}

void problems_clear_kind(struct problems *problems, const char *kind)
{
	for (size_t i = problems->count; i--;)
		if (!strcmp(problems->list[i].kind, kind))
			resolve(problems, &problems->list[i]);
}

void problems_release(struct problems *problems)
{
	for (size_t i = 0; i < problems->count; i++)
		free(problems->list[i].message);
	free(problems->list);
	*problems = (struct problems){ 0 };
}
