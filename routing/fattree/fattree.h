/* The engine for trees, which is also safe on any other connected fabric. */
#pragma once

#include "routing/engine.h"

extern const struct routing_engine fattree_engine;
