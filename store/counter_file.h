/* The ports' totals as a document: a line of hexadecimal numbers for each port. Any thread. */
#pragma once

#include "fabric/counter_totals.h"
#include "util/error.h"

#define COUNTER_FILE "counters"

/*
 * `*records` is the caller's to free. No file gives none. Returns 0, or a negative errno, and then
 * the records of the lines before the fault.
 */
int counter_file_read(const char *path, struct counter_record **records, size_t *count,
		      struct error *err);
/* As document_write(). */
int counter_file_write(const char *path, const struct counter_record *records, size_t count,
		       struct error *err);
