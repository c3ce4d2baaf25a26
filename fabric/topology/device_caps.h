/*
 * A device's capabilities that ibnetdiscover does not print, such as its CapabilityMask, MTUCap and
 * table sizes. `weftctl audit` saves them so that weftsim can emulate the real device. A capture
 * has them in a comment above the node, which other programs skip:
 *
 * # weft: capabilities=0x2651e848 mtu=4096 speed=HDR ...
 */
#pragma once

#include <stdio.h>

#include "fabric/fabric.h"
#include "util/error.h"

#define DEVICE_CAPS_MARK "weft:"

/* Parses the text after the "weft:" mark. Unknown names are skipped. Returns 0 or -EINVAL. */
int device_caps_parse(const char *text, struct device_caps *caps, struct error *err);
/* Writes the whole comment line, or nothing if no capability is known. */
void device_caps_write(const struct device_caps *caps, FILE *file);
/* Ignores a value that is out of range, so that every capture that we write can be read back. */
void device_caps_set(struct device_caps *caps, enum device_cap cap, uint32_t value);

static inline uint32_t device_caps_get(const struct device_caps *caps, enum device_cap cap,
				       uint32_t if_unknown)
{
	return caps->known >> cap & 1 ? caps->values[cap] : if_unknown;
}
