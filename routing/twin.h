/* A second plan with the same tables, for whoever must keep something beside an engine's memory. */
#pragma once

#include "fabric/fabric.h"
#include "fabric/plan.h"

/* Shares the rows, and has no reason or memory. The caller gets one reference. */
struct plan *twin_create(const struct plan *plan, const struct fabric *fabric);
