/* Between the wire's codes and bytes, bit rates and counts. Unknown codes decode as 0. */
#pragma once

#include <stdint.h>

unsigned mtu_from_code(unsigned code);
/* The largest MTU that fits, and at least 256 bytes. */
unsigned mtu_to_code(unsigned bytes);

/* Rates are payload in Mb/s, as in the fabric model: code 7, "40 Gb/s", is 32,000. */
uint32_t rate_from_code(unsigned code);
/* The fastest rate that fits, and at least 2.5 Gb/s. */
unsigned rate_to_code(uint32_t rate_mbps);

unsigned width_from_code(unsigned width);
unsigned width_to_code(unsigned lanes);

/* VLCap and OperationalVLs. */
unsigned vls_from_code(unsigned code);
unsigned vls_to_code(unsigned data_vls);
