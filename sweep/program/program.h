/*
 * Writes a plan to the fabric, by running the dialect's steps in order. A step begins when the
 * writes of the step before are acknowledged, except those of slow agents, and only if all that
 * makes it safe is in place. So no state in between has a credit loop, and no traffic meets a link
 * or a table that is not ready for it.
 */
#pragma once

#include "fabric/view.h"
#include "sweep/dialect.h"
#include "sweep/program/lft.h"
#include "sweep/program/mft.h"
#include "sweep/program/pkeys.h"
#include "sweep/program/ports.h"
#include "sweep/program/sl2vl.h"
#include "sweep/program/slow_agents.h"

/* How far a round has come with the routes. */
enum route_progress {
	ROUTES_BEGUN,
	ROUTES_HELD_UP, /* A write that the later ones depend on has failed, so LFT writes stop. */
	ROUTES_REPAIRED, /* The writes that repair broken routes have been sent. */
	ROUTES_WRITTEN, /* All LFTs are the target's, so new multicast branches are safe. */
};

struct program {
	struct survey *survey;
	const struct dialect *dialect;
	struct slow_agents slow_agents;
	struct lft_shadow shadow;
	struct sl2vl sl2vl;
	struct lft_writer lft;
	struct mft_inherited mft_inherited;
	struct mft_writer mft;
	struct pkeys pkeys;
	struct port_writer ports;
	bool *switch_ready;
	size_t switch_capacity;

	struct view *target;
	bool trees_outdated; /* The multicast trees were computed for an earlier target. */
	bool repairs; /* Routes of a subnet in service are broken, so all else waits for them. */
	bool pruned_early;
	enum route_progress routes;
	const struct program_step *step, *next, *end;
};

enum program_result {
	PROGRAM_WAITING,
	PROGRAM_REPAIRED, /* The repair has gone as far as it can. */
	PROGRAM_PUBLISH, /* Hosts are about to turn Active, so the SA must know them now. */
	PROGRAM_OUTDATED, /* The fabric is not as planned, so the round must plan again. */
	PROGRAM_DONE,
};

void program_init(struct program *program, struct survey *survey, const struct dialect *dialect,
		  struct groups *groups);
void program_release(struct program *program);
/* Takes a reference to `target`, a verified plan and its fabric, and borrows `transition`. */
void program_start(struct program *program, struct view *target,
		   const struct transition *transition, bool repairs);
/* Only brings multicast tables and alias GUIDs up to date. False if it cannot now. */
bool program_start_multicast(struct program *program);
/* Lowers `*deadline` to when to call it again. */
enum program_result program_advance(struct program *program, uint64_t *deadline);
/* Every state between two writes is safe, so the next round can begin from this one. */
void program_break_off(struct program *program);
const char *program_step_name(const struct program *program);
/* A switch whose table still sends hosts' packets nowhere, as far as we know; or NO_INDEX. */
uint32_t program_find_broken(const struct program *program);
/* The first switch in service from `first` on that lacks the routes of the plan; or NO_INDEX. */
uint32_t program_find_lagging(const struct program *program, uint32_t first);
/* How much is left that is worth another try. What keeps failing becomes a problem. */
uint32_t program_unfinished(struct program *program);
