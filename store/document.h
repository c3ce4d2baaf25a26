/*
 * A document is a text file in the state directory that is always replaced as a whole. Partitions
 * and keys, which cannot be learnt again from the fabric, are kept in documents, so that they
 * survive if a corrupt database is discarded.
 */
#pragma once

#include <stddef.h>

#include "util/error.h"

enum { DOCUMENT_MAX_MIB = 256 };

/*
 * Sets `*text` to the content, which the caller frees, or to NULL if the file does not exist.
 * Returns 0, or a negative errno if the file exists and cannot be read as text.
 */
int document_read(const char *path, char **text, struct error *err);
/*
 * Returns 0 once the text is on the disk, or a negative errno. A crash leaves either the old text
 * or the new.
 */
int document_write(const char *path, const char *text, struct error *err);
