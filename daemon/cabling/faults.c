#include "daemon/cabling/faults.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "fabric/cabling/known_cabling.h"
#include "mad/io.h"
#include "util/alloc.h"
#include "util/hex.h"
#include "util/rng.h"

/* The table */

void faults_release(struct faults *faults)
{
	free(faults->list);
	guid_map_clear(&faults->by_key);
	guid_map_clear(&faults->hosts_off);
	guid_map_clear(&faults->raised);
	guid_map_clear(&faults->raised_before);
}

struct fault_key fault_key_at(enum fault_kind kind, const struct fabric *fabric, uint32_t port)
{
	uint32_t end = cabling_first_end(fabric, port);

	return (struct fault_key){ fabric_node_of(fabric, end)->guid, fabric->ports[end].number,
				   kind };
}

uint64_t fault_far_end(const struct fabric *fabric, uint32_t port)
{
	uint32_t far = fabric->ports[cabling_first_end(fabric, port)].peer;

	return rng_mix(fabric_node_of(fabric, far)->guid) + fabric->ports[far].number;
}

uint64_t fault_key_hash(struct fault_key key)
{
	return rng_mix(key.guid) + (key.kind << 8 | key.number);
}

struct fault *faults_find(const struct faults *faults, struct fault_key key)
{
	uint32_t index = guid_map_get(&faults->by_key, fault_key_hash(key));

	return index == NO_INDEX ? NULL : &faults->list[index];
}

struct fault *faults_find_or_add(struct faults *faults, struct fault_key key)
{
	struct fault *fault = faults_find(faults, key);

	if (fault)
		return fault;
	guid_map_set(&faults->by_key, fault_key_hash(key), faults->count);
	GROW(faults->list, faults->capacity, faults->count + 1);
	faults->list[faults->count] =
		(struct fault){ key, .since_us = faults->time_of_day_us, .due_us = NO_DEADLINE };
	return &faults->list[faults->count++];
}

void faults_set_reported(struct faults *faults, struct fault *fault, bool is_reported)
{
	faults->has_changed |= fault->is_reported != is_reported;
	faults->has_new_report |= is_reported && !fault->is_reported;
	fault->is_reported = is_reported;
}

static void drop(struct faults *faults, size_t index)
{
	struct fault gone = faults->list[index];

	faults->list[index] = faults->list[--faults->count];
	guid_map_set(&faults->by_key, fault_key_hash(faults->list[index].key), index);
	guid_map_remove(&faults->by_key, fault_key_hash(gone.key));
	faults->has_changed |= gone.is_reported;
}

/* Acknowledgements */

struct record_item acknowledgement_of(const struct fault *fault)
{
	return (struct record_item){ ITEM_ACKNOWLEDGED, fault->key.kind, fault->key.number,
				     fault->key.guid, .number = fault->since_us };
}

struct fault_key acknowledged_key(const struct record_item *item)
{
	return (struct fault_key){ item->guid, item->scope, item->variant };
}

const struct record_item *faults_acknowledgement(const struct faults *faults, struct fault_key key)
{
	struct record_item item = acknowledgement_of(&(struct fault){ .key = key });

	return record_get(faults->record, &item);
}

/* An inspection */

static uint64_t problem_key(const char *kind, uint64_t subject)
{
	return rng_digest(kind, strlen(kind)) + rng_mix(subject);
}

void faults_begin(struct faults *faults, uint64_t now_us, int64_t time_of_day_us)
{
	faults->now_us = now_us;
	faults->time_of_day_us = time_of_day_us;
	faults->next_us = NO_DEADLINE;
	guid_map_clear(&faults->raised_before);
	faults->raised_before = faults->raised;
	faults->raised = (struct guid_map){ 0 };
	for (size_t i = 0; i < faults->count; i++) {
		struct fault *fault = &faults->list[i];

		fault->former_problem =
			fault->problem ? problem_key(fault->problem, fault->subject) : 0;
		fault->problem = NULL;
		fault->is_seen = false;
	}
}

void faults_look_again_in(struct faults *faults, uint64_t delay_us)
{
	faults->next_us = MIN(faults->next_us, faults->now_us + delay_us);
}

struct fault *faults_see(struct faults *faults, struct fault_key key, uint64_t grace_us)
{
	struct fault *fault = faults_find_or_add(faults, key);

	fault->is_seen = true;
	if (fault->due_us == NO_DEADLINE)
		fault->due_us = faults->now_us + grace_us;
	if (faults->now_us < fault->due_us) {
		faults_look_again_in(faults, fault->due_us - faults->now_us);
		return NULL;
	}
	faults_set_reported(faults, fault, true);
	return faults_acknowledgement(faults, key) ? NULL : fault;
}

void finding_add(struct finding *finding, struct fault *fault)
{
	fault->problem = finding->kind;
	fault->subject = finding->subject;
	finding->content = rng_mix(finding->content + fault_key_hash(fault->key));
	if (!finding->fault_count++ || fault->since_us < finding->since_us)
		finding->since_us = fault->since_us;
}

