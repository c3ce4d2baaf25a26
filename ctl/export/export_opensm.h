/* `export opensm DIR`: the daemon's files for OpenSM and ibdmchk, written as they arrive. */
#pragma once

#include "ctl/command.h"

/* As command.answer. No file in the directory is replaced until all have been written. */
json_t *export_opensm(const struct invocation *invocation, const char *directory);
