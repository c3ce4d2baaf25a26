/*
 * The state files are opened one by one, and not with store_open(), which would consume the mark
 * that says the daemon stopped cleanly.
 */
#include "ctl/import/import_cache.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/text_file.h"
#include "fabric/fabric.h"
#include "store/database.h"
#include "store/directory.h"
#include "store/document.h"
#include "store/key_file.h"
#include "store/port_mark.h"
#include "util/alloc.h"
#include "util/bitset.h"

enum { MAX_KEYS = KEY_HISTORY_EARLIER, MAX_LMC = 7, MAX_CLASHES_NAMED = 10 };

struct cached_lease {
	struct lid_lease lease;
	size_t line;
};

struct cache {
	struct draft *draft;
	char *lids_path, *keys_path;
	struct cached_lease *leases;
	size_t lease_count, lease_capacity;
	uint64_t keys[MAX_KEYS]; /* All different, and none is 0. */
	size_t key_count;
};

/* Reading */

static bool read_numbers(const char *line, uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!opensm_number_take(&line, &numbers[i]))
			return false;
	return !*line && numbers[0];
}

static int read_lease(void *context, char *line, size_t number, struct error *err)
{
	struct cache *cache = context;
	uint64_t fields[3];

	if (!read_numbers(line, fields, ARRAY_SIZE(fields)))
		return error_set(err, -EINVAL, "expected a port GUID, its first LID and its last");

	uint64_t first = fields[1], last = fields[2], size = last - first + 1;

	if (!first || first > last || last > MAX_UNICAST_LID)
		return error_set(err, -EINVAL, "expected LIDs from 1 to %#x, the lower first",
				 MAX_UNICAST_LID);
	if (size > 1 << MAX_LMC || !powerof2(size) || first % size)
		return error_set(err, -EINVAL, "no LMC gives a port LIDs %#" PRIx64 " to %#" PRIx64,
				 first, last);
	if (cache->lease_count == MAX_UNICAST_LID)
		return error_set(err, -EFBIG, "there are more than %d ports", MAX_UNICAST_LID);
	GROW(cache->leases, cache->lease_capacity, cache->lease_count + 1);
	cache->leases[cache->lease_count++] = (struct cached_lease){
		{ .port_guid = fields[0], .lid = first, .lmc = __builtin_ctzll(size) }, number
	};
	return 0;
}

static int read_key(void *context, char *line, size_t number, struct error *err)
{
	struct cache *cache = context;
	uint64_t fields[2];

	if (!read_numbers(line, fields, ARRAY_SIZE(fields)))
		return error_set(err, -EINVAL, "expected a port GUID and its M_Key");
	for (size_t i = 0; i < cache->key_count; i++)
		if (cache->keys[i] == fields[1])
			return 0;
	if (fields[1] && cache->key_count == MAX_KEYS)
		return error_set(err, -EFBIG,
				 "ports have more than %d different M_Keys, and weft can try no "
				 "more; have OpenSM give them all one key first",
				 MAX_KEYS);
	if (fields[1])
		cache->keys[cache->key_count++] = fields[1];
	return 0;
}

static int read_cache(struct cache *cache, struct error *err)
{
	int rc = text_file_read_lines(cache->lids_path, read_lease, cache, err);

	/* Old releases of OpenSM write no guid2mkey. */
	if (rc == 0 && !path_is_missing(cache->keys_path))
		rc = text_file_read_lines(cache->keys_path, read_key, cache, err);
	return rc;
}

/* LIDs */

static void claim(uint64_t *taken, const struct lid_lease *lease)
{
	for (uint32_t offset = 0; offset < 1U << lease->lmc; offset++)
		bitset_add(taken, lease->lid + offset);
}

/* Says why the port's LIDs cannot be added to guid2lid, or returns NULL if they can. */
static const char *clash(const struct guid2lid *guid2lid, const uint64_t *taken,
			 const struct lid_lease *lease)
{
	size_t end = lease->lid + (1U << lease->lmc);

	if (guid2lid_find(guid2lid, lease->port_guid))
		return "the port has other LIDs already";
	return bitset_next(taken, end, lease->lid) < end ? "another port has its LID already"
							 : NULL;
}

