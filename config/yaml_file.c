/*
 * The tree is built from libyaml's events, and not with its document loader. Parsing can thus stop
 * at the first event that is not allowed, so deep nesting and aliases are refused before they use
 * memory or time.
 */
#include "config/yaml_file.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "config/quote.h"
#include "config/text_file.h"
#include "util/alloc.h"

#define LINE_FORM "each line must be \"key: value\", with a space after the colon"
#define INDENT_FORM ", and be indented only within a section"
#define STAR_ADVICE "aliases are not supported; put a pattern that starts with \"*\" in quotes"

struct reader {
	const char *path;
	char *bytes; /* Followed by a NUL. */
	size_t size, node_count, null_count;
	yaml_parser_t parser;
	yaml_event_t event; /* The event that is being handled. */
	struct error *err;
};

static int refuse_at(const struct reader *reader, yaml_mark_t mark, const char *cause)
{
	return error_set(reader->err, -EINVAL, "%s:%zu:%zu: %s", reader->path, mark.line + 1,
			 mark.column + 1, cause);
}

static int refuse_event(const struct reader *reader, const char *cause)
{
	return refuse_at(reader, reader->event.start_mark, cause);
}

static int refuse_limit(const struct reader *reader, const char *what, int limit)
{
	struct error cause;

	error_format(&cause, "there are more than %d %s", limit, what);
	return refuse_event(reader, cause.text);
}

/* For an encoding error libyaml gives only a byte offset, which this turns into line and column. */
static yaml_mark_t mark_at_offset(const struct reader *reader, size_t offset)
{
	yaml_mark_t mark = { 0 };

	for (size_t i = 0; i < offset && i < reader->size; i++) {
		bool ends_line = reader->bytes[i] == '\n';

		mark.line += ends_line;
		mark.column = ends_line ? 0 : mark.column + 1;
	}
	return mark;
}

static int refuse_syntax(const struct reader *reader)
{
	const yaml_parser_t *parser = &reader->parser;
	const char *problem = parser->problem ? parser->problem : "out of memory";
	yaml_mark_t mark = parser->problem_mark;
	struct error cause;

	if (parser->error == YAML_READER_ERROR) {
		error_format(&cause, "%s; save the file as UTF-8 text", problem);
		return refuse_at(reader, mark_at_offset(reader, parser->problem_offset),
				 cause.text);
	}
	/*
	 * libyaml notices a missing colon or quote only on a later line, so report where the item
	 * began.
	 */
	if (parser->error == YAML_SCANNER_ERROR && parser->context && !strstr(problem, "tab"))
		mark = parser->context_mark;
	if (parser->error == YAML_SCANNER_ERROR && strstr(problem, "cannot start any token"))
		problem = "found a tab or another character that cannot start any token";
	if (parser->context && strstr(parser->context, "alias"))
		return refuse_at(reader, mark, STAR_ADVICE);
	error_format(&cause, "%s%s%s; " LINE_FORM INDENT_FORM, problem, parser->context ? " " : "",
		     parser->context ? parser->context : "");
	return refuse_at(reader, mark, cause.text);
}

static int advance(struct reader *reader)
{
	yaml_event_delete(&reader->event);
	return yaml_parser_parse(&reader->parser, &reader->event) ? 0 : refuse_syntax(reader);
}

static bool spells_null(const char *text)
{
	return !*text || !strcmp(text, "~") || !strcasecmp(text, "null");
}

static bool is_null(const yaml_event_t *event)
{
	return event->type == YAML_SCALAR_EVENT &&
	       event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
	       spells_null((const char *)event->data.scalar.value);
}

static int take_text(struct reader *reader, struct yaml_item *out)
{
	const yaml_event_t *event = &reader->event;
	const char *text = (const char *)event->data.scalar.value;

	if (strlen(text) != event->data.scalar.length)
		return refuse_event(reader, "text cannot hold a NUL character");
	/*
	 * Refuse a value that spans lines. YAML would silently append a wrongly indented line to
	 * the value above it, such as a path.
	 */
	if (event->end_mark.line != event->start_mark.line)
		return refuse_event(reader,
				    "this runs on into the next line; " LINE_FORM INDENT_FORM);
	out->shape = is_null(event) ? SHAPE_NULL : SHAPE_TEXT;
	reader->null_count += is_null(event);
	out->text = xstrdup(is_null(event) ? "" : text);
	return 0;
}

static bool has_anchor_or_tag(const yaml_event_t *event)
{
	if (event->type == YAML_SCALAR_EVENT)
		return event->data.scalar.anchor || event->data.scalar.tag;
	if (event->type == YAML_SEQUENCE_START_EVENT)
		return event->data.sequence_start.anchor || event->data.sequence_start.tag;
	return event->data.mapping_start.anchor || event->data.mapping_start.tag;
}

