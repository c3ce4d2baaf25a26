/* One host's /sys/class/infiniband, /sys/class/infiniband_mad and /dev/infiniband, as of now. */
#pragma once

#include <stdio.h>

#include "sim/program/emulation.h"

enum { HOST_MAX_ADAPTERS = 32 };
enum host_flags { HOST_ETHERNET_FIRST = 1, HOST_SPLIT = 2, HOST_PLANES = 4 };

struct device_file {
	uint32_t port; /* NO_INDEX on the Ethernet device. */
	enum sim_qps qps;
	bool is_issm;
};

/*
 * `host` is its host_flags and then the indices of its nodes, with commas between. `path` is
 * absolute, with no empty or dotted part. Returns an entry_kind, -ENOENT or -EINVAL. An attribute's
 * text, or a directory's names with one on each line, goes to `out`; a device fills `file` in.
 */
int sysfs_lookup(const struct emulation *emulation, const char *host, const char *path, FILE *out,
		 struct device_file *file);
