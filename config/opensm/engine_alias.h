/* The names of OpenSM's routing engines, NVIDIA's included, and which of ours serves for each. */
#pragma once

#include <stdbool.h>

struct engine_alias {
	const char *name, *ours;
	bool is_adaptive;
	bool needs_qos; /* OpenSM must have `qos` on to give it lanes. */
};

/* Ignores letter case. NULL if OpenSM has no such engine. */
const struct engine_alias *engine_alias_find(const char *name);
/* Cuts the next name off a list as OpenSM spells one. NULL after the last. */
char *engine_list_next(char **rest);
/* The first engine of such a list. NULL if it has none, or has a word that OpenSM would not know.
 */
const struct engine_alias *engine_list_first(const char *list);
/* What serves, and what is lost, as a sentence. The caller frees it. */
char *engine_alias_explain(const struct engine_alias *alias);

#define ENGINE_NO_FALLBACK "no_fallback"