/* Adds the current event, which starts a value, to `parent`. */
static int add_child(struct reader *reader, struct yaml_item *parent)
{
	const yaml_event_t *event = &reader->event;

	if (event->type == YAML_ALIAS_EVENT)
		return refuse_event(reader, STAR_ADVICE);
	if (has_anchor_or_tag(event))
		return refuse_event(reader, "anchors and tags are not supported");
	if (parent->shape == SHAPE_MAPPING && parent->count % 2 == 0 &&
	    event->type != YAML_SCALAR_EVENT)
		return refuse_event(reader, "a key must be a single word");
	if (++reader->node_count > YAML_FILE_MAX_NODES)
		return refuse_limit(reader, "keys and values", YAML_FILE_MAX_NODES);
	GROW(parent->children, parent->capacity, parent->count + 1);

	struct yaml_item *child = &parent->children[parent->count++];

	*child = (struct yaml_item){
		.path = reader->path,
		.line = event->start_mark.line + 1,
		.column = event->start_mark.column + 1,
		.shape = event->type == YAML_SEQUENCE_START_EVENT ? SHAPE_LIST : SHAPE_MAPPING,
	};
	return event->type == YAML_SCALAR_EVENT ? take_text(reader, child) : 0;
}

static int read_tree(struct reader *reader, struct yaml_item *root)
{
	struct yaml_item *open[YAML_FILE_MAX_DEPTH] = { root };

	for (size_t depth = 1; depth;) {
		struct yaml_item *parent = open[depth - 1];

		if (advance(reader) < 0)
			return -EINVAL;
		if (reader->event.type == YAML_MAPPING_END_EVENT ||
		    reader->event.type == YAML_SEQUENCE_END_EVENT) {
			depth--;
			continue;
		}
		if (add_child(reader, parent) < 0)
			return -EINVAL;
		if (reader->event.type == YAML_SCALAR_EVENT)
			continue;
		if (depth == YAML_FILE_MAX_DEPTH)
			return refuse_limit(reader, "levels of nesting", YAML_FILE_MAX_DEPTH);
		open[depth++] = &parent->children[parent->count - 1];
	}
	return 0;
}

static int refuse_root(const struct reader *reader)
{
	const yaml_event_t *event = &reader->event;
	struct error cause;

	error_format(&cause, "found %s, but " LINE_FORM "; remove any shell prompt or title",
		     event->type == YAML_SCALAR_EVENT
			     ? quote_name((const char *)event->data.scalar.value).text
			     : "a list or an alias");
	return refuse_event(reader, cause.text);
}

static int read_stream(struct reader *reader, struct yaml_item *root)
{
	bool has_document = false;
	int rc;

	while ((rc = advance(reader)) == 0) {
		switch (reader->event.type) {
		case YAML_STREAM_END_EVENT:
			return 0;
		case YAML_STREAM_START_EVENT:
		case YAML_DOCUMENT_END_EVENT:
			break;
		case YAML_DOCUMENT_START_EVENT:
			if (has_document)
				return refuse_event(reader, "a second document starts here; "
							    "the file may hold only one");
			has_document = true;
			break;
		case YAML_MAPPING_START_EVENT:
			rc = read_tree(reader, root);
			if (rc < 0)
				return rc;
			break;
		default:
			if (!is_null(&reader->event))
				return refuse_root(reader);
		}
	}
	return rc;
}

static int parse(struct reader *reader, struct yaml_item *root)
{
	if (!yaml_parser_initialize(&reader->parser))
		abort();
	yaml_parser_set_input_string(&reader->parser, (unsigned char *)reader->bytes, reader->size);

	int rc = read_stream(reader, root);

	yaml_event_delete(&reader->event);
	yaml_parser_delete(&reader->parser);
	return rc;
}

/* Indentation with tabs */

/* The dashes of a list count as indentation. */
#define INDENT " \t-"

static const char *first_line(const char *text)
{
	return strncmp(text, UTF8_BOM, strlen(UTF8_BOM)) ? text : text + strlen(UTF8_BOM);
}

static const char *next_line(const char *line)
{
	line += strcspn(line, "\r\n");
	return line + strspn(line, "\r\n");
}

/* Returns the first tab in any line's indentation, or NULL. */
static const char *indent_find_tab(const char *text)
{
	for (const char *line = first_line(text); *line; line = next_line(line)) {
		const char *tab = memchr(line, '\t', strspn(line, INDENT));

		if (tab)
			return tab;
	}
	return NULL;
}

