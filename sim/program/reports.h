/* The commands that look at the emulated fabric. */
#pragma once

#include "sim/program/request.h"

command_fn report_stats, report_audit, report_send, report_topology;
/* The nodes behind a host's name, in the order of its devices, as indices. */
command_fn report_host;
