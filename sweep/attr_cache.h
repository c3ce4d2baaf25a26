/* The sweep's side of fabric/attr_cache.h: answers from the survey and from the tables' writers. */
#pragma once

#include "sweep/internal.h"

/* Fills in sweep->attr_cache. */
void attr_cache_attach(struct sweep *sweep);
