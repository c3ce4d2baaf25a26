#include "daemon/protocol/arguments.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "config/partition.h"
#include "config/quote.h"
#include "util/quantity.h"

static json_t *read_choice(const struct argument_spec *argument, const char *text,
			   struct error *expected)
{
	*expected->text = '\0';
	for (const char *const *choice = argument->choices; *choice; choice++) {
		if (!strcasecmp(text, *choice))
			return json_integer(choice - argument->choices);
		error_format(expected, "%s%s%s", expected->text,
			     choice == argument->choices ? ""
			     : choice[1]		 ? ", "
							 : " or ",
			     *choice);
	}
	return NULL;
}

/* Returns the value for the handler, or NULL with a description of the type in `expected`. */
static json_t *read_value(const struct argument_spec *argument, const json_t *value,
			  struct error *expected)
{
	const char *text = json_string_value(value) ?: "";
	json_int_t number = json_is_integer(value) ? json_integer_value(value) : -1;
	size_t max_bytes = argument->max ?: ARGUMENT_MAX_BYTES;
	uint64_t seconds;
	uint16_t pkey;

	switch (argument->type) {
	case ARGUMENT_TEXT:
		error_format(expected, "text of 1 to %zu bytes", max_bytes);
		return *text && strlen(text) <= max_bytes ? json_deep_copy(value) : NULL;
	case ARGUMENT_FLAG:
		error_format(expected, "true or false");
		return json_is_boolean(value) ? json_boolean(json_is_true(value)) : NULL;
	case ARGUMENT_NUMBER:
		error_format(expected, "0 to %" PRId64, argument->max);
		return number >= 0 && number <= argument->max ? json_integer(number) : NULL;
	case ARGUMENT_DURATION:
		error_format(expected, "a time such as 90s, 15m, 1h or 7d");
		return text_to_seconds(text, &seconds) ? json_integer((json_int_t)seconds) : NULL;
	case ARGUMENT_CHOICE:
		return read_choice(argument, text, expected);
	case ARGUMENT_PKEY:
		if (partition_parse_pkey(text, &pkey, expected) == 0)
			return json_integer(pkey);
		error_format(expected,
			     "a P_Key from \"0x0001\" to \"0x7fff\", or \"0x8001\" to \"0xffff\"");
		return NULL;
	}
	return NULL;
}

/* Returns the value for the handler, or NULL with `err` filled in. */
static json_t *check_value(const struct argument_spec *argument, const json_t *value,
			   struct error *err)
{
	struct error expected = { "" };
	json_t *checked = read_value(argument, value, &expected);

	if (checked)
		return checked;

	char *spelt = json_dumps(value, JSON_ENCODE_ANY);

	error_format(err, "%s%s takes %s, not %.*s", argument->is_option ? "--" : "",
		     argument->name, expected.text, QUOTED_BYTES_MAX, spelt);
	free(spelt);
	return NULL;
}

/* A single value stands for a list of one. */
static enum error_code check_list(const struct argument_spec *argument, const json_t *values,
				  json_t *checked, struct error *err)
{
	size_t count = json_is_array(values) ? json_array_size(values) : 1;

	if (count > argument->max_count)
		return error_set(err, ERROR_LIMIT, "%s takes at most %" PRIu32 " values",
				 argument->name, argument->max_count);

	json_t *list = json_array();

	json_object_set_new(checked, argument->name, list);
	for (size_t i = 0; i < count; i++)
		if (json_array_append_new(
			    list, check_value(argument, json_array_get(values, i) ?: values, err)))
			return ERROR_USAGE;
	return 0;
}

static enum error_code check_all(const struct command_spec *command, const json_t *given,
				 json_t *checked, struct error *err)
{
	const char *name;
	json_t *value;

	json_object_foreach ((json_t *)given, name, value) {
		const struct argument_spec *argument = command_argument(command, name);
		enum error_code code = 0;

		if (!argument)
			return error_set(err, ERROR_USAGE, "%s has no argument %s", command->name,
					 quote(name).text);
		if (argument->max_count)
			code = check_list(argument, value, checked, err);
		else if (json_object_set_new(checked, name, check_value(argument, value, err)))
			code = ERROR_USAGE;
		if (code)
			return code;
	}
	for (const struct argument_spec *argument = command->arguments; argument->name;
	     argument++) {
		value = json_object_get(checked, argument->name);
		if (argument->is_required &&
		    (argument->max_count ? !json_array_size(value) : !value))
			return error_set(err, ERROR_USAGE, "%s needs the argument \"%s\"",
					 command->name, argument->name);
	}
	return 0;
}

enum error_code arguments_check(const struct command_spec *command, const json_t *given,
				json_t **checked, struct error *err)
{
	json_t *values = json_object();
	enum error_code code = check_all(command, given, values, err);

	if (code)
		json_decref(values);
	*checked = code ? NULL : values;
	return code;
}
