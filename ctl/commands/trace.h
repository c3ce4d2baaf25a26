/*
 * `weftctl trace`: polls the daemon for the MADs that it sends and receives, and writes a pcap
 * file.
 */
#pragma once

#include "ctl/command.h"

extern const struct command trace_command;
