/* The commands that look at the emulated fabric. */
#pragma once

#include "sim/program/request.h"

command_fn cmd_stats, cmd_audit, cmd_send, cmd_save;
/* The nodes behind a host's name, in the order of its devices, as indices. */
command_fn cmd_host;
