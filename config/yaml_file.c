/*
 * Reads libyaml's events and not its document tree, and stops at the first that does not belong:
 * nesting and aliases are refused before they cost anything.
 */
#include "config/yaml_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <yaml.h>

#include "config/quote.h"
#include "util/alloc.h"

#define UTF8_BOM "\xef\xbb\xbf"
#define LINE_FORM "each line must be \"key: value\", with a space after the colon"

struct reader {
	const char *path;
	char *bytes; /* Followed by a NUL. */
	size_t size;
	yaml_parser_t parser;
	yaml_event_t event; /* The current one. */
	struct error *err;
};

static int refuse_file(const struct reader *reader, int code, const char *cause)
{
	return error_set(reader->err, code, "%s: %s", reader->path, cause);
}

static int read_open_file(struct reader *reader, int fd)
{
	struct stat status;
	ssize_t got;

	if (fstat(fd, &status) < 0)
		return refuse_file(reader, -EIO, strerror(errno));
	if (S_ISDIR(status.st_mode))
		return refuse_file(reader, -EISDIR, "is a directory, not a file");
	/* A pipe could stall the daemon, and would be empty at the next reload. */
	if (!S_ISREG(status.st_mode))
		return refuse_file(reader, -EINVAL, "is a pipe or a device, not a regular file");

	while ((got = read(fd, reader->bytes + reader->size,
			   YAML_FILE_MAX_BYTES + 1 - reader->size)) > 0)
		reader->size += got;
	if (got < 0)
		return refuse_file(reader, -EIO, strerror(errno));
	if (reader->size > YAML_FILE_MAX_BYTES)
		return error_set(reader->err, -EFBIG, "%s: is larger than the limit of %d KiB",
				 reader->path, YAML_FILE_MAX_BYTES / 1024);
	return 0;
}

static int read_file(struct reader *reader)
{
	int fd = open(reader->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	if (fd < 0) {
		int cause = errno;
		struct stat status;

		if (cause == ENOENT && lstat(reader->path, &status) == 0)
			return refuse_file(reader, -EINVAL, "is a link to a file that is missing");
		return refuse_file(reader, cause == ENOENT ? -ENOENT : -EIO, strerror(cause));
	}

	int rc = read_open_file(reader, fd);

	close(fd);
	return rc;
}

/* YAML allows tabs on blank lines and before comments, but libyaml does not. */
static void untab_blank_lines(char *bytes, size_t size)
{
	char *first = bytes + (strncmp(bytes, UTF8_BOM, strlen(UTF8_BOM)) ? 0 : strlen(UTF8_BOM));

	for (char *line = first; *line; line += strspn(line, "\r\n")) {
		size_t indent = strspn(line, " \t");

		if (line + indent == bytes + size || strspn(line + indent, "#\r\n"))
			memset(line, ' ', indent);
		line += strcspn(line, "\r\n");
	}
}

static int refuse_at(const struct reader *reader, yaml_mark_t mark, const char *cause)
{
	return error_set(reader->err, -EINVAL, "%s:%zu:%zu: %s", reader->path, mark.line + 1,
			 mark.column + 1, cause);
}

static int refuse_event(const struct reader *reader, const char *cause)
{
	return refuse_at(reader, reader->event.start_mark, cause);
}

/* libyaml places a fault in the encoding by its offset alone. */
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
	/* A missing colon or quote comes to light only on a later line. */
	if (parser->error == YAML_SCANNER_ERROR && parser->context && !strstr(problem, "tab"))
		mark = parser->context_mark;
	error_format(&cause, "%s%s%s; " LINE_FORM ", and not be indented", problem,
		     parser->context ? " " : "", parser->context ? parser->context : "");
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

/* Copies the current event, which must be a single value, and moves past it. */
static int take_text(struct reader *reader, struct yaml_text *out)
{
	const yaml_event_t *event = &reader->event;

	if (event->type == YAML_ALIAS_EVENT)
		return refuse_event(reader, "aliases are not supported; write the value out");
	if (event->type != YAML_SCALAR_EVENT)
		return refuse_event(reader, "expected a single value, not a list or nested keys");
	if (event->data.scalar.anchor || event->data.scalar.tag)
		return refuse_event(reader, "anchors and tags are not supported");

	const char *text = (const char *)event->data.scalar.value;

	if (strlen(text) != event->data.scalar.length)
		return refuse_event(reader, "text cannot hold a NUL character");
	/* YAML would join an indented line to the path above it. */
	if (event->end_mark.line != event->start_mark.line)
		return refuse_event(reader, "this runs on into the next line; " LINE_FORM
					    ", and not be indented");
	*out = (struct yaml_text){
		.text = xstrdup(is_null(event) ? "" : text),
		.line = event->start_mark.line + 1,
		.column = event->start_mark.column + 1,
	};
	return advance(reader);
}

static int read_mapping(struct reader *reader, struct yaml_pairs *pairs)
{
	int rc = advance(reader);

	while (rc == 0 && reader->event.type != YAML_MAPPING_END_EVENT) {
		GROW(pairs->list, pairs->capacity, pairs->count + 1);

		struct yaml_pair *pair = &pairs->list[pairs->count++];

		rc = take_text(reader, &pair->key);
		if (rc == 0)
			rc = take_text(reader, &pair->value);
	}
	return rc;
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

static int read_stream(struct reader *reader, struct yaml_pairs *pairs)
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
			rc = read_mapping(reader, pairs);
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

static int parse(struct reader *reader, struct yaml_pairs *pairs)
{
	if (!yaml_parser_initialize(&reader->parser))
		return refuse_file(reader, -ENOMEM, strerror(ENOMEM));
	untab_blank_lines(reader->bytes, reader->size);
	yaml_parser_set_input_string(&reader->parser, (unsigned char *)reader->bytes, reader->size);

	int rc = read_stream(reader, pairs);

	yaml_event_delete(&reader->event);
	yaml_parser_delete(&reader->parser);
	return rc;
}

int yaml_file_read(const char *path, struct yaml_pairs *pairs, struct error *err)
{
	char *bytes = xcalloc(YAML_FILE_MAX_BYTES + 1, 1);
	struct reader reader = { .path = path, .bytes = bytes, .err = err };
	int rc = read_file(&reader);

	if (rc == 0)
		rc = parse(&reader, pairs);
	free(bytes);
	return rc;
}

void yaml_pairs_release(struct yaml_pairs *pairs)
{
	for (size_t i = 0; i < pairs->count; i++) {
		free(pairs->list[i].key.text);
		free(pairs->list[i].value.text);
	}
	free(pairs->list);
	*pairs = (struct yaml_pairs){ 0 };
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
