/* A fabric to compare or to export: the daemon's, or one from a file. The caller owns each result.
 */
#pragma once

#include "ctl/command.h"
#include "fabric/fabric.h"

/* The daemon's fabric as the text of an ibnetdiscover file; or NULL, with `err` filled in. */
char *capture_text(const struct invocation *invocation, struct error *err);
/*
 * The fabric in the file at `path` or, if that is NULL, the daemon's, with the names that the
 * daemon shows in place of descriptions. NULL, with `err` filled in, on failure.
 */
struct fabric *capture_load(const struct invocation *invocation, const char *path,
			    struct error *err);
