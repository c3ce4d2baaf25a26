/*
 * Writes a port's own QoS tables: VLArb, and SL2VL on adapters and routers. They are needed with
 * QoS on, and on links that carry lanes, where a VL without a weight would never send.
 */
#pragma once

#include "config/qos.h"
#include "fabric/plan.h"
#include "sweep/survey.h"

/* Queues the SMPs. */
void vlarb_write(struct survey *survey, const struct plan *plan);
/* The number of ports that still lack their tables. Clears the problems of the others. */
uint32_t vlarb_unfinished(struct survey *survey);
/* Fills in a table that has been written. `part` is VLArb's, from 1, or 0 for SL2VL. */
void vlarb_cached_block(const struct survey *survey, uint32_t port, unsigned part,
			union smp_data *data);
