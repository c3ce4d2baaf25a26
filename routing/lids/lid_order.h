/* The order in which switches, and the hosts on them, are numbered. */
#pragma once

#include "fabric/fabric.h"

/*
 * Returns each switch's rank, by switch index: the leaves pod by pod, then the others. The rank
 * depends on cables and GUIDs, and not on the order of discovery. The caller frees the array.
 */
uint32_t *lid_order_switches(const struct fabric *fabric);
