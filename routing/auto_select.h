/* What `auto` goes by in choosing an engine, and how it remembers the choice. */
#pragma once

#include <stddef.h>

#include "routing/quality/quality.h"

struct fabric_size auto_select_size(const struct fabric *fabric);
bool auto_select_is_outgrown(const struct engine_choice *choice, struct fabric_size now);

/* As the store keeps it. An engine's name alone is read as made for a fabric of size `now`. */
void auto_select_format(const struct engine_choice *choice, char *text, size_t size);
bool auto_select_parse(struct engine_choice *choice, const char *text, struct fabric_size now);

/* Why `general` need not be tried against this plan of `fattree`, if any; NULL if it should be. */
const char *auto_select_without_trial(const struct fabric *fabric, const struct plan *fattree);
bool auto_select_prefers_general(const struct quality *general, const struct quality *fattree);
