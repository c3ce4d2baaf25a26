#include "fabric/job_hosts.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "util/alloc.h"
#include "util/hostlist.h"

#define BLANKS " \t\r\n"

/* A port without a link counts, so that the host's other ports stay on their rails. */
static bool has_had_link(const struct fabric *fabric, uint32_t port)
{
	return fabric_guid_of(fabric, port) && fabric->ports[port].last_peer != NO_INDEX;
}

static bool is_only_known(const struct host_finder *finder, uint32_t port)
{
	return has_had_link(finder->known, port) && finder->known->ports[port].peer != NO_INDEX &&
	       !fabric_has_guid(finder->fabric, fabric_guid_of(finder->known, port));
}

struct host_finder host_finder_create(const struct fabric *fabric, const struct fabric *known)
{
	struct host_finder finder = { fabric, known, .index = name_index_create(fabric) };

	for (uint32_t port = 0; known && !finder.known_index && port < known->port_count; port++)
		if (is_only_known(&finder, port))
			finder.known_index = name_index_create(known);
	return finder;
}

void host_finder_release(struct host_finder *finder)
{
	name_index_destroy(finder->index);
	if (finder->known_index)
		name_index_destroy(finder->known_index);
}

/* One host */

struct builder {
	const struct host_finder *finder;
	struct found_port {
		const struct fabric *fabric;
		uint32_t port;
	} * ports;
	size_t count, capacity;
	uint32_t *first; /* By rank, and one more: where the host's ports start in `ports`. */
	struct guid_map taken; /* The GUIDs of `ports`. */
};

static struct label adapter_name(const struct found_port *found)
{
	return node_name(found->fabric, found->fabric->ports[found->port].node);
}

static int compare_numbers(const struct found_port *a, const struct found_port *b)
{
	return a->fabric->ports[a->port].number - b->fabric->ports[b->port].number;
}

static int compare_ports(const void *a, const void *b)
{
	return strverscmp(adapter_name(a).text, adapter_name(b).text) ?: compare_numbers(a, b);
}

static void add_ports(struct builder *builder, const struct fabric *fabric, struct place place)
{
	for (unsigned number = 1; number <= fabric->nodes[place.node].port_count; number++) {
		uint32_t port = fabric_port_at(fabric, place.node, number);

		if ((place.port != NO_INDEX && place.port != port) || !has_had_link(fabric, port) ||
		    (fabric == builder->finder->known && !is_only_known(builder->finder, port)))
			continue;
		GROW(builder->ports, builder->capacity, builder->count + 1);
		builder->ports[builder->count++] = (struct found_port){ fabric, port };
	}
}

static bool is_one_host(const struct fabric *fabric, uint32_t a, uint32_t b)
{
	struct label name = node_host_name(fabric, a);

	return *name.text && !strcasecmp(name.text, node_host_name(fabric, b).text);
}

/* A scheduler knows no LIDs, so a small number can only be a host's name. Returns what is left. */
static int drop_lid_matches(const char *name, struct place *places, int count)
{
	char *end;
	unsigned long long number = strtoull(name, &end, strncasecmp(name, "0x", 2) ? 10 : 16);
	int kept = 0;

	for (int i = 0; i < count; i++)
		if (*end || number > MAX_UNICAST_LID || places[i].port == NO_INDEX)
			places[kept++] = places[i];
	return kept;
}

/* Adds the ports that the name has in one of the two fabrics, or none if it returns an error. */
static int add_matches(struct builder *builder, const struct fabric *fabric,
		       const struct name_index *index, const char *name, struct error *err)
{
	struct place *places;
	int count = name_index_find(index, name, &places, err), rc = count < 0 ? count : 0;

	count = drop_lid_matches(name, places, count);
	if (!rc && !count)
		rc = error_set(err, -ENOENT, "\"%s\" is a LID, and not the name of a host",
			       name_as_typed(name).text);
	for (int i = 0; !rc && i < count; i++) {
		if (fabric->nodes[places[i].node].type != NODE_ADAPTER)
			rc = error_set(err, -ENOENT, "%s is not a host",
				       node_label(fabric, places[i].node).text);
		else if (i && !is_one_host(fabric, places[0].node, places[i].node))
			rc = error_set(
				err, -ENOTUNIQ, "\"%s\" names several machines, such as %s and %s",
				name_as_typed(name).text, node_label(fabric, places[0].node).text,
				node_label(fabric, places[i].node).text);
	}
	for (int i = 0; !rc && i < count; i++)
		add_ports(builder, fabric, places[i]);
	free(places);
	return rc;
}

