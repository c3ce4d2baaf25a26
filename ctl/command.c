#include "ctl/command.h"

#include <string.h>

#include "ctl/request.h"
#include "ctl/table.h"

static const struct given_option *find(const struct invocation *invocation, const char *option)
{
	for (size_t i = invocation->option_count; i--;)
		if (!strcmp(invocation->options[i].name, option))
			return &invocation->options[i];
	return NULL;
}

bool invocation_has(const struct invocation *invocation, const char *option)
{
	return find(invocation, option) != NULL;
}

const char *invocation_value(const struct invocation *invocation, const char *option)
{
	const struct given_option *given = find(invocation, option);

	return given ? given->value : NULL;
}

json_t *invocation_forward(const struct invocation *invocation)
{
	return invocation_ask(invocation, invocation->request->name,
			      json_incref(invocation->request_args));
}

json_t *invocation_ask(const struct invocation *invocation, const char *command, json_t *args)
{
	json_t *answer =
		request_send(invocation->socket, invocation->timeout_seconds, command, args);

	json_decref(args);
	return answer;
}

void invocation_print(const struct invocation *invocation, const json_t *answer)
{
	if (invocation->json) {
		json_dumpf(answer, invocation->out, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(10));
		fputc('\n', invocation->out);
	} else {
		invocation->command->show(invocation->out, answer);
	}
}

void invocation_warn(const struct invocation *invocation, const json_t *answer)
{
	const json_t *warnings = json_object_get(answer, "warnings");

	for (size_t i = 0; i < json_array_size(warnings); i++) {
		fputs("weftctl: ", invocation->errors);
		text_print(invocation->errors,
			   json_string_value(json_array_get(warnings, i)) ?: "");
		fputc('\n', invocation->errors);
	}
}

int invocation_fail(const struct invocation *invocation, json_t *error)
{
	int status = has_code(error, ERROR_USAGE) ? CLI_WRONG_USAGE : CLI_FAILED;

	fputs("weftctl: ", invocation->errors);
	text_print(invocation->errors, field_text(error, "error"));
	fputc('\n', invocation->errors);
	if (invocation->json) {
		json_dumpf(error, invocation->out, JSON_ENSURE_ASCII);
		fputc('\n', invocation->out);
	}
	json_decref(error);
	return status;
}