/* Returns how many leases were left out. */
static size_t merge_leases(struct cache *cache, struct guid2lid *guid2lid)
{
	uint64_t taken[BITSET_WORDS(MAX_UNICAST_LID + 1)] = { 0 };
	size_t clashes = 0;

	for (size_t i = 0; i < guid2lid->count; i++)
		claim(taken, &guid2lid->leases[i]);
	for (size_t i = 0; i < cache->lease_count; i++) {
		const struct lid_lease *lease = &cache->leases[i].lease;
		const struct lid_lease *held = guid2lid_find(guid2lid, lease->port_guid);
		const char *cause = clash(guid2lid, taken, lease);

		if (held && held->lid == lease->lid && held->lmc == lease->lmc)
			continue;
		if (!cause) {
			claim(taken, lease);
			guid2lid_set(guid2lid, lease);
		} else if (clashes++ < MAX_CLASHES_NAMED) {
			draft_note_at(cache->draft, cache->lids_path, cache->leases[i].line,
				      "0x%016" PRIx64 " is left out: %s", lease->port_guid, cause);
		}
	}
	return clashes;
}

static int store_leases(struct cache *cache, const char *directory, struct error *err)
{
	struct database *database = database_open(directory, err);
	struct guid2lid guid2lid = { 0 };

	if (!database)
		return -EIO;
	database_get_lids(database, &guid2lid);

	size_t before = guid2lid.count, clashes = merge_leases(cache, &guid2lid);
	int rc = database_put_lids(database, guid2lid.leases, guid2lid.count, err);

	draft_note_at(cache->draft, cache->lids_path, 0,
		      "ports added to %s: %zu; there already: %zu; left out: %zu", directory,
		      guid2lid.count - before,
		      cache->lease_count - (guid2lid.count - before) - clashes, clashes);
	guid2lid_release(&guid2lid);
	database_close(database);
	return rc;
}

/*
 * OpenSM's command-line flags override opensm.conf, and we cannot see them. But a -l (LMC) shows in
 * the LID ranges of guid2lid.
 */
static void note_other_lmc(const struct cache *cache)
{
	unsigned lmc = 0;

	for (size_t i = 0; i < cache->lease_count; i++)
		lmc = MAX(lmc, cache->leases[i].lease.lmc);
	if (lmc > cache->draft->config->lmc)
		draft_note_at(
			cache->draft, cache->lids_path, 0,
			"ports have LMC %u here, but lmc is %u. If OpenSM is started with -l, "
			"put that in the result",
			lmc, cache->draft->config->lmc);
}

/*
 * Stores the LIDs and the M_Keys. The M_Keys are stored as earlier keys, which the daemon tries on
 * ports that refuse the configured key.
 */

static int store_all(const char *directory, void *context, struct error *err)
{
	struct cache *cache = context;
	char *path = xasprintf("%s/" KEY_FILE, directory), *text;
	struct key_history history = { 0 };
	int rc = key_file_read(&history, directory, err);
	size_t before = history.earlier_count;

	for (size_t i = 0; rc == 0 && i < cache->key_count; i++)
		if (!key_file_add_earlier(&history, cache->keys[i]))
			rc = error_set(err, -EFBIG,
				       "%s and %s have more than %d M_Keys between them",
				       cache->keys_path, path, MAX_KEYS);
	text = key_file_encode(&history);
	rc = rc ?: store_leases(cache, directory, err);
	if (rc == 0 && history.earlier_count > before)
		rc = document_write(path, text, err);
	if (cache->key_count)
		draft_note_at(cache->draft, cache->keys_path, 0, "M_Keys added to %s: %zu",
			      directory, history.earlier_count - before);
	free(text);
	free(path);
	return rc;
}

void import_cache(struct draft *draft, const char *cache_dir, const char *state_dir)
{
	struct cache cache = { .draft = draft,
			       .lids_path = xasprintf("%s/guid2lid", cache_dir),
			       .keys_path = xasprintf("%s/guid2mkey", cache_dir) };
	struct error err;
	int rc = read_cache(&cache, &err) ?: port_mark_check_place(state_dir, &err)
			 ?: state_directory_edit(state_dir, store_all, &cache, &err);

	if (rc < 0)
		draft_fail(draft, rc, "%s", err.text);
	note_other_lmc(&cache);
	if (cache.key_count && !draft->config->m_key)
		draft_note_at(
			draft, cache.keys_path, 0,
			"ports have had an M_Key, but m_key is not set, so weft will clear it");
	free(cache.leases);
	free(cache.lids_path);
	free(cache.keys_path);
}
