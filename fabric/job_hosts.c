#include "fabric/job_hosts.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "util/alloc.h"
#include "util/bitset.h"

struct builder {
	const struct fabric *fabric;
	uint64_t *guids;
	size_t count, capacity;
	uint64_t *taken; /* A bit set of the ports in `guids`. */
};

/* Returns false if the job has one of the place's ports already. */
static bool add_ports(struct builder *builder, struct place place)
{
	const struct fabric *fabric = builder->fabric;

	for (unsigned number = 1; number <= fabric->nodes[place.node].port_count; number++) {
		uint32_t port = fabric_port_at(fabric, place.node, number);

		if ((place.port != NO_INDEX && place.port != port) ||
		    !fabric_is_live_end_port(fabric, port) || !fabric_guid_of(fabric, port))
			continue;
		if (bitset_has(builder->taken, port))
			return false;
		bitset_add(builder->taken, port);
		GROW(builder->guids, builder->capacity, builder->count + 1);
		builder->guids[builder->count++] = fabric_guid_of(fabric, port);
	}
	return true;
}

static bool is_one_host(const struct fabric *fabric, uint32_t a, uint32_t b)
{
	struct label name = node_host_name(fabric, a);

	return *name.text && !strcasecmp(name.text, node_host_name(fabric, b).text);
}

static int add_host(struct builder *builder, const struct name_index *index, const char *name,
		    struct error *err)
{
	const struct fabric *fabric = builder->fabric;
	struct place *places;
	int count = name_index_find(index, name, &places, err), rc = count < 0 ? count : 0;
	size_t before = builder->count;

	for (int i = 0; !rc && i < count; i++) {
		if (fabric->nodes[places[i].node].type != NODE_ADAPTER)
			rc = error_set(err, -ENOENT, "%s is not a host",
				       node_label(fabric, places[i].node).text);
		else if (i && !is_one_host(fabric, places[0].node, places[i].node))
			rc = error_set(
				err, -ENOTUNIQ, "\"%s\" names several machines, such as %s and %s",
				name_as_typed(name).text, node_label(fabric, places[0].node).text,
				node_label(fabric, places[i].node).text);
		else if (!add_ports(builder, places[i]))
			rc = error_set(err, -EINVAL, "the host \"%s\" is named twice",
				       name_as_typed(name).text);
	}
	free(places);
	if (!rc && builder->count == before)
		return error_set(err, -ENOENT, "no adapter of \"%s\" has a link",
				 name_as_typed(name).text);
	if (!rc && builder->count > JOBS_MAX_PORTS)
		return error_set(err, -E2BIG, "a job has at most %d ports", JOBS_MAX_PORTS);
	return rc;
}

int job_from_hostlists(struct job **job, const char *id, const char *const *hostlists, size_t count,
		       const struct fabric *fabric, const struct name_index *index,
		       struct error *err)
{
	struct hostlist names = { 0 };
	int rc = job_check_id(id, err);

	for (size_t i = 0; !rc && i < count; i++)
		rc = hostlist_expand(&names, hostlists[i], err);
	if (!rc && !names.count)
		rc = error_set(err, -EINVAL, "job %s has no hosts", id);

	struct builder builder = { fabric, .taken = xcalloc(BITSET_WORDS(fabric->port_count),
							    sizeof(uint64_t)) };
	uint32_t *first = xcalloc(names.count + 1, sizeof(*first));

	for (size_t rank = 0; !rc && rank < names.count; rank++) {
		rc = add_host(&builder, index, names.names[rank], err);
		first[rank + 1] = builder.count;
	}
	*job = rc ? NULL : job_create(id, names.count, first, builder.guids);
	if (rc) {
		free(first);
		free(builder.guids);
	}
	free(builder.taken);
	hostlist_release(&names);
	return rc;
}

int job_from_line(struct job **job, char *line, const struct fabric *fabric,
		  const struct name_index *index, struct error *err)
{
	static const char blanks[] = " \t\r\n";
	const char **words = xcalloc(strlen(line) / 2 + 1, sizeof(*words));
	char *rest;
	const char *id = strtok_r(line, blanks, &rest);
	size_t count = 0;

	while (id && (words[count] = strtok_r(NULL, blanks, &rest)))
		count++;

	int rc = job_from_hostlists(job, id ?: "", words, count, fabric, index, err);

	free(words);
	return rc;
}

char *job_hostlist(const struct job *job, const struct fabric *fabric)
{
	struct hostlist names = { 0 };

	for (uint32_t rank = 0; rank < job->host_count; rank++) {
		uint64_t guid = job->guids[job->first[rank]];
		uint32_t port = fabric_port_by_guid(fabric, guid);
		struct label name = { "" };

		if (port != NO_INDEX)
			name = node_host_name(fabric, fabric->ports[port].node);
		if (!*name.text)
			snprintf(name.text, sizeof(name.text), "0x%016" PRIx64, guid);
		hostlist_add(&names, name.text);
	}

	char *text = hostlist_compress(&names);

	hostlist_release(&names);
	return text;
}
