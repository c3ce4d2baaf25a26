/* Taking nodes and cables out of a fabric that is only described, for `plan --without`. */
#pragma once

#include <jansson.h>

#include "fabric/fabric.h"
#include "util/error.h"

/*
 * Removes NODE, or the cable at NODE:PORT. A host's name stands for all of its adapters, but not
 * for several switches of one name. Returns 0 or a negative errno.
 */
int plan_without_remove(struct fabric *fabric, const char *name, struct error *err);
/* Leaves one connected subnet, and lists the end ports of `whole` that lose their way to it. */
void plan_without_cut_off(struct fabric *fabric, const struct fabric *whole, json_t *list);
