/* Writes a first draft of a node-name-map, from the names that the nodes have now. */
#pragma once

#include <stdio.h>

#include "fabric/fabric.h"

void export_name_map(FILE *out, FILE *errors, const struct fabric *fabric);
