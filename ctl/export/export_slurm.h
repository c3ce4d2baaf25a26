/* Writes Slurm's topology.conf, for its topology/tree plug-in. */
#pragma once

#include <stdio.h>

#include "ctl/export/host_list.h"

void export_slurm(FILE *out, FILE *errors, const struct fabric *fabric,
		  const struct host_list *list);
