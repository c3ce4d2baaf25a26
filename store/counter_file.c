#include "store/counter_file.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "store/document.h"
#include "util/alloc.h"

#define HEADING "weft counters 1\n"

static bool read_number(char **at, char ending, uint64_t *number)
{
	if (!isxdigit((unsigned char)**at))
		return false;
	*number = strtoull(*at, at, 16);
	return *(*at)++ == ending;
}

static bool read_record(char **at, struct stored_counters *record)
{
	uint64_t number, known, wide;

	if (!read_number(at, ' ', &record->node_guid) || !read_number(at, ' ', &number) ||
	    !read_number(at, ' ', &known) || !read_number(at, ' ', &wide))
		return false;
	record->number = number;
	record->last.known = known;
	record->last.wide = wide;
	for (int kind = 0; kind < COUNTER_KINDS; kind++)
		if (!read_number(at, '/', &record->totals[kind]) ||
		    !read_number(at, kind == COUNTER_KINDS - 1 ? '\n' : ' ',
				 &record->last.values[kind]))
			return false;
	return number <= UINT8_MAX;
}

int counter_file_read(const char *path, struct stored_counters **records, size_t *count,
		      struct error *err)
{
	size_t capacity = 0;
	char *text;
	int rc = document_read(path, &text, err);

	*records = NULL;
	*count = 0;
	if (!text)
		return rc;
	if (strncmp(text, HEADING, strlen(HEADING)) != 0)
		rc = error_set(err, -EBADMSG, "%s is damaged, or from a newer release", path);
	for (char *at = rc ? text : text + strlen(HEADING); rc == 0 && *at;) {
		GROW(*records, capacity, *count + 1);
		if (read_record(&at, &(*records)[*count]))
			++*count;
		else
			rc = error_set(err, -EBADMSG, "%s is damaged at line %zu", path,
				       *count + 2);
	}
	free(text);
	return rc;
}

int counter_file_write(const char *path, const struct stored_counters *records, size_t count,
		       struct error *err)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return error_set(err, -ENOMEM, "no memory to write %s", path);
	fputs(HEADING, out);
	for (const struct stored_counters *record = records; count--; record++) {
		fprintf(out, "%016" PRIx64 " %x %x %x", record->node_guid, record->number,
			record->last.known, record->last.wide);
		for (int kind = 0; kind < COUNTER_KINDS; kind++)
			fprintf(out, " %" PRIx64 "/%" PRIx64, record->totals[kind],
				record->last.values[kind]);
		fputc('\n', out);
	}

	bool is_whole = !ferror(out);
	int rc = fclose(out) == 0 && is_whole
			 ? document_write(path, text, err)
			 : error_set(err, -ENOMEM, "no memory to write %s", path);

	free(text);
	return rc;
}
