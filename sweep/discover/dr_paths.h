/*
 * The directed routes of the sweep's SMPs. They form a breadth-first tree over the switches, rooted
 * at our own port. Any other node is one hop beyond its switch.
 */
#pragma once

#include "sweep/survey.h"

/* Makes the survey's window use these routes. */
void dr_paths_attach(struct survey *survey);
/* Whether a request can go through `port` and stay within the hop limit. */
bool dr_paths_can_pass(const struct survey *survey, uint32_t port);
/* Sets the route to a switch that was just found behind `port`. */
void dr_paths_extend(struct survey *survey, uint32_t port, uint32_t sw);
/* The exit port of the last hop to that end port; NO_INDEX for our own port. */
uint32_t dr_paths_last_hop(const struct survey *survey, uint32_t end_port);
/*
 * The route to this agent has failed. From now on, routes arrive by another link if there is one.
 */
void dr_paths_avoid(struct survey *survey, uint32_t end_port);
/* Marks every switch on the way to `port`, and our own port, so that a dead link is found. */
void dr_paths_suspect(struct survey *survey, uint32_t port);
/*
 * Marks all the switch's neighbours. A dead switch sends no trap, but they have seen its links go
 * down.
 */
void dr_paths_ask_neighbours(struct survey *survey, uint32_t sw);
/* Has every link on the way to `port` identified again, since one may have moved. */
void dr_paths_doubt(struct survey *survey, uint32_t port);
/* If survey.paths_stale is set, finds new routes, and drops the switches that none leads to. */
void dr_paths_mend(struct survey *survey);
