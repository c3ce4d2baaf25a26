/*
 * The `fattree` engine: up/down routing with load balancing. It is made for trees, and is also safe
 * on any other connected fabric, on one VL.
 */
#pragma once

#include "routing/engine.h"

extern const struct routing_engine fattree_engine;
