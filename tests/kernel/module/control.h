// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The interface between the simhca module and the relay. Each open file of /dev/simhca is one HCA.
 * A write passes one frame (see sim/program/raw_frames.h), and a read returns whole frames.
 */
#pragma once

#include <linux/ioctl.h>

#define SIMHCA_NAME "simhca"

/*
 * The kernel may send MADs through the HCA during either ioctl, so other threads must keep reading
 * and writing frames. A RAW_STATE frame must have been written before SIMHCA_REGISTER.
 */
#define SIMHCA_REGISTER _IO('w', 1)
#define SIMHCA_UNREGISTER _IO('w', 2)
