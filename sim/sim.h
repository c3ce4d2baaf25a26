/*
 * The emulated fabric: cables, switches, adapters and their agents, in virtual time. One thread
 * uses it. Equal seeds and equal calls give equal runs. Nodes and ports go by their indices in the
 * fabric that it was made from, which never change.
 */
#pragma once

#include "fabric/fabric.h"
#include "sim/clock.h"
#include "sim/options.h"
#include "sim/port_software.h"
#include "sim/stats.h"

struct sim_options sim_default_options(void);

/* Takes `fabric` over. Every cabled port starts in Init, and tables hold garbage, as they may. */
struct sim *sim_create(struct fabric *fabric, const struct sim_options *options);
/* Whatever is attached to it must be gone first. */
void sim_destroy(struct sim *sim);
struct sim_clock *sim_clock(struct sim *sim);
/* The truth as of now: cables (`peer`), port states, LIDs (`lid`), LMC, widths and GUIDs. */
const struct fabric *sim_fabric(const struct sim *sim);

/* The caller may zero it. */
struct sim_stats *sim_stats(struct sim *sim);
/* Borrows `observer`; NULL for none. */
void sim_observe(struct sim *sim, struct sim_observer *observer);
/* Borrows `software`; NULL detaches it. */
void sim_attach(struct sim *sim, struct sim_software *software);
/* Gives one end port software of its own. False if it has such already. */
bool sim_attach_port(struct sim *sim, uint32_t port, struct sim_software *software);
void sim_detach_port(struct sim *sim, uint32_t port);
/* Sets and clears CapabilityMask bits, as opening issm does. May cause trap 144. */
void sim_modify_capabilities(struct sim *sim, uint32_t port, uint32_t set, uint32_t clear);
void sim_set_description(struct sim *sim, uint32_t node, const char *description);
