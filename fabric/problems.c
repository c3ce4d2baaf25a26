#include "fabric/problems.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fabric/names.h"
#include "util/alloc.h"
#include "util/log.h"

/* Places */

static struct problem_end copy_end(struct problem_end end)
{
	end.name = end.guid ? xstrdup(end.name) : NULL;
	return end;
}

void problem_places_add(struct problem_places *places, struct problem_end at,
			struct problem_end peer)
{
	GROW(places->list, places->capacity, places->count + 1);
	places->list[places->count++] = (struct problem_place){ copy_end(at), copy_end(peer) };
}

/* The result borrows `name`. */
static struct problem_end end_at(const struct fabric *fabric, uint32_t port, struct label *name)
{
	if (port == NO_INDEX)
		return (struct problem_end){ 0 };
	*name = node_name(fabric, fabric->ports[port].node);
	return (struct problem_end){ fabric_node_of(fabric, port)->guid, name->text,
				     fabric->ports[port].number };
}

void problem_places_add_port(struct problem_places *places, const struct fabric *fabric,
			     uint32_t port)
{
	struct label name, peer_name;

	problem_places_add(places, end_at(fabric, port, &name),
			   end_at(fabric, fabric->ports[port].last_peer, &peer_name));
}

void problem_places_release(struct problem_places *places)
{
	for (size_t i = 0; i < places->count; i++) {
		free((char *)places->list[i].at.name);
		free((char *)places->list[i].peer.name);
	}
	free(places->list);
	*places = (struct problem_places){ 0 };
}

/* Returns the port that the subject stands for, or NO_INDEX. */
static uint32_t port_of_subject(const struct fabric *fabric, enum about about, uint64_t subject)
{
	if (about == ABOUT_PORT && subject < fabric->port_count)
		return subject;
	if (about == ABOUT_PORT_GUID)
		return fabric_port_behind(fabric, fabric_endpoint_by_guid(fabric, subject));
	if (about == ABOUT_SWITCH && subject < fabric->switch_count)
		return fabric_switch_node(fabric, subject)->first_port;
	return NO_INDEX;
}

/* Kinds */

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

static struct problem_kind *add_kind(struct problems *problems, const char *name)
{
	size_t at = problems->kind_count++;

	GROW(problems->kinds, problems->kind_capacity, problems->kind_count);
	for (; at && strcmp(problems->kinds[at - 1].name, name) > 0; at--)
		problems->kinds[at] = problems->kinds[at - 1];
	problems->kinds[at] = (struct problem_kind){ name, .row = advice_for(name) };
	return &problems->kinds[at];
}

/* Problems */

const struct problem *problems_find(const struct problems *problems, const char *name,
				    uint64_t subject)
{
	const struct problem_kind *kind = problems_kind(problems, name);
	uint32_t index = kind ? guid_map_get(&kind->by_subject, subject) : NO_INDEX;

	return index == NO_INDEX ? NULL : &problems->list[index];
}

void problem_share(struct problem *copy)
{
	++*copy->references;
}

void problem_release(struct problem *problem)
{
	if (!problem->references || --*problem->references)
		return;
	free(problem->references);
	free(problem->message);
	free(problem->advice);
	problem_places_release(&problem->places);
}

/* Adds a problem that has no message, severity or places yet. */
static struct problem *add(struct problems *problems, struct problem_kind *kind, uint64_t subject)
{
	guid_map_set(&kind->by_subject, subject, problems->count);
	GROW(problems->list, problems->capacity, problems->count + 1);

	struct problem *problem = &problems->list[problems->count++];

	*problem = (struct problem){
		.kind = kind->name,
		.subject = subject,
		.since_us =
			problems->time_of_day_us ? problems->time_of_day_us(problems->clock) : 0,
		.serial = problems->serial++,
		.is_logged =
			!problems->is_unlogged && kind->logged_count < PROBLEMS_LISTED_PER_KIND,
	};
	if (!problems->is_unlogged && !problem->is_logged && kind->count == kind->logged_count)
		log_warning("further %s problems are not logged; status counts them", kind->name);
	kind->count++;
	kind->logged_count += problem->is_logged;
	return problem;
}

static void announce(const struct problems *problems, const struct problem *problem)
{
	if (problem->severity == SEVERITY_NOTICE)
		log_info("%s", problem->message);
	else
		log_warning("%s", problem->message);
	if (problems->observe)
		problems->observe(problems->observer, problem, true);
}

void problems_raise_at(struct problems *problems, const char *name, uint64_t subject,
		       struct problem_details details, const char *format, ...)
{
	char message[2048];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);

	struct problem_kind *kind = problems_kind(problems, name) ?: add_kind(problems, name);
	const struct advice *advice = kind->row;
	uint32_t index = guid_map_get(&kind->by_subject, subject);
	struct problem *problem =
		index == NO_INDEX ? add(problems, kind, subject) : &problems->list[index];
	struct problem before = *problem;
	uint32_t port = problems->fabric && !details.places.count
				? port_of_subject(problems->fabric, advice->about, subject)
				: NO_INDEX;

	if (port != NO_INDEX)
		problem_places_add_port(&details.places, problems->fabric, port);
	problem->references = xmemdup(&(unsigned){ 1 }, 1, sizeof(unsigned));
	problem->message = xstrdup(message);
	problem->advice = xstrdup(details.advice ?: advice->action);
	problem->places = details.places;
	problem->severity = details.severity ?: advice->severity;
	problem->since_us = details.since_us ?: problem->since_us;
	if (problem->is_logged && (index == NO_INDEX || problem->severity < before.severity))
		announce(problems, problem);
	problem_release(&before);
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
	} else if (!problems->is_unlogged && kind->count == kind->logged_count) {
		log_info("resolved: the %s problems that were not logged", kind->name);
	}
	problem_release(&gone);
}

void problems_clear(struct problems *problems, const char *name, uint64_t subject)
{
	struct problem_kind *kind = problems_kind(problems, name);
	uint32_t index = kind ? guid_map_get(&kind->by_subject, subject) : NO_INDEX;

	if (index != NO_INDEX)
		resolve(problems, kind, index);
}

void problems_clear_except(struct problems *problems, const char *name,
			   const struct guid_map *subjects)
{
	struct problem_kind *kind = problems_kind(problems, name);

	for (size_t i = problems->count; kind && kind->count && i--;)
		if (problems->list[i].kind == kind->name &&
		    guid_map_get(subjects, problems->list[i].subject) == NO_INDEX)
			resolve(problems, kind, i);
}

void problems_clear_kind(struct problems *problems, const char *name)
{
	problems_clear_except(problems, name, &(struct guid_map){ 0 });
}

void problems_release(struct problems *problems)
{
	for (size_t i = 0; i < problems->count; i++)
		problem_release(&problems->list[i]);
	for (size_t i = 0; i < problems->kind_count; i++)
		guid_map_clear(&problems->kinds[i].by_subject);
	free(problems->list);
	free(problems->kinds);
	*problems = (struct problems){ 0 };
}
