/*
 * End ports whose software runs outside the emulator, such as a real kernel in a virtual machine.
 * Each connection drives one port at a time, with the frames of raw_frames.h. The emulator still
 * provides the port's SMA and PMA, as a real adapter's firmware does.
 */
#pragma once

#include "sim/program/emulation.h"

struct event_base;
struct raw_ports;

struct raw_ports *raw_ports_create(struct emulation *emulation, struct event_base *base);
void raw_ports_destroy(struct raw_ports *ports);
/* Takes ownership of `fd`, a connected stream socket. */
void raw_ports_add(struct raw_ports *ports, int fd);
/* Serves the frames that have arrived, and sends RAW_STATE for changes that raise no event. */
void raw_ports_run(struct raw_ports *ports);
