// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * An open file of this device is one adapter's cable. A write takes one frame of
 * sim/program/raw_frames.h, and a read gives whole frames.
 */
#pragma once

#include <linux/ioctl.h>

#define SIMHCA_NAME "simhca"

/* The kernel uses the adapter during both, so frames must keep flowing. A state must come first. */
#define SIMHCA_REGISTER _IO('w', 1)
#define SIMHCA_UNREGISTER _IO('w', 2)
