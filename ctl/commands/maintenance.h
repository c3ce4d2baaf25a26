/* The commands that move traffic, and that switch ports and LEDs. */
#pragma once

#include "ctl/command.h"

extern const struct command drain_command, undrain_command, port_command, led_command;

/* A line of status for each of the answer's drains. */
void show_drain_lines(FILE *out, const json_t *answer);

/* A line, if the command took working routes away for a while. */
void show_loss(FILE *out, const json_t *answer);
