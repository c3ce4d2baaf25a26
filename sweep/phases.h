/*
 * The phases that lead to being master: discovery, the election, and a second look at the switches
 * once we may clear their PortStateChange. From then on sweep/rounds.h does the work.
 */
#pragma once

#include "sweep/internal.h"

/* Moves on as far as it can without waiting. */
void phases_advance(struct sweep *sweep);
/* Cancels the round and its SMPs. Nothing more is written until the other SMs have been polled. */
void phases_interrupt(struct sweep *sweep);
/* The callback for election.obey. */
void phases_obey(struct election *election, enum sm_event event);
bool phases_are_idle(const struct sweep *sweep);
const char *phases_name(const struct sweep *sweep);
/* Logs the progress of a long sweep every few seconds. */
void phases_log_progress(struct sweep *sweep);
