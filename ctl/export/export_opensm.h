/*
 * `weftctl export opensm DIR`: writes the files for OpenSM and ibdmchk as the daemon streams them.
 */
#pragma once

#include "ctl/command.h"

/*
 * Returns a new answer or error. No file in the directory is replaced until all have been written.
 */
json_t *export_opensm(const struct invocation *invocation, const char *directory);
