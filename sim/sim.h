/*
 * The emulated fabric: cables, switches, adapters and their agents, in virtual time. It is not
 * thread-safe. The same seed and the same calls always give the same run. Nodes and ports are named
 * by their indices in the fabric that the emulator was created from. Those indices never change,
 * but sim_add_node() moves the arrays.
 */
#pragma once

#include "fabric/fabric.h"
#include "sim/clock.h"
#include "sim/options.h"
#include "sim/port_software.h"
#include "sim/stats.h"

struct sim_options sim_default_options(void);

/*
 * Takes ownership of `fabric`. Every cabled port starts in Init. Forwarding tables start full of
 * garbage, so that an SM cannot rely on their initial contents.
 */
struct sim *sim_create(struct fabric *fabric, const struct sim_options *options);
/* Any kernel or other software that is attached must be destroyed first. */
void sim_destroy(struct sim *sim);
/*
 * Adds a node as it comes from the factory, without cables or power. It is the same kind of device
 * as the node `like`, unless that is NO_INDEX. `guid` must not be in use. Returns its index, or
 * NO_INDEX past the fabric's limits. Call sim_kernel_follow() and sim_hosts_follow(), and then
 * sim_reboot() to switch it on.
 */
uint32_t sim_add_node(struct sim *sim, uint64_t guid, enum node_type type, unsigned port_count,
		      const char *description, uint32_t like);
struct sim_clock *sim_clock(struct sim *sim);
/* The fabric as it really is now: cables (`peer`), port states, LIDs, LMC, widths and GUIDs. */
const struct fabric *sim_fabric(const struct sim *sim);

/* The caller may zero the statistics. */
struct sim_stats *sim_stats(struct sim *sim);
/* Borrows `observer`; NULL for none. */
void sim_observe(struct sim *sim, struct sim_observer *observer);
/* Attaches the software of all end ports, and borrows it. NULL detaches it. */
void sim_attach(struct sim *sim, struct sim_software *software);
/* Gives one end port its own software. Returns false if the port already has its own. */
bool sim_attach_port(struct sim *sim, uint32_t port, struct sim_software *software);
void sim_detach_port(struct sim *sim, uint32_t port);
/* Sets and clears CapabilityMask bits, as opening issm does. May cause trap 144. */
void sim_modify_capabilities(struct sim *sim, uint32_t port, uint32_t set, uint32_t clear);
void sim_set_description(struct sim *sim, uint32_t node, const char *description);
