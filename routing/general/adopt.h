/*
 * Lets `general` take up tables that it does not remember making. They do not tell their tree or
 * their lanes, so several guesses are tried.
 */
#pragma once

#include "routing/engine.h"
#include "routing/general/state.h"

/* Gives the job's plan the rows that differ least from those held. The caller owns the result. */
struct general_state *general_adopt(const struct routing_job *job,
				    const struct general_tables *tables);
