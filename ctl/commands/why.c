#include "ctl/commands/why.h"

#include <errno.h>
#include <string.h>

#include "ctl/commands/health.h"
#include "ctl/show/show_why.h"
#include "ctl/table.h"

/* The latest stored event that says where the node was cabled, or NULL. */
static json_t *last_link_event(const struct invocation *invocation)
{
	json_t *answer = invocation_ask(
		invocation, "events",
		json_pack("{s:O}", "node",
			  json_array_get(field(invocation->request_args, "node"), 0)));
	json_t *events = json_object_get(answer, "events"), *last = NULL;

	for (size_t i = json_array_size(events); !last && i--;)
		if (field(json_array_get(events, i), "to") &&
		    !field(json_array_get(events, i), "problem"))
			last = json_incref(json_array_get(events, i));
	json_decref(answer);
	return last;
}

/*
 * The daemon forgets a node whose place another has taken. For one name that it does not know, the
 * stored history is searched.
 */
static json_t *answer_why(const struct invocation *invocation)
{
	json_t *answer = invocation_forward(invocation);
	json_t *event = has_code(answer, ERROR_NOT_FOUND) && invocation->arg_count == 1 &&
					!invocation_has(invocation, "job")
				? last_link_event(invocation)
				: NULL;

	if (!event)
		return answer;
	json_decref(answer);
	return json_pack("{s:[], s:o}", "nodes", "last_event", event);
}

static enum health worst_of(const json_t *findings, enum health health)
{
	const char *severity = field_text(json_array_get(findings, 0), "severity");

	if (!strcmp(severity, "critical"))
		return HEALTH_CRITICAL;
	return !strcmp(severity, "warning") && health == HEALTH_OK ? HEALTH_WARNING : health;
}

/* A manager that has programmed no routes cannot vouch for any node. */
static enum health judge(const json_t *answer)
{
	enum health health = worst_of(field(answer, "problems"),
				      field(answer, "separated") ? HEALTH_WARNING : HEALTH_OK);
	const json_t *node;
	size_t i;

	if (field(answer, "last_event"))
		return HEALTH_CRITICAL;
	if (!field(answer, "routes"))
		return HEALTH_UNKNOWN;
	if (json_array_size(field(answer, "unknown")) ||
	    field_integer(answer, "routes.unreached_lids"))
		return HEALTH_CRITICAL;
	json_array_foreach (field(answer, "nodes"), i, node)
		health = worst_of(field(node, "findings"), health);
	if (health != HEALTH_CRITICAL && field_integer(answer, "routes.unknown_lids"))
		return HEALTH_UNKNOWN;
	return health;
}

static int run_why(const struct invocation *invocation)
{
	bool is_check = invocation_has(invocation, "check");
	json_t *answer = answer_why(invocation);

	if (is_error(answer)) {
		int status = invocation_fail(invocation, answer);

		return is_check ? HEALTH_UNKNOWN : status;
	}

	enum health health = judge(answer);

	json_object_set_new(answer, "health", json_string(health_names[health]));
	invocation_print(invocation, answer);
	json_decref(answer);
	return is_check ? (int)health : CLI_DONE;
}

static int check(const struct invocation *invocation, struct error *err)
{
	return invocation->arg_count || invocation_has(invocation, "job")
		       ? 0
		       : error_set(err, -EINVAL, "why needs NODE or --job");
}

/* The usual status for wrong usage is 2, which a monitor would take for CRITICAL. */
static int misused(const struct invocation *invocation, const json_t *error)
{
	if (invocation->json)
		invocation_print(invocation, error);
	return invocation_has(invocation, "check") ? HEALTH_UNKNOWN : CLI_WRONG_USAGE;
}

const struct command why_command = {
	"why",
	.details = "  --check                exit as `weftctl health` does\n",
	.options = (const char *const[]){ "check", NULL },
	.is_forwarded = true,
	.check = check,
	.show = show_why,
	.run = run_why,
	.misused = misused,
};
