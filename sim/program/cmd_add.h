/* The weftsim commands that add nodes to the running fabric. */
#pragma once

#include "sim/program/request.h"

command_fn cmd_add, cmd_add_rack, cmd_replace;
