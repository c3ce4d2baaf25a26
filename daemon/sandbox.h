/* The sandbox that systemd puts around weftd, in which a file that root can read may be hidden. */
#pragma once

#include "config/config.h"

/*
 * Takes on the running service's view of the files, and its lack of capabilities. False, with
 * nothing changed, if none runs in a sandbox or if the caller may not enter it.
 */
bool sandbox_enter(const struct config *config);
/* Whether the state directory and the socket can be written here. Returns 0 or a negative errno. */
int sandbox_check_writable(const struct config *config, struct error *err);
