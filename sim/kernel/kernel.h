/*
 * Linux's MAD layer on every emulated host, as a program sees it through the umad and issm devices:
 * agents, TIDs, timeouts, retries and RMPP. The behaviour follows Linux's drivers/infiniband/core:
 * user_mad.c, mad.c and mad_rmpp.c. A call fails with the errno of the matching system call,
 * negated.
 */
#pragma once

#include "sim/kernel/umad_file.h"

/* Attaches the kernel to `sim` as its software. Close every file before destroying the kernel. */
struct sim_kernel *sim_kernel_create(struct sim *sim);
void sim_kernel_destroy(struct sim_kernel *kernel);
/* Gives a kernel to each node that sim_add_node() has added. */
void sim_kernel_follow(struct sim_kernel *kernel);

/* Opens an end port's umad device, with P_Key indexes enabled. NULL if the device is removed. */
struct sim_file *sim_file_open(struct sim_kernel *kernel, uint32_t port, enum sim_qps qps,
			       struct sim_reader *reader);
/*
 * Opens an end port's issm device, which sets IsSM until the file is closed. Returns 0; -EAGAIN if
 * issm is already open (Linux, ib_umad_sm_open()); or -ENODEV.
 */
int sim_issm_open(struct sim_kernel *kernel, uint32_t port, struct sim_file **file);
void sim_file_close(struct sim_file *file);
bool sim_file_is_dead(const struct sim_file *file);

/*
 * Unloads or loads a node's driver. Unloading clears IsSM, and files that were open give -EIO from
 * then on (Linux, ib_umad_kill_port()).
 */
void sim_kernel_remove_device(struct sim_kernel *kernel, uint32_t node, bool removed);
bool sim_kernel_has_device(const struct sim_kernel *kernel, uint32_t node);

/* Borrows `listener`; NULL for none. */
void sim_kernel_listen(struct sim_kernel *kernel, struct sim_listener *listener);