static uint64_t guid_of(const struct found_port *found)
{
	return fabric_guid_of(found->fabric, found->port);
}

static int add_host(struct builder *builder, const char *name, struct error *err)
{
	const struct host_finder *finder = builder->finder;
	size_t first = builder->count;
	int rc = add_matches(builder, finder->fabric, finder->index, name, err);
	size_t first_known = builder->count;
	struct error ignored;

	if (finder->known_index && rc != -ENOTUNIQ)
		add_matches(builder, finder->known, finder->known_index, name, &ignored);
	if (builder->count == first)
		return rc
			       ?: error_set(err, -ENOENT, "no adapter of \"%s\" has a cable",
					    name_as_typed(name).text);
	if (builder->count > first_known)
		qsort(builder->ports + first, builder->count - first, sizeof(*builder->ports),
		      compare_ports);
	for (size_t i = first; i < builder->count; i++)
		if (guid_map_count(&builder->taken, guid_of(&builder->ports[i]), 1) > 1)
			return error_set(err, -EINVAL, "the host \"%s\" is named twice",
					 name_as_typed(name).text);
	return 0;
}

/* Rails */

/* Whether the two have the same name within their hosts, such as port 1 of mlx5_3. */
static bool are_named_alike(const struct found_port *a, const struct found_port *b)
{
	struct label a_name = adapter_name(a), b_name = adapter_name(b);

	return !compare_numbers(a, b) &&
	       !strcmp(strchrnul(a_name.text, ' '), strchrnul(b_name.text, ' '));
}

static uint32_t ports_of(const struct builder *builder, uint32_t rank)
{
	return builder->first[rank + 1] - builder->first[rank];
}

/*
 * Writes a host's GUIDs by rail, and returns their number. An adapter that has never been seen
 * shows only in the names: a host whose adapters are all named like some of the fullest host's gets
 * those rails, with gaps between.
 */
static uint32_t assign_rails(const struct builder *builder, uint32_t rank, uint32_t fullest,
			     uint64_t *guids)
{
	uint32_t count = ports_of(builder, rank), most = ports_of(builder, fullest);
	const struct found_port *own = builder->ports + builder->first[rank];
	const struct found_port *model = builder->ports + builder->first[fullest];
	uint32_t matched = 0, rail = 0;

	if (!count) {
		guids[0] = JOB_NO_PORT;
		return 1;
	}
	for (; count < most && matched < count && rail < most; rail++)
		guids[rail] = are_named_alike(&own[matched], &model[rail])
				      ? guid_of(&own[matched++])
				      : JOB_NO_PORT;
	if (matched == count)
		return rail;
	for (rail = 0; rail < count; rail++)
		guids[rail] = guid_of(&own[rail]);
	return count;
}

static int build_job(struct job **job, const char *id, const struct builder *builder,
		     const struct hostlist *names, struct error *err)
{
	uint32_t *first = xcalloc(names->count + 1, sizeof(*first)), fullest = 0;
	uint64_t *guids = NULL;
	size_t capacity = 0;

	for (uint32_t rank = 0; rank < names->count; rank++)
		if (ports_of(builder, rank) > ports_of(builder, fullest))
			fullest = rank;
	for (uint32_t rank = 0; rank < names->count; rank++) {
		GROW(guids, capacity, first[rank] + ports_of(builder, fullest) + 1);
		first[rank + 1] =
			first[rank] + assign_rails(builder, rank, fullest, guids + first[rank]);
		if (first[rank + 1] > JOBS_MAX_PORTS) {
			free(first);
			free(guids);
			return error_set(err, -E2BIG, "a job has at most %d ports", JOBS_MAX_PORTS);
		}
	}
	*job = job_create(id, names->count, first, guids);
	job_name_hosts(*job, hostlist_compress(names));
	return 0;
}

