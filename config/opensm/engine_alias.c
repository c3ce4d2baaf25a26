#include "config/opensm/engine_alias.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

/*
 * An OpenSM engine that works on any topology tells us nothing about this fabric's topology, so it
 * maps to `auto`.
 */
static const struct engine_alias aliases[] = {
	{ "minhop", .ours = "auto" },
	{ "updn", .ours = "auto" },
	{ "dnup", .ours = "auto" },
	{ "sssp", .ours = "auto" },
	{ "chain", .ours = "auto" },
	{ "dfsssp", .ours = "auto", .needs_qos = true },
	{ "lash", .ours = "auto", .needs_qos = true },
	{ "nue", .ours = "auto", .needs_qos = true },
	{ "ar_updn", .ours = "auto", .is_adaptive = true },
	{ "ftree", .ours = "fattree" },
	{ "pqft", .ours = "fattree" },
	{ "ar_ftree", .ours = "fattree", .is_adaptive = true },
	{ "dor", .ours = "general" },
	{ "kdor-hc", .ours = "general" },
	{ "kdor-ghc", .ours = "general" },
	{ "torus-2QoS", .ours = "general", .needs_qos = true },
	{ "ar_dor", .ours = "general", .is_adaptive = true },
	{ "ar_torus", .ours = "general", .is_adaptive = true },
	{ "dfp", .ours = "general", .is_adaptive = true },
	{ "dfp2", .ours = "general", .is_adaptive = true },
	{ "file", .ours = "file" },
};

const struct engine_alias *engine_alias_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(aliases); i++)
		if (!strcasecmp(aliases[i].name, name))
			return &aliases[i];
	return NULL;
}

char *engine_list_next(char **rest)
{
	char *name;

	while ((name = strsep(rest, ", \t")) && !*name)
		continue;
	return name;
}

const struct engine_alias *engine_list_first(const char *list)
{
	const struct engine_alias *first = NULL;
	char *copy = xstrdup(list), *rest = copy;
	bool is_known = true;

	for (const char *name; (name = engine_list_next(&rest));) {
		first = first ?: engine_alias_find(name);
		is_known &= engine_alias_find(name) || !strcasecmp(name, ENGINE_NO_FALLBACK);
	}
	free(copy);
	return is_known ? first : NULL;
}

char *engine_alias_explain(const struct engine_alias *alias)
{
	return xasprintf("%s%s serves for OpenSM's %s%s", alias->ours,
			 strcmp(alias->ours, "auto") ? "" : ", which chooses fattree or general,",
			 alias->name, alias->is_adaptive ? ", without adaptive routing" : "");
}
