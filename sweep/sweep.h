/*
 * The sweep, as the manager sees it. It reads what is stale, and in rounds beside that it plans and
 * writes the difference. A cold start, a repair and a reload all work this way. It sends every SMP,
 * and publishes the views. It runs on the loop's thread. Most calls only record a request, and
 * sweep_run() does what is due.
 */
#pragma once

#include "fabric/attr_cache.h"
#include "fabric/duplicates.h"
#include "fabric/fabric_event.h"
#include "sweep/admin_set.h"
#include "sweep/context.h"
#include "sweep/status.h"

struct accepted_rates;
struct sweep;

struct sweep *sweep_create(const struct sweep_context *context);
/* No offloaded job may be unfinished. */
void sweep_destroy(struct sweep *sweep);
/* Borrows `config` in place of the old one, which is still valid during the call. */
void sweep_configure(struct sweep *sweep, const struct config *config);

/* Takes a reference to `policy`. At once publishes a view without the P_Keys that it revokes. */
void sweep_set_policy(struct sweep *sweep, struct policy *policy);
/*
 * Gives the M_Key to write, or 0, and the earlier keys that ports may still have. All must be on
 * disk by now.
 */
void sweep_set_m_keys(struct sweep *sweep, uint64_t current, const uint64_t *earlier, size_t count);
/*
 * Returns the nodes that were once seen with a duplicate GUID. Such a node is kept out of the
 * subnet if a partition names that GUID. Valid until sweep_destroy().
 */
const struct duplicates *sweep_duplicates(const struct sweep *sweep);
/* Replaces that list with a copy of `duplicates`. */
void sweep_set_duplicates(struct sweep *sweep, const struct duplicates *duplicates);
/* What the port with that GUID shows of a manager, whether or not one answers there. */
enum sm_sign { SM_SIGN_UNREACHABLE, SM_SIGN_NONE, SM_SIGN_IS_SM };
enum sm_sign sweep_sm_sign(const struct sweep *sweep, uint64_t port_guid);
/* Good until sweep_destroy(). */
const struct attr_cache *sweep_attr_cache(const struct sweep *sweep);

void sweep_set_observer(struct sweep *sweep, struct observer observer);
/* As flaps_forget(), for a port of the view. */
void sweep_forget_flaps(struct sweep *sweep, uint32_t port);
/* As link_health_accept(). */
void sweep_accept_rates(struct sweep *sweep, struct accepted_rates *rates);
void sweep_port_opened(struct sweep *sweep);
void sweep_port_closed(struct sweep *sweep, const char *reason);
/* Takes any received packet, however malformed, and ignores all but the dialect's SMPs. */
void sweep_receive(struct sweep *sweep, const struct mad_packet *packet);
/* Returns when to call it again. Call it also when the groups have changed. */
uint64_t sweep_run(struct sweep *sweep);
/* For sweep_status.longest_stall_us. */
void sweep_note_turn(struct sweep *sweep, uint64_t took_us);
/* See sweep_status.yielding. A master hands over at once, if there is a standby. */
void sweep_set_yielding(struct sweep *sweep, bool yielding);
/* Asks for a full sweep. Returns what status.full_sweeps will be once it has ended. */
uint64_t sweep_request_full(struct sweep *sweep);
/* Asks for fresh routes. Returns what status.rebalances will be once they are written. */
uint64_t sweep_request_rebalance(struct sweep *sweep);
/*
 * Asks for a new sweep that plans for the fabric and the drains as they are now, even if that loses
 * packets. Returns what status.replans will be once the sweep has ended.
 */
uint64_t sweep_request_replan(struct sweep *sweep);
/* Whether such a sweep has yet to end. */
bool sweep_is_replanning(const struct sweep *sweep);
/*
 * Borrows `trial` until it has a verdict or is withdrawn. False if another trial is under way. If
 * the change is lossless and is then made at once, it is written in the order that the trial found.
 */
bool sweep_try_drain(struct sweep *sweep, struct drain_trial *trial);
/* Does nothing to a trial that is not under way. */
void sweep_withdraw_trial(struct sweep *sweep, const struct drain_trial *trial);
/* Good until sweep_destroy(). */
struct admin_set_runner *sweep_admin_sets(struct sweep *sweep);
/* Good until sweep_destroy(). Its requests fail unless we stand by. */
struct standby_reader *sweep_standby_reader(struct sweep *sweep);
/* Pings that end port's SMA within about a second. If it is silent, it becomes a mute node. */
void sweep_suspect_agent(struct sweep *sweep, uint32_t end_port);
/* Reads our own port's PortInfo now, to update status.master_lid. */
void sweep_poll_own_port(struct sweep *sweep);
/*
 * On a standby: the names of the policy's partitions that our port is not in, or "" if it is in
 * all. NULL until the port's P_Key table has been read.
 */
const char *sweep_missing_partitions(const struct sweep *sweep);
/* Sends ClientReregister to every host that supports it. */
void sweep_request_reregistration(struct sweep *sweep);
/* The tables as the last full sweep read them, for the caller to own; or NULL, and why. */
struct view *sweep_readback(const struct sweep *sweep, struct error *err);

/* Borrowed until the next call. */
const struct sweep_status *sweep_status(struct sweep *sweep);
struct view *sweep_view(const struct sweep *sweep);
