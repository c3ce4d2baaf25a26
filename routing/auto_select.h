/*
 * The rules by which `routing: auto` chooses between `fattree` and `general`, and the text in which
 * its choice is stored across restarts. router.c runs the engines.
 */
#pragma once

#include <stddef.h>

#include "routing/quality/quality.h"

struct fabric_size auto_select_size(const struct fabric *fabric);
/* Whether the switches, the hosts or the spare cables have doubled since the choice was made. */
bool auto_select_is_outgrown(const struct engine_choice *choice, struct fabric_size now);

/*
 * These convert a choice to and from its stored text. A text that has only an engine's name is read
 * as a choice for a fabric of size `now`.
 */
void auto_select_format(const struct engine_choice *choice, char *text, size_t size);
bool auto_select_parse(struct engine_choice *choice, const char *text, struct fabric_size now);

/*
 * Returns the reason why `general` is not worth trying on this fabric, or NULL if it should be
 * tried. `fattree` is that engine's plan for the fabric, and may be NULL.
 */
const char *auto_select_without_trial(const struct fabric *fabric, const struct plan *fattree);
bool auto_select_prefers_general(const struct quality *general, const struct quality *fattree);
