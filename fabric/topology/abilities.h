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

#define ABILITIES_MARK "weft:"

/* Parses the text after the "weft:" mark. Unknown names are skipped. Returns 0 or -EINVAL. */
int abilities_parse(const char *text, struct abilities *abilities, struct error *err);
/* Writes the whole comment line, or nothing if no capability is known. */
void abilities_write(const struct abilities *abilities, FILE *file);
/* Ignores a value that is out of range, so that every capture that we write can be read back. */
void abilities_set(struct abilities *abilities, enum ability ability, uint32_t value);

static inline uint32_t abilities_get(const struct abilities *abilities, enum ability ability,
				     uint32_t if_unknown)
{
	return abilities->known >> ability & 1 ? abilities->values[ability] : if_unknown;
}
