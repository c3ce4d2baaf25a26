/*
 * The performance manager. Once an interval it visits every agent, a few at a time and at a
 * measured pace. It works from the published view, on QP1, and sends nothing while a sweep runs.
 */
#pragma once

#include "fabric/attr_cache.h"
#include "fabric/counter_totals.h"
#include "fabric/view.h"
#include "mad/codec.h"
#include "sweep/status.h"
#include "util/problems.h"

struct perfmgr;

/* Borrows all five. `attr_cache` is asked for our own P_Key table; without it, index 0 serves. */
struct perfmgr *perfmgr_create(struct sm_io *io, const struct codec *codec,
			       struct counter_totals *totals, const struct attr_cache *attr_cache,
			       struct problems *problems);
void perfmgr_destroy(struct perfmgr *perfmgr);
/* 0, which it starts with, turns it off. */
void perfmgr_set_interval(struct perfmgr *perfmgr, uint32_t seconds);
/* Any packet of the class, whatever it holds. */
void perfmgr_receive(struct perfmgr *perfmgr, const struct view *view,
		     const struct mad_packet *packet);
/* Call it after the sweep has run. Returns when to call it again. */
uint64_t perfmgr_run(struct perfmgr *perfmgr, const struct view *view,
		     const struct sweep_status *status);
/*
 * In place of that, for an audit: a single round that clears nothing. Returns whether it is over.
 * Otherwise `*deadline` is when to call it again.
 */
bool perfmgr_read_once(struct perfmgr *perfmgr, const struct view *view, uint64_t *deadline);
