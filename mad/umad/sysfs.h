/*
 * Reads single sysfs files of a local port. Most reads there cost a command to the adapter's
 * firmware. libibumad can only read a whole port with all its P_Keys, which takes some 136
 * commands.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { SYSFS_TEXT_SIZE = 64, SYSFS_MAX_PORT = 63 };

/* Bit n is set if the device has port n. Only a switch has port 0. */
uint64_t sysfs_ports(const char *device);
/* The file's first line. Returns false, with empty text, if it cannot be read. */
bool sysfs_read(const char *device, int port, const char *file, char text[SYSFS_TEXT_SIZE]);
