/*
 * Loads a fabric for `diff` and `export`, from the daemon or from a file. The caller owns each
 * result.
 */
#pragma once

#include "ctl/command.h"
#include "fabric/fabric.h"

/* Each of these returns NULL on failure, and then sets `*error` to a new error (see errors.h). */

/* The daemon's fabric as the text of an ibnetdiscover file. */
char *capture_text(const struct invocation *invocation, json_t **error);
/*
 * The fabric in the file at `path`. If `path` is NULL, it is the daemon's fabric, in which each
 * node's description is the name that the daemon shows for it.
 */
struct fabric *capture_load(const struct invocation *invocation, const char *path, json_t **error);
/*
 * The daemon's fabric, with the cables and nodes that it has lost put back where they were. It
 * warns of the adapter ports among them.
 */
struct fabric *capture_load_with_lost(const struct invocation *invocation, json_t **error);
