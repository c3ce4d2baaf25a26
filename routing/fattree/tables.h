/* Fills in the linear forwarding tables of `fattree`, changing no more than it must. */
#pragma once

#include "routing/engine.h"

/* The plan's engine state must have its graph, in the final order and with the links' ages set. */
void fattree_tables_fill(const struct routing_job *job);
