/*
 * The order in which a plan reaches the fabric. Each step's writes are acknowledged before the
 * next begins, so that no state in between has a loop, and no traffic meets a link or a table
 * that is not ready for it.
 */
#pragma once

#include "fabric/view.h"
#include "sweep/lanes.h"
#include "sweep/lft.h"
#include "sweep/mft.h"
#include "sweep/pkeys.h"
#include "sweep/ports.h"

enum program_step {
	STEP_OWN_PORT,
	STEP_SWITCH_PORTS,
	STEP_HOST_PORTS,
	STEP_LEAD_IN,
	STEP_PRUNE_EARLY, /* Only if old multicast branches are in the way. */
	STEP_WITHDRAW,
	STEP_GRAFT_EARLY, /* Only if the new ones are proven beside the routes as they are. */
	STEP_LANES,
	STEP_UNUSED_TABLES,
	STEP_ARBITRATION,
	STEP_ARM_TRUNKS,
	STEP_ACTIVATE_TRUNKS,
	STEP_CHECK_TRUNKS,
	STEP_WAVES,
	STEP_FROZEN_TABLES,
	STEP_PKEYS,
	STEP_PUBLISH,
	STEP_SWAP, /* Only if the old trees work, and may stand beside the new ones. */
	STEP_PRUNE,
	STEP_GRAFT,
	STEP_ALIASES,
	STEP_ARM_HOSTS,
	STEP_ACTIVATE_HOSTS,
	STEP_PORTS_IN_SERVICE,
	STEP_CONTAIN,
	STEP_END,
};

struct program {
	struct survey *survey;
	struct held held;
	struct lanes lanes;
	struct lft_writer lft;
	struct heritage heritage;
	struct mft_writer mft;
	struct pkeys pkeys;
	struct port_writer ports;
	struct view *target;
	bool trees_outdated; /* They follow an earlier target. */
	enum program_step next, end;
	bool may_start_over;
	bool pruned_early;
	bool routes_written; /* New multicast branches are safe only beside the target's routes. */
	bool *switch_ready;
	size_t switch_capacity;
};

enum program_news {
	PROGRAM_WAITING,
	PROGRAM_ROUTES_WRITTEN, /* The target may be published. */
	PROGRAM_OUTDATED, /* The fabric is not as planned: discover and plan again. */
	PROGRAM_DONE,
};

void program_init(struct program *program, struct survey *survey, struct groups *groups);
void program_release(struct program *program);
/*
 * Takes a reference to `target`, a verified plan and its fabric, and borrows `transition` until it
 * is over. Unless it `may_start_over`, the program runs to its end whatever changes meanwhile, so
 * that constant trouble cannot starve it.
 */
void program_start(struct program *program, struct view *target,
		   const struct transition *transition, bool may_start_over);
/* Only brings multicast tables and alias GUIDs up to date. False if it cannot now. */
bool program_start_multicast(struct program *program);
enum program_news program_advance(struct program *program);
const char *program_step_name(const struct program *program);
/* How much is left that is worth another try. With `report`, it becomes problems. */
uint32_t program_unfinished(struct program *program, bool report);
