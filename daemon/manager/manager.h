/*
 * The subnet manager without the process around it. It connects the sweep, the SA and the store,
 * and reaches the outside world only through an sm_io, so tests can run it in virtual time. All
 * calls come from one thread.
 *
 * Most calls only note what has happened. After such calls, and after a job's done(), the caller
 * must call manager_run(), which does the work that is due.
 */
#pragma once

#include "config/config.h"
#include "daemon/manager/evidence.h"
#include "daemon/partitions/partition_mgr.h"
#include "fabric/counters.h"
#include "fabric/fabric_event.h"
#include "fabric/groups.h"
#include "fabric/problems.h"
#include "fabric/view.h"
#include "mad/io.h"
#include "sa/sa.h"
#include "store/port_mark.h"
#include "sweep/status.h"
#include "util/error.h"

struct manager;

/*
 * Borrows `io` and `config`. Opens the store in config->state_dir, unless that is empty. Returns
 * NULL, with `err` filled in, if the store cannot be used or its partitions clash with the
 * configuration. The manager starts without a port.
 */
struct manager *manager_create(struct sm_io *io, const struct config *config, struct error *err);
/*
 * For shutdown, after all jobs have ended: starts writing whatever is not yet on the disk. The
 * caller must then let those jobs end too.
 */
void manager_flush(struct manager *manager);
/* All offloaded jobs must have finished. Accepts NULL. */
void manager_destroy(struct manager *manager);
/*
 * Stores the keys and the partitions of `config`, and then borrows `config` in place of the old
 * configuration, which `done` may free. After a failure, the old configuration stays. `done` may be
 * called before this function returns, and is never called if the manager is destroyed first. Only
 * one reload may run at a time.
 */
void manager_reload(struct manager *manager, const struct config *config, store_done *done,
		    void *owner);

/* Sets the observer that is told of changed links and switches, and of repairs. */
void manager_set_observer(struct manager *manager, struct observer observer);

/* Records in the state directory which port it belongs to. */
void manager_mark_port(struct manager *manager, const struct port_mark *mark);
/* Call when the port is open and its issm device is held, whether or not it has a link. */
void manager_port_opened(struct manager *manager);
/* Call when there is no port. Status shows the reason. */
void manager_port_closed(struct manager *manager, const char *reason);
void manager_receive(struct manager *manager, const struct mad_packet *packet);
/* Does the work that is due. Returns the sm_io time by which to call it again, or NO_DEADLINE. */
uint64_t manager_run(struct manager *manager);
/*
 * Reports how long a turn of the event loop took. Status shows the longest. No manager_run() is
 * needed afterwards.
 */
void manager_note_turn(struct manager *manager, uint64_t took_us);

/*
 * Requests a sweep that reads the whole fabric again. Returns the value that
 * sweep_status.full_sweeps will have when it is done.
 */
uint64_t manager_request_sweep(struct manager *manager);

/* See sweep_status.yielding. A master hands over at once, if there is a standby. */
void manager_set_yielding(struct manager *manager, bool yielding);
/*
 * Requests routes computed from scratch. Returns the value that sweep_status.rebalances will have
 * when they are written.
 */
uint64_t manager_request_rebalance(struct manager *manager);
/*
 * Returns the switches' tables as the last full sweep read them, before it corrected any, together
 * with their lanes and our spanning trees. The caller gets the reference. Returns NULL, with `err`
 * filled in, if there are none.
 */
struct view *manager_readback(struct manager *manager, struct error *err);

/*
 * Declares that the manager with that port GUID is gone for good, so that nothing waits for it any
 * more.
 */
void manager_forget(struct manager *manager, uint64_t guid);

/* Clears the counter totals of the ports in the bit set `ports`, or of all ports if it is NULL. */
void manager_clear_counters(struct manager *manager, const uint64_t *ports);

/*
 * The results are never NULL, and are valid until the next call into the manager. Use view_get() to
 * keep a view.
 */
const struct sweep_status *manager_status(struct manager *manager);
struct view *manager_view(struct manager *manager);
struct evidence manager_evidence(struct manager *manager);
const struct config *manager_config(const struct manager *manager);
const struct groups *manager_groups(const struct manager *manager);
const struct counters *manager_counters(const struct manager *manager);
struct problems *manager_problems(struct manager *manager);
/* Valid until manager_destroy(). */
struct record_drains *manager_record_drains(struct manager *manager);
struct record_jobs *manager_record_jobs(struct manager *manager);
struct record_keeper *manager_record_keeper(struct manager *manager);
struct cabling_watch *manager_cabling_watch(struct manager *manager);
/*
 * Returns true while the record is still on its way to our disk or to a standby's. A command's
 * answer waits for that.
 */
bool manager_standby_lags(const struct manager *manager);
/*
 * Returns the names of the managers that have not stored the current record, or NULL if all have.
 * The caller frees the text.
 */
char *manager_standbys_lacking(const struct manager *manager);
/* Returns the SA's request counts and queue size. */
struct sa_load manager_sa_load(const struct manager *manager);
/* Valid until manager_destroy(). */
struct partition_mgr *manager_partition_mgr(struct manager *manager);
/* For the commands that drain, disable or otherwise act on the fabric. */
struct sweep *manager_sweep(struct manager *manager);
