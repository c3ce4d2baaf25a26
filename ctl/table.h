/* From the daemon's JSON to text for a terminal. A field that is missing or null shows as "-". */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

#include "util/text.h"

/* Printable ASCII, returned by value. */
struct cell {
	char text[512];
};

struct column {
	const char *heading;
	const char *path; /* Of the field in each row; see field(). */
	struct cell (*format)(const json_t *value); /* NULL for cell_of(). */
	bool right;
};

/* Follows keys such as "from.name"; "" is `object` itself. Borrowed; NULL if there is none. */
const json_t *field(const json_t *object, const char *path);
/* The same as a number and as a string: 0 and "" if there is none. */
json_int_t field_integer(const json_t *object, const char *path);
const char *field_text(const json_t *object, const char *path);

/* A string, a number, yes or no, or a list of those with commas between. */
struct cell cell_of(const json_t *value);
__attribute__((format(printf, 1, 2))) struct cell cell_printf(const char *format, ...);

static inline struct cell cell_at(const json_t *object, const char *path)
{
	return cell_of(field(object, path));
}

/* A string of any length, as printable ASCII. */
void text_print(FILE *out, const char *text);
/* `columns` ends with one that has no heading. Prints `if_empty` in place of an empty table. */
void table_print(FILE *out, const struct column *columns, const json_t *rows, const char *if_empty);
