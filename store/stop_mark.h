/*
 * The mark of a clean stop. It is a file of its own because a file can be removed from a full disk,
 * where a row cannot. It names the state of the database that it speaks for.
 */
#pragma once

#include <stdint.h>

#include "util/error.h"

/* Returns 0 once it is on the disk, or a negative errno. */
int stop_mark_put(const char *directory, uint64_t generation, uint64_t digest, struct error *err);
/* Removes the mark. Returns its digest if it is that generation's and surely gone, or else 0. */
uint64_t stop_mark_take(const char *directory, uint64_t generation);
