/*
 * Lets `weftd --check` test the configuration inside the running service's systemd sandbox. The
 * sandbox may hide a file that root can read outside it.
 */
#pragma once

#include "config/config.h"

/*
 * Enters the running service's mount namespace, and drops all capabilities. Returns false, with
 * nothing changed, if no service runs in a sandbox or if we may not enter it.
 */
bool sandbox_enter(const struct config *config);
/*
 * Checks that the state directory and the socket's directory are writable. Returns 0 or a negative
 * errno.
 */
int sandbox_check_writable(const struct config *config, struct error *err);
