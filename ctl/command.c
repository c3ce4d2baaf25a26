#include "ctl/command.h"

#include <stdlib.h>
#include <string.h>

#include "ctl/request.h"
#include "ctl/table.h"
#include "util/alloc.h"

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

json_t *invocation_forward(const struct invocation *invocation, struct error *err)
{
	char **words =
		xcalloc(1 + invocation->arg_count + invocation->option_count, sizeof(*words));
	size_t count = 0;

	words[count++] = xstrdup(invocation->command->name);
	for (size_t i = 0; i < invocation->arg_count; i++)
		words[count++] = xstrdup(invocation->args[i]);
	for (size_t i = 0; i < invocation->option_count; i++) {
		const struct given_option *given = &invocation->options[i];

		words[count++] = xasprintf("--%s%s%s", given->name, given->value ? "=" : "",
					   given->value ?: "");
	}

	json_t *answer =
		request_send(invocation->socket, invocation->timeout_seconds, words, count, err);

	while (count)
		free(words[--count]);
	free(words);
	return answer;
}

json_t *invocation_ask(const struct invocation *invocation, const char *command,
		       const char *argument, struct error *err)
{
	char *words[] = { (char *)command, (char *)argument };
	json_t *answer = request_send(invocation->socket, invocation->timeout_seconds, words,
				      argument ? 2 : 1, err);

	if (!field(answer, "error"))
		return answer;
	error_format(err, "%s", field_text(answer, "error"));
	json_decref(answer);
	return NULL;
}

int invocation_fail(const struct invocation *invocation, const char *message)
{
	fputs("weftctl: ", invocation->errors);
	text_print(invocation->errors, message);
	fputc('\n', invocation->errors);
	return CLI_FAILED;
}
