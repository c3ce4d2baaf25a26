/*
 * End ports whose software is outside the emulator, such as a real kernel in a virtual machine.
 * Each connection drives one port at a time, with the frames of raw_frames.h. The port's agents
 * stay the emulator's, as an adapter's are its firmware's.
 */
#pragma once

#include "sim/program/emulation.h"

struct event_base;
struct raw_ports;

struct raw_ports *raw_ports_create(struct emulation *emulation, struct event_base *base);
void raw_ports_destroy(struct raw_ports *ports);
/* Takes the descriptor of a stream over. */
void raw_ports_add(struct raw_ports *ports, int fd);
/* Serves the frames that have come, and tells drivers of the changes that raise no event. */
void raw_ports_run(struct raw_ports *ports);
