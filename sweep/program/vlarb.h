/*
 * A port's own QoS tables: VL arbitration, and SL2VL on adapters and routers. They are written with
 * QoS on, and on links that carry lanes, where a VL without a weight would never get a turn.
 */
#pragma once

#include "config/qos.h"
#include "fabric/plan.h"
#include "sweep/survey.h"

/* Queues the SMPs. */
void vlarb_write(struct survey *survey, const struct plan *plan);
/* How many ports still need them. Ends the problems of those that do not. */
uint32_t vlarb_unfinished(struct survey *survey);
/* Fills in a table that has been written. `part` is VLArb's, from 1, or 0 for SL2VL. */
void vlarb_cached_block(const struct survey *survey, uint32_t port, unsigned part,
			union smp_data *data);