bool faults_must_raise(struct faults *faults, const struct finding *finding)
{
	uint64_t key = problem_key(finding->kind, finding->subject);
	uint32_t content = rng_mix(finding->content + finding->since_us) % NO_INDEX;

	if (!finding->fault_count)
		return false;
	guid_map_set(&faults->raised, key, content);
	return guid_map_get(&faults->raised_before, key) != content ||
	       !problems_find(faults->problems, finding->kind, finding->subject);
}

bool problem_is_lasting(const struct problem *problem)
{
	static const char *const kinds[] = { LASTING_KINDS };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!strcmp(problem->kind, kinds[i]))
			return true;
	return false;
}

void problem_end_with(struct problems *problems, struct problem *problem, const char *reason)
{
	char *message = problem->message;

	if (reason) {
		problem->message = xasprintf("%s (%s)", message, reason);
		free(message);
	}
	problems_clear(problems, problem->kind, problem->subject);
}

void faults_withdraw(struct faults *faults, const char *reason)
{
	for (size_t i = faults->problems->count; i--;)
		if (problem_is_lasting(&faults->problems->list[i]))
			problem_end_with(faults->problems, &faults->problems->list[i], reason);
}

void faults_end(struct faults *faults, bool (*lasts)(void *context, struct fault_key key),
		void *context)
{
	struct guid_map unmended = { 0 };

	for (size_t i = faults->count; i--;) {
		struct fault *fault = &faults->list[i];

		if (!fault->is_seen && !(fault->is_reported && lasts(context, fault->key)))
			drop(faults, i);
		else if (fault->former_problem && fault->is_reported)
			guid_map_set(&unmended, fault->former_problem,
				     faults_acknowledgement(faults, fault->key) != NULL);
	}
	for (size_t i = faults->problems->count; i--;) {
		struct problem *problem = &faults->problems->list[i];
		uint64_t key = problem_key(problem->kind, problem->subject);
		uint32_t is_acknowledged = guid_map_get(&unmended, key);

		if (problem_is_lasting(problem) && guid_map_get(&faults->raised, key) == NO_INDEX)
			problem_end_with(
				faults->problems, problem,
				is_acknowledged == NO_INDEX ? NULL
				: is_acknowledged
					? "acknowledged"
					: "not mended, but no problem of its own any more");
	}
	guid_map_clear(&unmended);
}

/* The text: a heading, and then a line of hexadecimal numbers for each reported fault */

#define HEADING "weft-faults 1\n"
#define END "end"

enum { KIND, GUID, NUMBER, SINCE, FLAPS, LAST_FLAP, UNTIL, FAR_END, FIELD_COUNT };

char *faults_encode(const struct faults *faults)
{
	char *text = xcalloc(faults->count + 1, (size_t)FIELD_COUNT * (HEX_MAX_DIGITS + 1));
	char *at = stpcpy(text, HEADING);

	for (size_t i = 0; i < faults->count; i++) {
		const struct fault *fault = &faults->list[i];
		const uint64_t fields[] = { fault->key.kind, fault->key.guid, fault->key.number,
					    fault->since_us, fault->flaps,    fault->last_flap_us,
					    fault->until_us, fault->far_end };

		for (size_t field = 0; fault->is_reported && field < FIELD_COUNT; field++) {
			at = hex_put(at, fields[field]);
			*at++ = field + 1 < FIELD_COUNT ? ' ' : '\n';
		}
	}
	at = stpcpy(at, END "\n");
	return xreallocarray(text, at + 1 - text, 1);
}

/* Returns the start of the next line, or NULL if this one is damaged. */
static const char *take_line(struct faults *faults, const char *at)
{
	/* Later times, which no clock has, would overflow in sums. */
	const uint64_t latest_us = UINT64_C(1) << 60;
	uint64_t fields[FIELD_COUNT];

	for (size_t field = 0; field < FIELD_COUNT; field++) {
		at = hex_take(at, &fields[field]);
		if (!at || *at++ != (field + 1 < FIELD_COUNT ? ' ' : '\n'))
			return NULL;
	}
	if (fields[KIND] >= FAULT_KINDS || fields[NUMBER] > NODE_MAX_PORTS ||
	    (fields[SINCE] | fields[LAST_FLAP] | fields[UNTIL]) >= latest_us)
		return NULL;

	struct fault_key key = { fields[GUID], fields[NUMBER], fields[KIND] };

	*faults_find_or_add(faults, key) =
		(struct fault){ key,
				(int64_t)fields[SINCE],
				.is_reported = true,
				.flaps = fields[FLAPS],
				.last_flap_us = (int64_t)fields[LAST_FLAP],
				.until_us = (int64_t)fields[UNTIL],
				.far_end = fields[FAR_END] };
	return at;
}

bool faults_decode(struct faults *faults, const char *text, struct error *err)
{
	struct faults read = { .problems = faults->problems, .record = faults->record };
	const char *at = strncmp(text, HEADING, strlen(HEADING)) ? NULL : text + strlen(HEADING);

	while (at && strcmp(at, END "\n") != 0)
		at = take_line(&read, at);
	if (!at) {
		faults_release(&read);
		error_format(err, "it is damaged, or from a newer release of weft");
		return false;
	}
	faults_release(faults);
	*faults = read;
	return true;
}
