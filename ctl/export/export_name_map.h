/* Writes a first draft of a node-name-map, from the names that the nodes have now. */
#pragma once

#include <stdio.h>

#include "fabric/fabric.h"

void export_name_map(FILE *out, FILE *errors, const struct fabric *fabric);
/* Warns if the format of the capture has no node GUIDs. */
void export_name_map_check(FILE *errors, const struct fabric *capture);
