/* The engine for fabrics that are not trees: any connected one, on any number of VLs. */
#pragma once

#include "routing/engine.h"

extern const struct routing_engine general_engine;
