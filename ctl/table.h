/*
 * Reads fields of an answer, and prints them as text and tables for a terminal. A field that is
 * missing or null shows as "-".
 */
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
	const char *path; /* The path of this column's field in each row; see field(). */
	struct cell (*format)(const json_t *value); /* NULL for cell_of(). */
	bool right;
};

/*
 * Follows a path of keys such as "from.name"; the path "" gives `object` itself. The result is
 * borrowed, and NULL if the field is missing or null.
 */
const json_t *field(const json_t *object, const char *path);
/* The field as a number or as a string. A missing field gives 0 or "". */
json_int_t field_integer(const json_t *object, const char *path);
const char *field_text(const json_t *object, const char *path);

/* Formats a string, an integer, a boolean as yes or no, or a list of those joined by commas. */
struct cell cell_of(const json_t *value);
__attribute__((format(printf, 1, 2))) struct cell cell_printf(const char *format, ...);

static inline struct cell cell_at(const json_t *object, const char *path)
{
	return cell_of(field(object, path));
}

/* Prints a string of any length, escaping what is not printable ASCII. */
void text_print(FILE *out, const char *text);
/*
 * `columns` ends with an entry whose heading is NULL. If there are no rows, `if_empty` is printed
 * instead.
 */
void table_print(FILE *out, const struct column *columns, const json_t *rows, const char *if_empty);
