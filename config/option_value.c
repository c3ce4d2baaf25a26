#include "config/option_value.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "config/listen_address.h"
#include "config/number.h"
#include "config/opensm/engine_alias.h"
#include "config/quote.h"
#include "config/suggestion.h"
#include "util/alloc.h"

enum {
	DEVICE_NAME_MAX = 19, /* UMAD_CA_NAME_LEN of libibumad, less the NUL. */
	PORT_NUMBER_MAX = 254,
};

static void *member_of(const void *base, const struct option_spec *option)
{
	return (char *)base + option->offset;
}

static void set_string(char **member, const char *text)
{
	free(*member);
	*member = xstrdup(text);
}

/* Each parser sets the member, or fails with a phrase that completes "expected ...". */

static int parse_key(uint64_t *member, const char *text, struct error *expected)
{
	if (!number_read(text, member))
		return error_set(expected, -EINVAL,
				 "0x and up to 16 hexadecimal digits, or a decimal number");
	return 0;
}

/* Adds a valid word, which the text did not match, to the list in the error message. */
static void expect_word(struct suggestion *suggestion, const char *word, struct error *expected)
{
	if (suggestion->nearest)
		error_format(expected, "%s, %s", expected->text, word);
	else
		error_format(expected, "one of %s", word);
	suggestion_offer(suggestion, word);
}

static int suggest_word(const struct suggestion *suggestion, struct error *expected)
{
	/*
	 * Suggest no number: one that looks similar, such as 200 for 2000, is not a similar value.
	 */
	if (!*suggestion->typed || !suggestion->nearest ||
	    isdigit((unsigned char)suggestion->nearest[0]))
		return -EINVAL;
	return error_set(expected, -EINVAL, "%s; the nearest is \"%s\"", expected->text,
			 suggestion->nearest);
}

static int parse_choice(uint32_t *member, const struct option_choice *choices, const char *text,
			struct error *expected)
{
	struct suggestion suggestion = { .typed = text };

	for (; choices->word; choices++) {
		if (!strcasecmp(choices->word, text)) {
			*member = choices->value;
			return 0;
		}
		expect_word(&suggestion, choices->word, expected);
	}
	return suggest_word(&suggestion, expected);
}

static int parse_bool(bool *member, const char *text, struct error *expected)
{
	static const char *const words[] = { "false", "true", "no", "yes", "off", "on" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (!strcasecmp(words[i], text)) {
			*member = i % 2;
			return 0;
		}
	return error_set(expected, -EINVAL, "true or false");
}

static int parse_engine(char **member, const char *const *engines, const char *text,
			struct error *expected)
{
	struct suggestion suggestion = { .typed = text };

	for (; *engines; engines++) {
		if (!strcasecmp(*engines, text)) {
			set_string(member, *engines);
			return 0;
		}
		expect_word(&suggestion, *engines, expected);
	}

	const struct engine_alias *alias = engine_list_first(text);

	if (alias) {
		set_string(member, alias->name);
		return 0;
	}
	error_format(expected, "%s, or OpenSM's name for an engine", expected->text);
	return suggest_word(&suggestion, expected);
}

static int parse_guid(uint64_t *member, const char *text, struct error *expected)
{
	if (!strcmp(text, "0"))
		*member = 0;
	else if (!number_read_hex64(text, 1, member))
		return error_set(expected, -EINVAL,
				 "0x and up to 16 hexadecimal digits, or 0 for any port");
	return 0;
}

/* All 16 digits are required, because 0xfe80 would be read as a small number and not as fe80::. */
static int parse_prefix(uint64_t *member, const char *text, struct error *expected)
{
	uint64_t prefix;

	if (!number_read_hex64(text, GUID_DIGITS, &prefix))
		return error_set(expected, -EINVAL,
				 "0x and 16 hexadecimal digits, such as 0xfe80000000000000");
	if (!prefix || prefix >> 56 == 0xff)
		return error_set(expected, -EINVAL,
				 "a unicast prefix: not zero, and not starting with 0xff");
	*member = prefix;
	return 0;
}

static int parse_port(char **member, const char *text, struct error *expected)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]) ||
	       (text[length] && strchr("_-.", text[length])))
		length++;

	const char *rest = text + length;
	uint64_t number;
	bool is_numbered = length && rest[0] == ':' && !strpbrk(rest, "xX") &&
			   number_read(rest + 1, &number) && number <= PORT_NUMBER_MAX;

	/* Refuse a port number or a GUID: weftd would wait forever for a device of that name. */
	if (length > DEVICE_NAME_MAX || isdigit((unsigned char)text[0]) || (*rest && !is_numbered))
		return error_set(
			expected, -EINVAL,
			"DEVICE or DEVICE:NUMBER, such as mlx5_0:1, with a name of at most "
			"%d characters and a number up to %d",
			DEVICE_NAME_MAX, PORT_NUMBER_MAX);
	set_string(member, text);
	return 0;
}

