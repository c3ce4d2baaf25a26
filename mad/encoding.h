/*
 * Converts between InfiniBand's codes for MTUs, rates, widths and VL counts and the model's units.
 * An unknown code decodes as 0.
 */
#pragma once

#include <stdint.h>

unsigned mtu_from_code(unsigned code);
/* The code of the largest MTU that does not exceed `bytes`, or else the code of 256 bytes. */
unsigned mtu_to_code(unsigned bytes);

/* Rates are payload in Mb/s, as in the fabric model: code 7, "40 Gb/s", is 32,000. */
uint32_t rate_from_code(unsigned code);
/* The code of the fastest rate that does not exceed `rate_mbps`, or else that of 2.5 Gb/s. */
unsigned rate_to_code(uint32_t rate_mbps);

unsigned width_from_code(unsigned width);
unsigned width_to_code(unsigned lanes);

/* The codes of VLCap and OperationalVLs. */
unsigned vls_from_code(unsigned code);
unsigned vls_to_code(unsigned data_vls);
