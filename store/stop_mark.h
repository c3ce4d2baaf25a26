/*
 * The file `clean-stop`, which tells the next start that the database is complete, so that hosts
 * need no ClientReregister. The marker is a file and not a database row, because a file can be
 * removed even when the disk is full. It names the database generation for which it is valid.
 */
#pragma once

#include <stdint.h>

#include "util/error.h"

/* Returns 0 once the marker is on the disk, or a negative errno. */
int stop_mark_put(const char *directory, uint64_t generation, uint64_t digest, struct error *err);
/*
 * Removes the marker. Returns its digest if the marker was for this generation and its removal is
 * on the disk. Otherwise returns 0.
 */
uint64_t stop_mark_take(const char *directory, uint64_t generation);
