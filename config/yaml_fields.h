/*
 * Checked values out of a YAML tree. Each function returns 0, or -EINVAL with the file, place and
 * cause in `err`. An absent field leaves the result as it was.
 */
#pragma once

#include <errno.h>

#include "config/options.h"
#include "config/yaml_file.h"

struct field {
	const char *key;
	const struct yaml_item *value; /* NULL if absent. */
};

/* Puts the item's place before the cause that is in `err`. */
static inline int item_place_error(const struct yaml_item *item, struct error *err)
{
	return error_set(err, -EINVAL, "%s:%u:%u: %s", item->path, item->line, item->column,
			 err->text);
}

#define item_refuse(item, err, ...) \
	(error_format((err), __VA_ARGS__), item_place_error((item), (err)))

/* Gives each of `fields` its value. Refuses any other key, and duplicates. */
int fields_read(const struct yaml_item *mapping, struct field *fields, size_t count,
		struct error *err);
/* Refuses a field that is missing from `mapping`. */
int field_require(const struct yaml_item *mapping, struct field field, struct error *err);
/* Refuses a field that is there, but has another shape. */
int field_expect(struct field field, enum yaml_shape shape, struct error *err);

/* `member` has the type that goes with `option`, whose key is ignored. */
int field_value(struct field field, struct option_spec option, void *member, struct error *err);
int field_number(struct field field, uint32_t max, uint32_t *number, struct error *err);
int field_byte(struct field field, uint8_t max, uint8_t *number, struct error *err);
int field_bool(struct field field, bool *value, struct error *err);

/* Returns 0, or -EINVAL with the cause alone. */
typedef int word_reader(void *context, const char *word, struct error *err);
/* Hands over each value of a list, or each part of one value with commas in it. */
int field_words(struct field field, word_reader *reader, void *context, struct error *err);
