/* Maps the names of OpenSM's routing engines, including NVIDIA's, to the closest weft engine. */
#pragma once

#include <stdbool.h>

struct engine_alias {
	const char *name, *ours;
	bool is_adaptive;
	bool needs_qos; /* The engine uses several VLs, for which OpenSM needs `qos` on. */
};

/* Ignores letter case. Returns NULL if OpenSM has no such engine. */
const struct engine_alias *engine_alias_find(const char *name);
/*
 * Returns the next name of a list separated by commas or blanks, or NULL at the end. The list is
 * split in place, as by strsep().
 */
char *engine_list_next(char **rest);
/*
 * Returns the first engine of such a list. Returns NULL if the list has no engine, or has a word
 * that OpenSM does not know.
 */
const struct engine_alias *engine_list_first(const char *list);
/*
 * Returns a sentence for the log that names the weft engine, and says if adaptive routing is lost.
 * The caller frees it.
 */
char *engine_alias_explain(const struct engine_alias *alias);

#define ENGINE_NO_FALLBACK "no_fallback"
