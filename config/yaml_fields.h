/*
 * Reads typed, validated values from the mappings of a YAML tree. A field is one expected key with
 * its value. Each function returns 0, or -EINVAL with the file, line, column and cause in `err`. If
 * a field is absent, the output keeps its previous value.
 */
#pragma once

#include <errno.h>

#include "config/options.h"
#include "config/yaml_file.h"

struct field {
	const char *key;
	const struct yaml_item *value; /* NULL if the mapping lacks the key. */
};

/* Prefixes the message in `err` with the item's file, line and column. */
static inline int item_place_error(const struct yaml_item *item, struct error *err)
{
	return error_set(err, -EINVAL, "%s:%u:%u: %s", item->path, item->line, item->column,
			 err->text);
}

#define item_refuse(item, err, ...) \
	(error_format((err), __VA_ARGS__), item_place_error((item), (err)))

/* Finds the value of each of `fields` in `mapping`. An unknown or duplicate key is an error. */
int fields_read(const struct yaml_item *mapping, struct field *fields, size_t count,
		struct error *err);
/* Fails if the field is absent from `mapping`. */
int field_require(const struct yaml_item *mapping, struct field field, struct error *err);
/* Fails if the field is present and does not have this shape. */
int field_expect(struct field field, enum yaml_shape shape, struct error *err);

/*
 * Parses the field as `option` describes. `member` must have the C type of option.kind. option.key
 * is ignored.
 */
int field_value(struct field field, struct option_spec option, void *member, struct error *err);
int field_number(struct field field, uint32_t max, uint32_t *number, struct error *err);
int field_byte(struct field field, uint8_t max, uint8_t *number, struct error *err);
int field_bool(struct field field, bool *value, struct error *err);

/* Returns 0, or -EINVAL with the cause in `err`. field_words() adds the file, line and column. */
typedef int word_reader(void *context, const char *word, struct error *err);
/* Calls `reader` for each word of the field, which is a YAML list or comma-separated text. */
int field_words(struct field field, word_reader *reader, void *context, struct error *err);
