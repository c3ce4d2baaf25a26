/* Generated fabrics. */
#pragma once

#include "fabric/fabric.h"
#include "util/error.h"

/*
 * Builds a fabric from a description such as "tree:18,36,18" or
 * "tree3:8,8,8,16,8 --scramble --fail 0.05 --seed 7". Every cabled port is in Init with its width,
 * speed, MTU and VLs set, no port has a LID, and own_port is the first host's. The caller owns the
 * result; NULL, with `err` filled in, for a bad description.
 */
struct fabric *shape_build(const char *description, struct error *err);
