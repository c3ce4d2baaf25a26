/* The order in which switches, and the hosts on them, are numbered. */
#pragma once

#include "fabric/fabric.h"

/*
 * Each switch's place, by switch index: leaves pod by pod, then the others. It depends on cables
 * and GUIDs, not on the order of discovery. The caller frees it.
 */
uint32_t *lid_order_switches(const struct fabric *fabric);