static int parse_address(char **member, const char *text, struct error *expected)
{
	union socket_address address;

	if (*text && !listen_address_read(text, &address))
		return error_set(expected, -EINVAL,
				 "a numeric address and a port, such as 127.0.0.1:9315 or, in "
				 "quotes, \"[::1]:9315\"");
	set_string(member, text);
	return 0;
}

/*
 * Returns whether a YAML file can hold the text, which config_print() relies on. The check is
 * needed because a flag can pass any bytes.
 */
static bool is_printable_utf8(const char *text)
{
	yaml_event_t event;

	for (const char *c = text; *c; c++)
		if (iscntrl((unsigned char)*c))
			return false;
	if (!yaml_scalar_event_initialize(&event, NULL, NULL, (yaml_char_t *)text, -1, 1, 1,
					  YAML_ANY_SCALAR_STYLE))
		return false;
	yaml_event_delete(&event);
	return true;
}

static int parse_user(char **member, const char *text, struct error *expected)
{
	if (strlen(text) >= LOGIN_NAME_MAX || !is_printable_utf8(text) || strpbrk(text, " :,"))
		return error_set(expected, -EINVAL, "the name or the number of one user");
	set_string(member, text);
	return 0;
}

static int parse_path(char **member, const struct option_spec *option, const char *text,
		      struct error *expected)
{
	if (*text ? strlen(text) > option->max : *option->initial != 0)
		return error_set(expected, -EINVAL, "a path of 1 to %u bytes", option->max);
	if (*text == '~')
		return error_set(expected, -EINVAL, "a path with the home directory spelt out");
	if (!is_printable_utf8(text))
		return error_set(expected, -EINVAL, "a path in UTF-8, with no control characters");
	set_string(member, text);
	return 0;
}

static int parse_member(void *member, const struct option_spec *option, const char *text,
			const char *const *engines, struct error *expected)
{
	switch (option->kind) {
	case OPTION_NUMBER:
		return number_read_within(text, option->min, option->max, member, expected);
	case OPTION_BOOL:
		return parse_bool(member, text, expected);
	case OPTION_KEY:
		return parse_key(member, text, expected);
	case OPTION_CHOICE:
		return parse_choice(member, option->choices, text, expected);
	case OPTION_GUID:
		return parse_guid(member, text, expected);
	case OPTION_PREFIX:
		return parse_prefix(member, text, expected);
	case OPTION_PORT:
		return parse_port(member, text, expected);
	case OPTION_ADDRESS:
		return parse_address(member, text, expected);
	case OPTION_USER:
		return parse_user(member, text, expected);
	case OPTION_PATH:
		return parse_path(member, option, text, expected);
	case OPTION_ENGINE:
		if (*text == '/')
			return parse_path(member, option, text, expected);
		if (strchr(text, '/') || strstr(text, ".so"))
			return error_set(expected, -EINVAL, "a plug-in's whole path, from \"/\"");
		return parse_engine(member, engines, text, expected);
	}
	abort();
}

int option_value_parse(void *base, const struct option_spec *option, const char *text,
		       const char *const *engines, struct error *err)
{
	struct error expected = { 0 };

	if (parse_member(member_of(base, option), option, text, engines, &expected) == 0)
		return 0;
	if (!*text)
		return error_set(err, -EINVAL, "%s has no value; expected %s", option->key,
				 expected.text);
	return error_set(err, -EINVAL, "%s cannot be %s; expected %s", option->key,
			 option->kind == OPTION_KEY ? "this" : quote(text).text, expected.text);
}

char *option_value_format(const struct config *config, const struct option_spec *option)
{
	const void *member = member_of(config, option);

	switch (option->kind) {
	case OPTION_NUMBER:
		return xasprintf("%" PRIu32, *(const uint32_t *)member);
	case OPTION_BOOL:
		return xstrdup(*(const bool *)member ? "true" : "false");
	case OPTION_KEY:
		return xstrdup("not shown");
	case OPTION_CHOICE:
		return xstrdup(option_word_of(option->choices, *(const uint32_t *)member));
	case OPTION_GUID:
	case OPTION_PREFIX:
		return xasprintf("%#.*" PRIx64, *(const uint64_t *)member ? GUID_DIGITS : 1,
				 *(const uint64_t *)member);
	case OPTION_PORT:
	case OPTION_ADDRESS:
	case OPTION_USER:
	case OPTION_PATH:
	case OPTION_ENGINE:
		return xstrdup(*(char *const *)member);
	}
	abort();
}

void option_value_release(struct config *config, const struct option_spec *option)
{
	if (option->kind == OPTION_PORT || option->kind == OPTION_PATH ||
	    option->kind == OPTION_ENGINE || option->kind == OPTION_ADDRESS ||
	    option->kind == OPTION_USER)
		free(*(char **)member_of(config, option));
}
