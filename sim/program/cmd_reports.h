/* The weftsim commands that report on the emulated fabric without changing it. */
#pragma once

#include "sim/program/request.h"

command_fn cmd_stats, cmd_audit, cmd_send, cmd_save;
/* For `weftsim exec`: the indices of a host's adapters, in the order of their device names. */
command_fn cmd_host;
