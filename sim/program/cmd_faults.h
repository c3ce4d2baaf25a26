/* The weftsim commands that inject faults into the emulated fabric, or undo them. */
#pragma once

#include "sim/program/request.h"

command_fn cmd_unlink, cmd_relink, cmd_link, cmd_flap, cmd_degrade;
command_fn cmd_reboot, cmd_mute, cmd_unmute, cmd_duplicate, cmd_capacity;
command_fn cmd_describe, cmd_remove, cmd_restore;
command_fn cmd_loss, cmd_delay, cmd_only, cmd_refuse, cmd_slow, cmd_slow_port0, cmd_port0, cmd_lack,
	cmd_errors, cmd_trap;
command_fn cmd_adaptive, cmd_vports;
