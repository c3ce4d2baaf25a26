#include "ctl/table.h"

#include <assert.h>
#include <libsmartcols.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"
#include "util/text.h"

const json_t *field(const json_t *object, const char *path)
{
	while (*path) {
		size_t length = strcspn(path, ".");

		object = json_object_getn(object, path, length);
		path += length + (path[length] == '.');
	}
	return json_is_null(object) ? NULL : object;
}

json_int_t field_integer(const json_t *object, const char *path)
{
	return json_integer_value(field(object, path));
}

const char *field_text(const json_t *object, const char *path)
{
	return json_string_value(field(object, path)) ?: "";
}

struct cell cell_printf(const char *format, ...)
{
	struct cell raw, cell;
	va_list args;

	va_start(args, format);
	vsnprintf(raw.text, sizeof(raw.text), format, args);
	va_end(args);
	text_escape(cell.text, sizeof(cell.text), raw.text, sizeof(raw.text));
	return cell;
}

static struct cell scalar_cell(const json_t *value)
{
	if (json_is_string(value))
		return cell_printf("%s", json_string_value(value));
	if (json_is_integer(value))
		return cell_printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
	if (json_is_boolean(value))
		return cell_printf("%s", json_is_true(value) ? "yes" : "no");
	return cell_printf("-");
}

struct cell cell_of(const json_t *value)
{
	struct cell cell = scalar_cell(json_is_array(value) ? json_array_get(value, 0) : value);

	for (size_t i = 1; i < json_array_size(value); i++)
		cell = cell_printf("%s,%s", cell.text, scalar_cell(json_array_get(value, i)).text);
	return cell;
}

void text_print(FILE *out, const char *text)
{
	char *printable = printable_copy(text);

	fputs(printable, out);
	free(printable);
}

/* libsmartcols fails only when memory runs out, which ends the process as in util/alloc.h. */
static void must(bool succeeded)
{
	assert(succeeded);
}

static void add_row(struct libscols_table *table, const struct column *columns, const json_t *row)
{
	struct libscols_line *line = scols_table_new_line(table, NULL);

	must(line);
	for (size_t i = 0; columns[i].heading; i++) {
		const json_t *value = field(row, columns[i].path);
		struct cell cell =
			value && columns[i].format ? columns[i].format(value) : cell_of(value);

		must(scols_line_set_data(line, i, cell.text) == 0);
	}
}

void table_print(FILE *out, const struct column *columns, const json_t *rows, const char *if_empty)
{
	if (!json_array_size(rows)) {
		fprintf(out, "%s\n", if_empty);
		return;
	}

	struct libscols_table *table = scols_new_table();

	must(table);
	scols_table_set_stream(table, out);
	scols_table_set_column_separator(table, "  ");
	/* Cells are escaped already, and none may be cut to fit a terminal. */
	scols_table_enable_noencoding(table, true);
	scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
	for (const struct column *column = columns; column->heading; column++)
		must(scols_table_new_column(table, column->heading, 0,
					    column->right ? SCOLS_FL_RIGHT : 0));
	for (size_t i = 0; i < json_array_size(rows); i++)
		add_row(table, columns, json_array_get(rows, i));
	must(scols_print_table(table) == 0);
	scols_unref_table(table);
}
