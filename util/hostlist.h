/*
 * Slurm hostlists: gpu[08-10,12],login1 is gpu08, gpu09, gpu10, gpu12 and login1, in that order.
 * util/name_pattern.h matches names against patterns; this lists the names that a hostlist stands
 * for.
 */
#pragma once

#include <stddef.h>

#include "util/error.h"

enum { HOSTLIST_MAX_NAMES = 1 << 17, HOSTLIST_MAX_NAME_LENGTH = 320 };

/* Starts zeroed, and owns the names. */
struct hostlist {
	char **names;
	size_t count, capacity;
};

/* Appends a copy of one name, as it is. */
void hostlist_add(struct hostlist *list, const char *name);
/*
 * Appends the names that `text` stands for. Brackets that do not start with a digit are left as
 * they are. Returns 0; -EINVAL if `text` is malformed; or -E2BIG if a limit above would be passed.
 * The message does not quote the text.
 */
int hostlist_expand(struct hostlist *list, const char *text, struct error *err);
/*
 * Returns a hostlist of the names, in their order, in which neighbours that differ only in their
 * last number share a pair of brackets. The caller frees it.
 */
char *hostlist_compress(const struct hostlist *list);
void hostlist_release(struct hostlist *list);
