/*
 * Linux's MAD layer on every emulated host, as seen through umad and issm devices: agents, TIDs,
 * timeouts and retries, and RMPP. Calls return what the system calls would, as a negative errno.
 */
#pragma once

#include "sim/kernel/umad_file.h"

/* Attaches itself to `sim` as its software. Files must be closed before it is destroyed. */
struct sim_kernel *sim_kernel_create(struct sim *sim);
void sim_kernel_destroy(struct sim_kernel *kernel);

/* Opens an end port's umad device, with P_Key indexes enabled. NULL if the device is removed. */
struct sim_file *sim_file_open(struct sim_kernel *kernel, uint32_t port, enum sim_qps qps,
			       struct sim_reader *reader);
/* Opens its issm device, which sets IsSM until closed. Returns 0, -EAGAIN or -ENODEV. */
int sim_issm_open(struct sim_kernel *kernel, uint32_t port, struct sim_file **file);
void sim_file_close(struct sim_file *file);
bool sim_file_is_dead(const struct sim_file *file);

/* Unloads or loads a node's driver. Its open files die for good, and IsSM is cleared. */
void sim_kernel_remove_device(struct sim_kernel *kernel, uint32_t node, bool removed);
bool sim_kernel_has_device(const struct sim_kernel *kernel, uint32_t node);

/* Borrows `listener`; NULL for none. */
void sim_kernel_listen(struct sim_kernel *kernel, struct sim_listener *listener);
