#include "daemon/commands/problem_json.h"

#include <sys/param.h>

#include "daemon/control/reply.h"

static json_t *end_json(const struct problem_end *end)
{
	if (!end->guid)
		return json_null();
	return reply_pack("{s:o, s:o, s:i}", "name", reply_text(end->name), "guid",
			  reply_guid(end->guid), "port", end->port);
}

static json_t *with_places(const struct shown_problem *shown, const struct problem_place *first,
			   size_t count)
{
	const struct problem *problem = &shown->problem;
	json_t *places = reply_pack("[]"), *effects = reply_pack("[]");

	for (size_t i = 0; i < count; i++) {
		json_t *place = end_json(&first[i].at);

		json_object_set_new(place, "peer", end_json(&first[i].peer));
		json_array_append_new(places, place);
	}
	for (unsigned i = 0; i < shown->effect_count; i++)
		json_array_append_new(effects, json_string(shown->effects[i]));
	return reply_pack("{s:I, s:s, s:s, s:o, s:o, s:o, s:o, s:I, s:o}", "id",
			  (json_int_t)problem->serial + 1, "kind", problem->kind, "severity",
			  severity_name(problem->severity), "since", reply_time(problem->since_us),
			  "message", reply_text(problem->message), "advice",
			  reply_text(problem->advice), "places", places, "place_count",
			  (json_int_t)problem->places.count, "effects", effects);
}

json_t *problem_json(const struct shown_problem *shown)
{
	const struct problem_places *places = &shown->problem.places;

	return with_places(shown, places->list, MIN(places->count, PROBLEM_JSON_MAX_PLACES));
}

json_t *problem_json_at(const struct mention *mention)
{
	return with_places(mention->shown, mention->place, 1);
}
