/*
 * The performance manager. Once an interval it visits every agent, a few at a time and at a
 * measured pace. It works from the published view, on QP1, and sends nothing while a sweep runs.
 */
#pragma once

#include "fabric/counter_totals.h"
#include "fabric/attr_cache.h"
#include "fabric/view.h"
#include "mad/io.h"
#include "sweep/status.h"
#include "util/problems.h"

struct performance;

/* Borrows all four. `recall` is asked for our own P_Key table; without it, index 0 serves. */
struct performance *performance_create(struct sm_io *io, struct counter_book *book,
				       const struct recall *recall, struct problems *problems);
void performance_destroy(struct performance *performance);
/* 0, which it starts with, turns it off. */
void performance_set_interval(struct performance *performance, uint32_t seconds);
/* Any packet of the class, whatever it holds. */
void performance_receive(struct performance *performance, const struct view *view,
			 const struct mad_packet *packet);
/* Call it after the sweep has run. Returns when to call it again. */
uint64_t performance_run(struct performance *performance, const struct view *view,
			 const struct sweep_status *status);
/*
 * In place of that, for an audit: a single round that clears nothing. Returns whether it is over.
 * Otherwise `*deadline` is when to call it again.
 */
bool performance_read_once(struct performance *performance, const struct view *view,
			   uint64_t *deadline);
