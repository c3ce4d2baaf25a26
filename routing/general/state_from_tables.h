/*
 * Lets `general` take up tables that it does not remember making. They do not tell their tree or
 * their lanes, so several guesses are tried.
 */
#pragma once

#include "routing/engine.h"
#include "routing/general/state.h"

/* Gives the job's plan the rows that differ least from the held ones. The caller owns the result.
 */
struct general_state *general_adopt(const struct routing_job *job, struct general_tables *tables);
/* The same with the cheap guesses alone: it neither solves the fabric nor guesses at a second lane.
 */
struct general_state *general_adopt_quickly(const struct routing_job *job,
					    struct general_tables *tables);
