/* What the manager knows beyond the view, for the commands that explain. */
#pragma once

#include "fabric/aliases.h"
#include "fabric/attr_cache.h"
#include "fabric/counters.h"
#include "fabric/duplicates.h"
#include "fabric/guid2lid.h"
#include "fabric/view.h"
#include "sweep/status.h"
#include "util/problems.h"

/* A port's latest cable. Unlike last_peer, it outlasts a new cable at the other end. */
struct sighting {
	uint64_t lost_us; /* When a view first lacked it, if `is_lost`. */
	uint32_t peer;
	bool is_lost, was_cabled;
};

/* By port index. Starts zeroed; the owner frees `ports`. */
struct sightings {
	struct sighting *ports;
	size_t capacity;
};

/* All is borrowed until the next call into the manager. */
struct evidence {
	const struct view *view;
	const struct sweep_status *status;
	const struct problems *problems;
	uint64_t now_us;
	/* Each of these may be NULL. */
	const struct counters *counters;
	const struct sightings *sightings;
	const struct attr_cache *attr_cache;
	const struct sa *sa;
	const struct guid2lid *guid2lid;
	const struct aliases *aliases;
	const struct duplicates *duplicates;
};

/* Call it with every published fabric. */
void sightings_follow(struct sightings *sightings, const struct fabric *fabric, uint64_t now_us);
/* NULL unless the port had a cable and has none now. */
const struct sighting *evidence_lost_cable(const struct evidence *evidence, uint32_t port);
/* Whether the port last said that it is physically disabled. */
bool evidence_is_disabled(const struct evidence *evidence, uint32_t port);