/* Returns a copy, for the caller to free, in which indenting tabs are expanded to spaces. */
static char *indent_expand(const char *text, unsigned width)
{
	size_t size = strlen(text) + 1;

	for (const char *tab = text; (tab = strchr(tab, '\t')); tab++)
		size += width;

	char *expanded = xcalloc(size, 1), *to = expanded;

	for (const char *from = first_line(text), *end; *from; from = end) {
		const char *start = to;

		for (end = from + strspn(from, INDENT); from < end; from++)
			do
				*to++ = *from == '\t' ? ' ' : *from;
			while (*from == '\t' && (to - start) % width);
		end = next_line(from);
		to = mempcpy(to, from, end - from);
	}
	return expanded;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than YAML_FILE_MAX_DEPTH. */
static bool is_same_tree(const struct yaml_item *a, const struct yaml_item *b)
{
	if (a->shape != b->shape || a->count != b->count ||
	    (a->text && strcmp(a->text, b->text) != 0))
		return false;
	for (size_t i = 0; i < a->count; i++)
		if (!is_same_tree(&a->children[i], &b->children[i]))
			return false;
	return true;
}

struct reading {
	struct yaml_item root;
	size_t node_count, null_count;
	int rc;
	struct error err;
};

static struct reading read_with_tab_width(const char *path, const char *text, unsigned width)
{
	struct reading reading = { 0 };
	struct reader reader = { .path = path,
				 .bytes = indent_expand(text, width),
				 .err = &reading.err };

	reader.size = strlen(reader.bytes);
	reading.rc = parse(&reader, &reading.root);
	reading.node_count = reader.node_count;
	reading.null_count = reader.null_count;
	free(reader.bytes);
	return reading;
}

/*
 * Returns whether `a` is more likely than `b` to have the tab width that the author used. A success
 * beats a failure, and of two failures the one that got further wins. Of two successes, the one
 * with fewer empty values wins, because a wrong width leaves sections empty.
 */
static bool is_likelier(const struct reading *a, const struct reading *b)
{
	if (a->rc || b->rc)
		return b->rc && (!a->rc || a->node_count > b->node_count);
	return a->null_count < b->null_count;
}

/*
 * YAML forbids indenting with tabs, because their width is unknown. We parse with widths 2, 4 and
 * 8, and accept the file unless the most likely results differ from each other.
 */
static int parse_with_tabs(const struct reader *reader, struct yaml_item *root)
{
	struct reading best = read_with_tab_width(reader->path, reader->bytes, 2);
	bool is_ambiguous = false;

	for (unsigned width = 4; width <= 8; width *= 2) {
		struct reading next = read_with_tab_width(reader->path, reader->bytes, width);
		bool is_better = is_likelier(&next, &best);

		if (is_better)
			is_ambiguous = false;
		else if (!next.rc && !is_likelier(&best, &next))
			is_ambiguous |= !is_same_tree(&best.root, &next.root);
		yaml_item_release(is_better ? &best.root : &next.root);
		if (is_better)
			best = next;
	}
	*root = best.root;
	*reader->err = best.err;
	if (is_ambiguous)
		return refuse_at(
			reader,
			mark_at_offset(reader, indent_find_tab(reader->bytes) - reader->bytes),
			"tabs and spaces are mixed, so the meaning depends on the width of "
			"a tab; indent with one kind only");
	return best.rc;
}

int yaml_file_read(const char *path, struct yaml_item *root, struct error *err)
{
	struct reader reader = { .path = path, .err = err };
	int rc = text_file_read(path, &reader.bytes, &reader.size, err);

	if (rc < 0)
		return rc;

	bool has_tabs = strlen(reader.bytes) == reader.size && indent_find_tab(reader.bytes);

	rc = has_tabs ? parse_with_tabs(&reader, root) : parse(&reader, root);
	free(reader.bytes);
	return rc;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than YAML_FILE_MAX_DEPTH. */
void yaml_item_release(struct yaml_item *item)
{
	for (size_t i = 0; i < item->count; i++)
		yaml_item_release(&item->children[i]);
	free(item->children);
	free(item->text);
}

static int add_scalar(yaml_document_t *document, const char *text)
{
	return yaml_document_add_scalar(document, NULL, (yaml_char_t *)text, -1,
					spells_null(text) ? YAML_DOUBLE_QUOTED_SCALAR_STYLE
							  : YAML_ANY_SCALAR_STYLE);
}

void yaml_file_write_pair(FILE *out, const char *key, const char *value)
{
	yaml_emitter_t emitter;
	yaml_document_t document;

	/* As in util/alloc.h, running out of memory ends the process. */
	if (!yaml_emitter_initialize(&emitter) ||
	    !yaml_document_initialize(&document, NULL, NULL, NULL, 1, 1))
		abort();

	int mapping = yaml_document_add_mapping(&document, NULL, YAML_BLOCK_MAPPING_STYLE);
	int key_node = add_scalar(&document, key), value_node = add_scalar(&document, value);

	yaml_document_append_mapping_pair(&document, mapping, key_node, value_node);
	yaml_emitter_set_output_file(&emitter, out);
	yaml_emitter_set_width(&emitter, -1);
	yaml_emitter_dump(&emitter, &document); /* Frees the document. */
	yaml_emitter_delete(&emitter);
}
