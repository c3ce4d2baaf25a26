/*
 * Generates an emulated host's /sys/class/infiniband, /sys/class/infiniband_mad and /dev/infiniband
 * from the current state of the fabric.
 */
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
 * `host` is a comma-separated list: the host_flags, and then the indices of the host's nodes.
 * `path` is absolute, with no empty, "." or ".." component. Returns an entry_kind, -ENOENT or
 * -EINVAL. An attribute's text is written to `out`, and so are a directory's names, one on each
 * line. For a device, `file` is filled in.
 */
int sysfs_lookup(const struct emulation *emulation, const char *host, const char *path, FILE *out,
		 struct device_file *file);
