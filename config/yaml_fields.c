#include "config/yaml_fields.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "config/option_value.h"
#include "config/quote.h"
#include "config/suggestion.h"
#include "config/text_file.h"
#include "util/alloc.h"

static int refuse_key(const struct yaml_item *key, const struct field *fields, size_t count,
		      struct error *err)
{
	/*
	 * OpenSM's routing_engine is our `routing`, but by spelling alone we would suggest
	 * routing_file.
	 */
	struct suggestion suggestion = { .typed = strcasecmp(key->text, "routing_engine")
							  ? key->text
							  : "routing" };

	for (size_t i = 0; i < count; i++)
		suggestion_offer(&suggestion, fields[i].key);
	return item_refuse(key, err, "unknown key %s; the nearest is \"%s\"",
			   quote_name(key->text).text, suggestion.nearest);
}

int fields_read(const struct yaml_item *mapping, struct field *fields, size_t count,
		struct error *err)
{
	if (mapping->shape != SHAPE_MAPPING)
		return item_refuse(mapping, err, "expected keys, such as \"%s\"", fields[0].key);
	for (size_t i = 0; i < mapping->count; i += 2) {
		const struct yaml_item *key = &mapping->children[i];
		size_t at = 0;

		while (at < count && strcasecmp(fields[at].key, key->text) != 0)
			at++;
		if (at == count)
			return refuse_key(key, fields, count, err);
		if (fields[at].value)
			return item_refuse(key, err, "duplicate key \"%s\"; line %u sets it too",
					   fields[at].key, fields[at].value[-1].line);
		fields[at].value = key + 1;
	}
	return 0;
}

int field_require(const struct yaml_item *mapping, struct field field, struct error *err)
{
	return field.value ? 0 : item_refuse(mapping, err, "\"%s\" is missing here", field.key);
}

int field_expect(struct field field, enum yaml_shape shape, struct error *err)
{
	static const char *const phrases[] = {
		[SHAPE_MAPPING] = "keys, indented under it",
		[SHAPE_LIST] = "a list",
		[SHAPE_TEXT] = "a single value",
	};

	if (!field.value || field.value->shape == shape)
		return 0;
	return item_refuse(field.value, err, "%s has %s; expected %s", field.key,
			   field.value->shape == SHAPE_NULL ? "no value" : "the wrong form",
			   phrases[shape]);
}

int field_value(struct field field, struct option_spec option, void *member, struct error *err)
{
	if (!field.value)
		return 0;
	if (!field.value->text)
		return field_expect(field, SHAPE_TEXT, err);
	option.key = field.key;
	if (option_value_parse(member, &option, field.value->text, NULL, err) < 0)
		return item_place_error(field.value, err);
	return 0;
}

int field_number(struct field field, uint32_t max, uint32_t *number, struct error *err)
{
	return field_value(field, (struct option_spec){ .kind = OPTION_NUMBER, .max = max }, number,
			   err);
}

int field_byte(struct field field, uint8_t max, uint8_t *number, struct error *err)
{
	uint32_t wide = *number;
	int rc = field_number(field, max, &wide, err);

	*number = wide;
	return rc;
}

int field_bool(struct field field, bool *value, struct error *err)
{
	return field_value(field, (struct option_spec){ .kind = OPTION_BOOL }, value, err);
}

/* Splits at the next comma like strsep(), but not at a comma within a hostlist's brackets. */
static char *next_word(char **rest)
{
	char *word = *rest, *end = word;

	for (bool in_brackets = false; *end && (*end != ',' || in_brackets); end++)
		if (*end == '\\' && end[1] == '[')
			end++;
		else if (*end == '[' || *end == ']')
			in_brackets = *end == '[';
	*rest = *end ? end + 1 : NULL;
	*end = '\0';
	return word;
}

static int split_words(struct field field, word_reader *reader, void *context, struct error *err)
{
	if (field_expect(field, SHAPE_TEXT, err) < 0)
		return -EINVAL;

	char *copy = xstrdup(field.value->text);
	int rc = 0;

	for (char *rest = copy; rest && rc == 0;)
		rc = reader(context, text_trim(next_word(&rest)), err);
	free(copy);
	return rc < 0 ? item_place_error(field.value, err) : 0;
}

int field_words(struct field field, word_reader *reader, void *context, struct error *err)
{
	if (!field.value)
		return 0;
	if (field.value->shape != SHAPE_LIST)
		return field.value->shape == SHAPE_TEXT ? split_words(field, reader, context, err)
							: field_expect(field, SHAPE_LIST, err);
	for (size_t i = 0; i < field.value->count; i++)
		if (split_words((struct field){ field.key, &field.value->children[i] }, reader,
				context, err) < 0)
			return -EINVAL;
	return 0;
}
