/* Lets `fattree` take up tables that it does not remember making. */
#pragma once

#include "routing/engine.h"

/*
 * A plan of the job's held tables, without trees, whose history lets tables_fill() repair them.
 * The caller owns it. NULL if the switches are not connected.
 */
struct plan *fattree_state_from_tables(const struct routing_job *job);
