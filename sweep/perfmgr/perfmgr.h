/*
 * The performance manager. Once in each interval it reads the counters of every port, from a few
 * agents at a time and at a limited rate. It works from the published view, sends on QP1, and
 * pauses during a repair.
 */
#pragma once

#include "fabric/attr_cache.h"
#include "fabric/counter_totals.h"
#include "fabric/problems.h"
#include "fabric/view.h"
#include "mad/codec.h"
#include "sweep/perfmgr/link_errors.h"
#include "sweep/status.h"

struct perfmgr;

/* Borrows all five. `attr_cache` is asked for our own P_Key table; without it, index 0 serves. */
struct perfmgr *perfmgr_create(struct sm_io *io, const struct codec *codec,
			       struct counter_totals *totals, const struct attr_cache *attr_cache,
			       struct problems *problems);
void perfmgr_destroy(struct perfmgr *perfmgr);
/* An interval of 0, which is the initial value, turns it off. */
void perfmgr_set_interval(struct perfmgr *perfmgr, uint32_t seconds);
/* The listener gets each verdict on a link with errors. */
void perfmgr_set_listener(struct perfmgr *perfmgr,
			  void (*hear)(void *listener, const struct link_verdict *verdict),
			  void *listener);
/* In each round, the listener gets the end port of every agent whose counters are not read. */
void perfmgr_set_silence_listener(struct perfmgr *perfmgr,
				  void (*hear)(void *listener, uint32_t end_port), void *listener);
/* Call it before each perfmgr_run(). Borrows the list, whose `serial` changes when it does. */
void perfmgr_follow_drains(struct perfmgr *perfmgr, const struct drains *drains, uint64_t serial);
/* As link_errors_resume(), for a new master. The link must be up. Does nothing if we are off. */
void perfmgr_resume_errors(struct perfmgr *perfmgr, const struct fabric *fabric,
			   struct former_errors former);
/*
 * Has both ends of the port's link read soon, out of turn, because a trap has told of errors.
 * Anybody can send a trap, so only the counters are believed.
 */
void perfmgr_inspect(struct perfmgr *perfmgr, uint32_t port);
/* Takes any packet of the performance management class, however malformed. */
void perfmgr_receive(struct perfmgr *perfmgr, const struct view *view,
		     const struct mad_packet *packet);
/* Call it after the sweep has run. Returns when to call it again. */
uint64_t perfmgr_run(struct perfmgr *perfmgr, const struct view *view,
		     const struct sweep_status *status);
/*
 * For an audit, in place of perfmgr_run(): reads every port once and clears no counter. Returns
 * whether it is done. Otherwise `*deadline` is when to call it again.
 */
bool perfmgr_read_once(struct perfmgr *perfmgr, const struct view *view, uint64_t *deadline);
