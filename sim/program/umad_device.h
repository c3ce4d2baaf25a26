/* The server's side of one open umad or issm device. */
#pragma once

#include "sim/program/sysfs.h"

struct open_device;

/* `fd` is the client's connection, which the caller keeps. Returns 0 or a negative errno. */
int device_open(struct emulation *emulation, const struct device_file *file, int fd,
		struct open_device **opened);
void device_close(struct open_device *device);

/* Failures are the negative errno that the system call would give. */

/* Returns a descriptor of the device's struct shared_state, for the caller to close. */
int device_share(const struct open_device *device);
/* Sends queued messages to the client. Returns false if the connection is too full for all. */
bool device_flush(struct open_device *device);

/* The ioctl may both read and write `argument`. */
int device_ioctl(struct open_device *device, uint64_t request, void *argument, size_t size);
ssize_t device_write(struct open_device *device, const void *umad, size_t size);
/* Reads the RMPP message that was announced. `*body` is the data copied, even after -ENOSPC. */
ssize_t device_read(struct open_device *device, size_t room, int *body);
