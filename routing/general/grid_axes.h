/*
 * Recognises a mesh, torus or HyperX, whole or damaged, by its cabling alone, and finds the axis
 * (the dimension) along which each link runs.
 */
#pragma once

#include "routing/general/stable_graph.h"

/* Sets each link's axis, if the graph is a grid. A wrong guess costs balance, never safety. */
void grid_axes_find(struct stable_graph *stable);
