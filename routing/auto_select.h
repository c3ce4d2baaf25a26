/* What `auto` goes by in choosing an engine, and how it remembers the choice. */
#pragma once

#include <stddef.h>

#include "routing/quality/quality.h"

/* What is absent counts too, so that a return is not growth. */
struct fabric_size {
	uint32_t switches, hosts;
	uint32_t spare_cables; /* Between switches, beyond those that it takes to join them. */
};

struct choice {
	char engine[16];
	struct fabric_size size; /* Of the fabric that it was made for. */
	char reason[200];
};

struct fabric_size auto_select_size(const struct fabric *fabric);
bool auto_select_is_outgrown(const struct choice *choice, struct fabric_size now);

/* As the store keeps it. An engine's name alone is read as made for a fabric of size `now`. */
void auto_select_format(const struct choice *choice, char *text, size_t size);
bool auto_select_parse(struct choice *choice, const char *text, struct fabric_size now);

/* Why `general` need not be tried against this plan of `fattree`, if any; NULL if it should be. */
const char *auto_select_without_trial(const struct fabric *fabric, const struct plan *fattree);
bool auto_select_prefers_general(const struct quality *general, const struct quality *fattree);

/*
 * A plan's memory is its engine's. So a chosen plan is handed out as a twin, whose memory holds
 * the choice and the original. This takes the caller's reference over. The twin has no reason yet.
 */
struct plan *auto_select_attach(struct plan *plan, const struct choice *choice,
				const struct fabric *fabric);
/* NULL if the plan is NULL or no such twin. */
const struct choice *auto_select_of(const struct plan *plan);
/* The plan as its engine made it. Accepts any plan, and NULL. */
const struct plan *auto_select_original(const struct plan *plan);
