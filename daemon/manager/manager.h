/*
 * The subnet manager without its shell: it wires the sweep, the SA and the store together, and
 * meets the world only through an sm_io. Every call comes from one thread.
 *
 * Calls only take note. After each, after a batch of them and after a job's done(), the shell
 * calls manager_run(), which does what is due and says when to call it again.
 */
#pragma once

#include "config/config.h"
#include "daemon/manager/evidence.h"
#include "daemon/partitions/partition_mgr.h"
#include "fabric/counters.h"
#include "fabric/fabric_event.h"
#include "fabric/groups.h"
#include "fabric/view.h"
#include "mad/io.h"
#include "sa/sa.h"
#include "store/port_mark.h"
#include "sweep/status.h"
#include "util/error.h"
#include "util/problems.h"

struct manager;

/*
 * Borrows `io` and `config`. Opens the store in config->state_dir, unless that is empty; NULL,
 * with `err` filled in, if it cannot, or if the configuration is refused. The manager starts
 * without a port.
 */
struct manager *manager_create(struct sm_io *io, const struct config *config, struct error *err);
/*
 * For a stop, once all jobs have ended: begins to write whatever is not on the disk yet. The shell
 * lets those jobs end too.
 */
void manager_flush(struct manager *manager);
/* No offloaded job may be unfinished. */
void manager_destroy(struct manager *manager);
/*
 * Stores the M_Key and the partitions of `config`, and then borrows it in place of the old one,
 * which `done` may free. After a failure all stays as it was. `done` may be called before this
 * returns, and never is if the manager is destroyed first. One reload is made at a time.
 */
void manager_reload(struct manager *manager, const struct config *config, store_done *done,
		    void *owner);

/* Who is told of links, switches and repairs. */
void manager_set_observer(struct manager *manager, struct observer observer);

/* Stores which port the state is for. */
void manager_mark_port(struct manager *manager, const struct port_mark *mark);
/* The port is open and issm is held, whether or not it has a link. */
void manager_port_opened(struct manager *manager);
/* There is no port, for the reason given, which status shows. */
void manager_port_closed(struct manager *manager, const char *reason);
void manager_receive(struct manager *manager, const struct mad_packet *packet);
/* Returns the io time by which it must be called again, or NO_DEADLINE. */
uint64_t manager_run(struct manager *manager);
/* A turn of the shell's loop took so long. Status keeps the longest; no run need follow. */
void manager_note_turn(struct manager *manager, uint64_t took_us);

/* Rereads the whole fabric. Returns what sweep_status.full_sweeps will be once that is done. */
uint64_t manager_request_sweep(struct manager *manager);

/* See sweep_status.yielding. A master hands over at once, if there is a standby. */
void manager_set_yielding(struct manager *manager, bool yielding);
/* Has the routes chosen and solved anew. Returns what sweep_status.rebalances will be then. */
uint64_t manager_request_rebalance(struct manager *manager);
/*
 * The tables as the last requested sweep read them from the switches, before it mended any, with
 * their lanes and our spanning trees. The caller takes the reference over; NULL if there is none.
 */
struct view *manager_readback(struct manager *manager, struct error *err);

/* The manager with that port GUID is gone for good: nothing waits for it any longer. */
void manager_forget(struct manager *manager, uint64_t guid);

/* Zeroes the totals of a bit set of the view's ports, or of all if it is NULL. */
void manager_clear_counters(struct manager *manager, const uint64_t *ports);

/* Borrowed until the next call into the manager; view_get() keeps a view. None is ever NULL. */
const struct sweep_status *manager_status(struct manager *manager);
struct view *manager_view(struct manager *manager);
struct evidence manager_evidence(struct manager *manager);
const struct groups *manager_groups(const struct manager *manager);
const struct counters *manager_counters(const struct manager *manager);
struct problems *manager_problems(struct manager *manager);
/* Good until manager_destroy(). */
struct record_drains *manager_record_drains(struct manager *manager);
struct record_keeper *manager_record_keeper(struct manager *manager);
/* Whether the record is about to be on our disk or a standby's, so that an answer should wait. */
bool manager_standby_lags(const struct manager *manager);
/* The managers that have not stored the record, by name, for the caller to free; NULL for none. */
char *manager_standbys_lacking(const struct manager *manager);
struct sa_load manager_sa_load(const struct manager *manager);
/* Good until manager_destroy(). */
struct partition_mgr *manager_partition_mgr(struct manager *manager);
/* For the commands that steer. */
struct sweep *manager_sweep(struct manager *manager);
