/* Topology files: the output of ibnetdiscover, as people save it. */
#pragma once

#include "fabric/fabric.h"
#include "util/error.h"

/*
 * Ports come back as from shape_build(), but with the file's LID in found_lid. The caller owns the
 * result; NULL, with `err` naming the file, the line and the cause, if it cannot be read.
 */
struct fabric *topology_read(const char *path, struct error *err);
