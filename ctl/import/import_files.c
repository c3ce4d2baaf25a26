#include "ctl/import/import_files.h"

#include <stdlib.h>
#include <string.h>

#include "config/opensm/partitions_conf.h"
#include "config/quote.h"
#include "routing/external/loader.h"
#include "util/alloc.h"

#define PARTITIONS "partition_config_file"
#define ENGINES "routing_engine"

/* Routing */

static const char *tables_name(const struct draft *draft)
{
	return opensm_conf_find(&draft->conf, "ucast_dump_file") ? "ucast_dump_file" : "lfts_file";
}

/*
 * Returns false if the file engine's tables cannot be used. OpenSM then goes on to the next engine
 * in its list, and so does the import.
 */
static bool import_tables(struct draft *draft)
{
	const char *name = tables_name(draft);
	char *path = draft_path(draft, name);
	struct external_engine *external = NULL;
	struct error err = { "it is not set" };
	bool is_usable = path && external_engine_load(FILE_ENGINE, path, &external, &err) == 0;

	if (is_usable)
		draft_put(draft, name, "routing_file", "%s", path);
	else
		draft_note(draft, name, "the file engine is left out: %s", err.text);
	external_engine_put(external);
	free(path);
	return is_usable;
}

static void consider_engine(struct draft *draft, const char *word, bool *has_tried_tables)
{
	const struct engine_alias *alias = engine_alias_find(word);

	if (!strcasecmp(word, ENGINE_NO_FALLBACK))
		draft_note(draft, ENGINES,
			   ENGINE_NO_FALLBACK " is not honoured: fattree stands in for an engine "
					      "whose routes do not verify");
	else if (!alias && strcasecmp(word, "null") != 0)
		draft_note(draft, ENGINES, "%s is no engine that weft knows, and is passed over",
			   quote_name(word).text);
	if (!alias)
		return;
	draft->shows_nvidia |= alias->is_adaptive;
	if (draft->engine)
		return;
	if (!strcmp(alias->ours, FILE_ENGINE)) {
		bool is_usable = !*has_tried_tables && import_tables(draft);

		*has_tried_tables = true;
		if (!is_usable)
			return;
	}
	draft->engine = alias;
}

static void import_routing(struct draft *draft)
{
	char *list = xstrdup(draft_text(draft, ENGINES) ?: ""), *rest = list;
	bool has_tried_tables = false;

	/* Mark these two as imported. As in OpenSM, they matter only to the file engine. */
	draft_text(draft, "lfts_file");
	draft_text(draft, "ucast_dump_file");
	for (const char *word; (word = engine_list_next(&rest));)
		consider_engine(draft, word, &has_tried_tables);
	free(list);
	if (!draft->engine)
		return;

	char *sentence = engine_alias_explain(draft->engine);

	draft_put(draft, ENGINES, "routing", "%s", draft->engine->ours);
	draft_note(
		draft, ENGINES, "%s%s", sentence,
		*draft->config->routing_file
			? ", if the tables reach every LID with no credit loop; else fattree does"
			: "");
	free(sentence);
}

/* Partitions */

static bool has_both(const struct partition *partition)
{
	for (size_t i = 0; i < partition->member_count; i++)
		if (partition->members[i].membership == MEMBER_BOTH)
			return true;
	return false;
}

/*
 * OpenSM obeys "sl=" and "both" in partitions.conf only if opensm.conf enables them, whereas weft
 * always does. Note where that differs.
 */
static void note_words_opensm_ignores(struct draft *draft, const char *path, bool allows_both)
{
	const struct partition *with_sl = NULL, *with_both = NULL;

	for (size_t i = draft->partitions->count; i--;) {
		const struct partition *partition = &draft->partitions->partitions[i];

		with_sl = partition->sl ? partition : with_sl;
		with_both = has_both(partition) ? partition : with_both;
	}
	if (with_sl && !draft->has_qos)
		draft_note_at(draft, path, 0,
			      "OpenSM ignores sl=, as in %s, since qos is off, but weft obeys it. "
			      "Remove it to keep SL 0",
			      with_sl->name);
	if (with_both && !allows_both)
		draft_note_at(
			draft, path, 0,
			"OpenSM takes both, as in %s, for full, since allow_both_pkeys is off, "
			"but weft gives both keys. Write full to keep the tables as they are",
			with_both->name);
}

static void try_partitions(struct draft *draft, const char *path, bool allows_both)
{
	struct error err;

	draft->partitions = partitions_conf_load(path, draft->config->ipoib_mtu,
						 draft->config->ipoib_rate, &err);
	if (draft->partitions)
		note_words_opensm_ignores(draft, path, allows_both);
	else
		draft_refuse(draft, PARTITIONS, "weftd would not start with %s", err.text);
}

/*
 * The import may run on another host than OpenSM's. So only the user can say that a partitions file
 * that is missing here is missing there too: dropping it would put every host in one partition.
 */
static void import_partitions(struct draft *draft)
{
	bool allows_both = draft_bool(draft, "allow_both_pkeys", false);
	char *path = draft_path(draft, PARTITIONS)
			     ?: draft_default_path(draft, PARTITIONS, "partitions.conf");

	if (!path)
		return;
	if (!path_is_missing(path) && !draft->has_no_partitions) {
		draft_put(draft, PARTITIONS, "partitions_file", "%s", path);
		try_partitions(draft, path, allows_both);
	} else if (!path_is_missing(path)) {
		draft_refuse(draft, PARTITIONS, "--no-partitions was given, but %s exists", path);
	} else if (!draft->has_no_partitions) {
		draft_refuse(
			draft, PARTITIONS,
			"%s cannot be found. Copy it there; or, if OpenSM runs without it too, "
			"give --no-partitions",
			path);
	}
	free(path);
}

static void import_names(struct draft *draft)
{
	const char *name = "node_name_map_name";
	char *path = draft_path(draft, name);
	struct error err;
	struct name_map *names = path ? name_map_load(path, &err) : NULL;

	if (names)
		draft_put(draft, name, "node_name_map", "%s", path);
	else if (path)
		draft_note(draft, name, "left out, so nodes go by their descriptions: %s",
			   err.text);
	name_map_destroy(names);
	free(path);
}

void import_files(struct draft *draft)
{
	import_routing(draft);
	import_partitions(draft);
	import_names(draft);
}
