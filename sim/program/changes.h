/* The commands that change the emulated fabric. */
#pragma once

#include "sim/program/request.h"

command_fn change_unlink, change_relink, change_link, change_flap, change_degrade;
command_fn change_reboot, change_mute, change_unmute, change_duplicate, change_capacity;
command_fn change_describe, change_remove, change_restore;
command_fn change_loss, change_delay, change_only, change_refuse, change_slow, change_slow_port0,
	change_port0, change_lack, change_errors, change_trap;
command_fn change_adaptive, change_vports;
