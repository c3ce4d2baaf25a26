/*
 * What a device can do, beyond what ibnetdiscover prints. A capture has it in a comment above the
 * node, which other readers skip: `# weft: capabilities=0x2651e848 mtu=4096 speed=HDR ...`.
 */
#pragma once

#include <stdio.h>

#include "fabric/fabric.h"
#include "util/error.h"

#define ABILITIES_MARK "weft:"

/* Takes what follows the mark. Unknown names are skipped. Returns 0 or -EINVAL. */
int abilities_parse(const char *text, struct abilities *abilities, struct error *err);
/* A whole line, or nothing if none is known. */
void abilities_write(const struct abilities *abilities, FILE *file);
/* Leaves it unknown if a capture could not hold that value. */
void abilities_set(struct abilities *abilities, enum ability ability, uint32_t value);

static inline uint32_t abilities_get(const struct abilities *abilities, enum ability ability,
				     uint32_t if_unknown)
{
	return abilities->known >> ability & 1 ? abilities->values[ability] : if_unknown;
}
