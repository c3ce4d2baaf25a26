/*
 * The file `counters`, which holds the totals of the port counters: one line of hexadecimal numbers
 * for each port. Any thread may call these functions.
 */
#pragma once

#include "fabric/counter_totals.h"
#include "util/error.h"

#define COUNTER_FILE "counters"

/*
 * The caller frees `*records`. A missing file gives no records. Returns 0 or a negative errno. If a
 * line is damaged, `*records` still has the lines before it.
 */
int counter_file_read(const char *path, struct stored_counters **records, size_t *count,
		      struct error *err);
/* Replaces the file atomically, as document_write() does. */
int counter_file_write(const char *path, const struct stored_counters *records, size_t count,
		       struct error *err);
