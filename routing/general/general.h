/*
 * The `general` engine, for tori, meshes, dragonflies and any other connected fabric. It searches
 * for the cheapest paths, and admits each turn only if it closes no credit loop. It uses a second
 * VL where the links have one and the routes gain by it.
 */
#pragma once

#include "routing/engine.h"

extern const struct routing_engine general_engine;

/*
 * The same engine with a cheaper adopt(), which never solves the fabric and never guesses at a
 * second lane. It is for trees, and for fabrics that are too large to solve in seconds.
 */
extern const struct routing_engine general_quick_engine;
