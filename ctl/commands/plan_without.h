/* Removes nodes and cables from a captured or generated fabric, for `plan --without`. */
#pragma once

#include <jansson.h>

#include "fabric/fabric.h"
#include "util/error.h"

/*
 * Removes NODE, or the cable at NODE:PORT. A host's name stands for all of its adapters. A name
 * that several switches share is refused as ambiguous. Returns 0 or a negative errno.
 */
int plan_without_remove(struct fabric *fabric, const char *name, struct error *err);
/*
 * Keeps only the largest connected part of `fabric`. Appends to `list` each end port that was live
 * in `whole` and is now cut off, unless its node was removed on purpose.
 */
void plan_without_cut_off(struct fabric *fabric, const struct fabric *whole, json_t *list);
