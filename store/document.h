/*
 * Documents: small files that are replaced whole. They hold what cannot be learnt again from the
 * fabric, and lie outside the database, so that setting that aside does not lose them.
 */
#pragma once

#include <stddef.h>

#include "util/error.h"

enum { DOCUMENT_MAX_MIB = 256 };

/*
 * `*text` is the caller's to free, and NULL if there is no such file. Returns 0, or a negative
 * errno for a file that is there and cannot be read as text.
 */
int document_read(const char *path, char **text, struct error *err);
/* Returns 0 once it is on the disk. A crash leaves either the old text or the new. */
int document_write(const char *path, const char *text, struct error *err);
