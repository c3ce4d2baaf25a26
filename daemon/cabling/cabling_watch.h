/*
 * Keeps the known cabling, and raises the lasting problems: what is lost, what keeps flapping, and
 * what differs from the expected cabling.
 *
 * The master inspects the view shortly after each change, but never during a repair. Each manager
 * stores the known cabling and the faults, and standbys copy both, so the problems outlast restarts
 * and takeovers. A link that merely goes down or comes up does not change the known cabling.
 */
#pragma once

#include "daemon/cabling/faults.h"
#include "daemon/record/record_sync.h"

struct cabling_watch;
struct perfmgr;

/* Borrows everything. `store` is NULL if there is no state directory. Blocks on the disk. */
struct cabling_watch *cabling_watch_create(struct record_sync *sync, struct store *store,
					   struct perfmgr *perfmgr, struct problems *problems);
void cabling_watch_destroy(struct cabling_watch *watch);
/* Call it at the start and after each reload. */
void cabling_watch_configure(struct cabling_watch *watch, const struct config *config);

void cabling_watch_publish(struct cabling_watch *watch, const struct view *view);
/* For FABRIC_EVENT_FLAP. */
void cabling_watch_note_flap(struct cabling_watch *watch, const struct fabric *fabric,
			     uint32_t port);
/* Forgets the flaps of the port's cable, so that they are counted from the beginning. */
void cabling_watch_forget_flaps(struct cabling_watch *watch, const struct fabric *fabric,
				uint32_t port);
/* As erroring_links_note_losses(). */
void cabling_watch_note_losses(struct cabling_watch *watch, const struct fabric *fabric,
			       uint32_t port, bool loses_packets);
/* Valid until the next call into the manager. */
const struct faults *cabling_watch_faults(const struct cabling_watch *watch);
/* Accepts any SA packet. Returns true if it was for this module. */
bool cabling_watch_receive(struct cabling_watch *watch, const struct mad_packet *packet);
/* Call after sweep_run(). Returns the time at which to call it again. */
uint64_t cabling_watch_run(struct cabling_watch *watch);
/* For shutdown: starts writing what is not yet on the disk. */
void cabling_watch_flush(struct cabling_watch *watch);

/* Both are valid until the next call into the manager. The second is NULL if none is expected. */
const struct fabric *cabling_watch_known(const struct cabling_watch *watch);
const struct fabric *cabling_watch_expected(const struct cabling_watch *watch);

/*
 * Brings the lasting problems up to date now. Returns false if we are not a master whose subnet has
 * come up. Only after it has returned true may the functions below be called. They edit the record,
 * and take effect at once.
 */
bool cabling_watch_inspect(struct cabling_watch *watch);

/*
 * Acknowledges the lasting problems, and those of slow links, for which `is_chosen` is true. It is
 * asked once about each. `note` says who acknowledges and why, in printable ASCII.
 */
void cabling_watch_acknowledge(struct cabling_watch *watch, const char *note,
			       bool (*is_chosen)(void *context, const struct problem *problem),
			       void *context);

struct accepted_cabling {
	uint32_t switches, cables;
	uint32_t cables_down; /* Those of `cables` that have no link now. */
};

/*
 * Makes the known cabling the expected one, without what is down and either acknowledged or not
 * expected so far. The known cabling forgets the acknowledged losses too.
 */
struct accepted_cabling cabling_watch_accept(struct cabling_watch *watch);
/* Returns false if no cabling had been accepted. */
bool cabling_watch_drop_accepted(struct cabling_watch *watch);