/* Lists of hosts */

/* Whether the first name with a blank is an adapter's description, such as "gpu1 mlx5_0". */
static bool has_descriptions(const struct host_finder *finder, const char *text)
{
	struct hostlist names = { 0 };
	struct place *places = NULL;
	struct error ignored;
	size_t i = 0;

	hostlist_expand(&names, text, &ignored);
	while (i < names.count && !strpbrk(names.names[i], BLANKS))
		i++;

	bool is_found = i < names.count &&
			name_index_find(finder->index, names.names[i], &places, &ignored) > 0;

	free(places);
	hostlist_release(&names);
	return is_found;
}

static int expand(struct hostlist *names, const struct host_finder *finder, const char *text,
		  struct error *err)
{
	const char *separators =
		strpbrk(text, BLANKS) && has_descriptions(finder, text) ? "" : BLANKS;
	char *copy = xstrdup(text), *rest = copy;
	size_t first = names->count;
	int rc = 0;

	while (!rc && rest)
		rc = hostlist_expand(names, strsep(&rest, separators), err);
	for (size_t i = first; i < names->count; i++) {
		char *escaped = xstrdup(name_as_typed(names->names[i]).text);

		free(names->names[i]);
		names->names[i] = escaped;
	}
	free(copy);
	return rc;
}

/* Returns as job_from_hostlists() does. */
static int add_hosts(struct builder *builder, const struct hostlist *names, struct error *err)
{
	struct hostlist bad = { 0 };
	struct error later;
	int rc = 0, first_rc = 0;

	for (size_t rank = 0; rc != -EINVAL && rank < names->count; rank++) {
		rc = add_host(builder, names->names[rank], bad.count ? &later : err);
		builder->first[rank + 1] = builder->count;
		first_rc = first_rc ?: rc;
		if (rc)
			hostlist_add(&bad, names->names[rank]);
	}
	if (bad.count > 1) {
		char *list = hostlist_compress(&bad);

		if (rc == -EINVAL)
			*err = later;
		else
			error_format(err, "%s; %zu hosts are not found: %s", err->text, bad.count,
				     list);
		free(list);
	}
	if (rc != -EINVAL)
		rc = names->count - bad.count < 2 ? first_rc : (int)bad.count;
	hostlist_release(&bad);
	return rc;
}

int job_from_hostlists(struct job **job, const char *id, const char *const *hostlists, size_t count,
		       const struct host_finder *finder, struct error *err)
{
	struct hostlist names = { 0 };
	int rc = job_check_id(id, err);

	for (size_t i = 0; !rc && i < count; i++)
		rc = expand(&names, finder, hostlists[i], err);
	if (!rc && !names.count)
		rc = error_set(err, -EINVAL, "job %s has no hosts", id);

	struct builder builder = { finder, .first = xcalloc(names.count + 1, sizeof(uint32_t)) };

	GROW(builder.ports, builder.capacity, names.count + 1);
	*job = NULL;
	rc = rc ?: add_hosts(&builder, &names, err);
	if (rc >= 0)
		rc = build_job(job, id, &builder, &names, err) ?: rc;
	free(builder.first);
	free(builder.ports);
	guid_map_clear(&builder.taken);
	hostlist_release(&names);
	return rc;
}

int job_from_line(struct job **job, char *line, const struct host_finder *finder, struct error *err)
{
	const char **words = xcalloc(strlen(line) / 2 + 1, sizeof(*words));
	char *rest;
	const char *id = strtok_r(line, BLANKS, &rest);
	size_t count = 0;

	while (id && (words[count] = strtok_r(NULL, BLANKS, &rest)))
		count++;

	int rc = job_from_hostlists(job, id ?: "", words, count, finder, err);

	free(words);
	return rc;
}
