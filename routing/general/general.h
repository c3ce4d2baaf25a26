/* The engine for fabrics that are not trees: any connected one, on any number of VLs. */
#pragma once

#include "routing/engine.h"

extern const struct routing_engine general_engine;

/*
 * The same engine with a cheaper adopt(), which never solves the fabric and never guesses at a
 * second lane. It is for trees, and for fabrics that are too large to solve in seconds.
 */
extern const struct routing_engine general_quick_engine;
