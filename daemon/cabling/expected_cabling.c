#include "daemon/cabling/expected_cabling.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "fabric/cabling/losses.h"
#include "fabric/names.h"
#include "fabric/node_name_map.h"
#include "fabric/topology/topology.h"
#include "mad/io.h"
#include "store/cabling_file.h"
#include "util/alloc.h"
#include "util/disjoint_sets.h"
#include "util/log.h"
#include "util/rng.h"

/* The two cables of a swap seldom come up in the same view. */
#define GRACE_US SECONDS(1)

/* A message names this many cables; the problem's places have all. */
enum { MAX_NAMED = 4 };

/* What is expected */

struct fabric *expected_topology_read(const char *path, struct error *err)
{
	struct fabric *fabric = NULL;
	struct stat status;

	/* A pipe could be read only once, and would hold up the reload until somebody writes it. */
	if (!stat(path, &status) && !S_ISREG(status.st_mode))
		error_format(err, "%s is not a regular file", path);
	else
		fabric = topology_read(path, err);
	if (!fabric)
		error_format(err, "expected_topology: %s", err->text);
	return fabric;
}

void expected_cabling_release(struct expected_cabling *expected)
{
	fabric_destroy(expected->fabric);
	free(expected->hosts);
	cabling_diff_release(&expected->diff);
	guid_map_clear(&expected->unexpected);
	*expected = (struct expected_cabling){ .changes = expected->changes + 1 };
}

void expected_cabling_configure(struct expected_cabling *expected, const struct fabric *fabric)
{
	if (!fabric && !expected->is_from_file)
		return;
	expected_cabling_release(expected);
	expected->is_from_file = fabric;
	expected->fabric = fabric ? fabric_copy(fabric) : NULL;
}

static void follow_record(struct expected_cabling *expected, const struct record *record)
{
	const struct record_item *item =
		record_get(record, &(struct record_item){ .kind = ITEM_CABLING });
	struct stamp stamp = item ? item->stamp : (struct stamp){ 0 };
	struct error err;

	if (expected->is_from_file ||
	    (stamp.writer == expected->accepted.writer && stamp.count == expected->accepted.count))
		return;
	expected_cabling_release(expected);
	expected->accepted = stamp;
	expected->fabric = item ? cabling_decode(item->text ?: "", &err) : NULL;
	if (item && !expected->fabric)
		log_warning("cannot read the accepted cabling: %s; accept it again", err.text);
}

static void compare(struct expected_cabling *expected, const struct known_cabling *known)
{
	struct fabric *fabric = expected->fabric;

	if (!expected->hosts || fabric_names(fabric) != fabric_names(known->fabric)) {
		fabric_set_names(fabric, fabric_names(known->fabric));
		expected->hosts =
			xreallocarray(expected->hosts, fabric->node_count + 1, sizeof(uint64_t));
		host_keys(fabric, expected->hosts);
	}
	cabling_diff_release(&expected->diff);
	expected->diff = cabling_compare(fabric, known->fabric);
	expected->compared_changes = known->changes;
	expected->changes++;
	guid_map_clear(&expected->unexpected);
	for (size_t i = 0; i < expected->diff.count; i++)
		if (expected->diff.list[i].now != NO_INDEX)
			guid_map_set(&expected->unexpected,
				     fault_key_hash(fault_key_at(FAULT_UNEXPECTED, known->fabric,
								 expected->diff.list[i].now)),
				     i);
}

static bool is_pulled_trunk(const struct known_cabling *known, const struct fabric *live,
			    uint32_t port)
{
	return fabric_is_trunk(known->fabric, port) && !known_cabling_is_up(known, live, port) &&
	       known_cabling_live_port(known, live, port) != NO_INDEX &&
	       known_cabling_live_port(known, live, known->fabric->ports[port].peer) != NO_INDEX;
}

void expected_cabling_compare(struct expected_cabling *expected, const struct record *record,
			      struct known_cabling *known, const struct fabric *live)
{
	follow_record(expected, record);
	while (expected->fabric) {
		if (expected->compared_changes != known->changes)
			compare(expected, known);
		for (size_t i = 0; i < expected->diff.count; i++)
			if (is_pulled_trunk(known, live, expected->diff.list[i].now))
				known_cabling_forget(known, expected->diff.list[i].now);
		if (expected->compared_changes == known->changes)
			return;
	}
}

/* Differences that have one cause */

struct check {
	const struct expected_cabling *expected;
	struct faults *faults;
	struct cabling_state *known;
	/* The differences. A moved cable that is down is missing here, and an extra one left out.
	 */
	struct difference *list;
	uint32_t count;
	uint32_t *causes; /* Disjoint sets of indices into `list`. */
	struct guid_map links; /* From what differences can have in common to the first of them. */
};

static void collect(struct check *check)
{
	const struct cabling_diff *diff = &check->expected->diff;

	check->list = xcalloc(diff->count, sizeof(*check->list));
	for (size_t i = 0; i < diff->count; i++) {
		struct difference difference = diff->list[i];

		if (difference.now != NO_INDEX &&
		    check->known->states[difference.now] != CABLE_UP) {
			/* The loss of a switch is reported even if the switch is not expected. */
			if (!fabric_is_trunk(check->known->fabric, difference.now))
				cabling_state_excuse(check->known, difference.now);
			difference = (struct difference){ CABLE_MISSING, difference.was, NO_INDEX };
		}
		if (difference.was != NO_INDEX || difference.now != NO_INDEX)
			check->list[check->count++] = difference;
	}
}

enum link_kind { SAME_PORT, SAME_NEW_NODE, SAME_NEW_HOST, SAME_TWO_NODES };

static void link_by(struct check *check, uint32_t index, enum link_kind kind, uint64_t value)
{
	uint64_t key = rng_mix(value) + kind;
	uint32_t other = guid_map_get(&check->links, key);

	if (other == NO_INDEX)
		guid_map_set(&check->links, key, index);
	else
		sets_unite(check->causes, index, other);
}

/* `a` and `b` are the ends of a cable in the known cabling; either may be NO_INDEX. */
static void link_cable(struct check *check, uint32_t index, uint32_t a, uint32_t b)
{
	const struct port *ports = check->known->fabric->ports;

	if (a != NO_INDEX)
		link_by(check, index, SAME_PORT, a);
	if (b != NO_INDEX)
		link_by(check, index, SAME_PORT, b);
	if (a != NO_INDEX && b != NO_INDEX && check->list[index].kind != CABLE_MOVED)
		link_by(check, index, SAME_TWO_NODES,
			(uint64_t)MIN(ports[a].node, ports[b].node) << 32 |
				MAX(ports[a].node, ports[b].node));
}

static void link_new_node(struct check *check, uint32_t index, uint32_t port)
{
	uint32_t node = check->known->fabric->ports[port].node;

	if (check->expected->diff.is_paired[node])
		return;
	link_by(check, index, SAME_NEW_NODE, node);
	if (check->known->hosts[node])
		link_by(check, index, SAME_NEW_HOST, check->known->hosts[node]);
}

/*
 * Differences have one cause if they share a port, as the cables of a swap do; if they are between
 * the same two nodes; or if they lead to the same switch or host that is not expected.
 */
static void find_causes(struct check *check)
{
	const struct fabric *fabric = check->expected->fabric, *known = check->known->fabric;
	const uint32_t *counterparts = check->expected->diff.counterparts;

	check->causes = sets_create(check->count);
	for (uint32_t i = 0; i < check->count; i++) {
		uint32_t was = check->list[i].was, now = check->list[i].now;

		if (was != NO_INDEX)
			link_cable(check, i, counterparts[was],
				   counterparts[fabric->ports[was].peer]);
		if (now == NO_INDEX)
			continue;
		link_cable(check, i, now, known->ports[now].peer);
		link_new_node(check, i, now);
		link_new_node(check, i, known->ports[now].peer);
	}
	guid_map_clear(&check->links);
}

/* Problems */

struct cabling_end {
	const struct fabric *fabric;
	uint32_t port;
};

/* Returns an expected port as it is known now, since its node may have been replaced. */
static struct cabling_end current_end(const struct check *check, uint32_t was)
{
	uint32_t now = check->expected->diff.counterparts[was];

	return now == NO_INDEX ? (struct cabling_end){ check->expected->fabric, was }
			       : (struct cabling_end){ check->known->fabric, now };
}

static struct label expected_label(const struct check *check, uint32_t was)
{
	struct cabling_end end = current_end(check, was);

	return port_label(end.fabric, end.port);
}

static void add_expected_place(const struct check *check, struct problem_places *places,
			       uint32_t was)
{
	struct cabling_end ends[] = { current_end(check, was),
				      current_end(check,
						  check->expected->fabric->ports[was].peer) };
	struct problem_end named[ARRAY_SIZE(ends)];
	struct label names[ARRAY_SIZE(ends)];

	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		const struct port *port = &ends[i].fabric->ports[ends[i].port];

		names[i] = node_name(ends[i].fabric, port->node);
		named[i] = (struct problem_end){ ends[i].fabric->nodes[port->node].guid,
						 names[i].text, port->number };
	}
	problem_places_add(places, named[0], named[1]);
}

static void describe(const struct check *check, const struct difference *difference,
		     struct error *words)
{
	const struct fabric *known = check->known->fabric;
	uint32_t was = difference->was, now = difference->now;
	uint32_t was_peer = was == NO_INDEX ? NO_INDEX : check->expected->fabric->ports[was].peer;

	if (difference->kind == CABLE_MOVED)
		error_format(words, "%sthe cable from %s is in %s, and belongs in %s", words->text,
			     port_label(known, now).text,
			     port_label(known, known->ports[now].peer).text,
			     expected_label(check, was_peer).text);
	else if (difference->kind == CABLE_MISSING)
		error_format(words, "%sthe cable from %s to %s is missing", words->text,
			     expected_label(check, was).text, expected_label(check, was_peer).text);
	else
		error_format(words, "%sthe cable from %s to %s is not expected", words->text,
			     port_label(known, now).text,
			     port_label(known, known->ports[now].peer).text);
}

static void raise_problem(const struct check *check, const struct finding *finding,
			  const uint32_t *members, size_t count)
{
	struct problem_details details = { .since_us = finding->since_us };
	struct error words = { "" };

	for (size_t i = 0; i < count; i++) {
		const struct difference *difference = &check->list[members[i]];

		if (difference->now != NO_INDEX)
			problem_places_add_port(&details.places, check->known->fabric,
						difference->now);
		if (difference->was != NO_INDEX)
			add_expected_place(check, &details.places, difference->was);
		if (i >= MAX_NAMED)
			continue;
		error_format(&words, "%s%s", words.text, i ? "; " : "");
		describe(check, difference, &words);
	}
	if (count > MAX_NAMED)
		error_format(&words, "%s; and %zu more", words.text, count - MAX_NAMED);
	problems_raise_at(check->faults->problems, finding->kind, finding->subject, details, "%s",
			  words.text);
}

/* Returns false if these are only missing cables, which are left to daemon/cabling/loss_problems.
 */
static bool report(struct check *check, const uint32_t *members, size_t count)
{
	const struct fabric *known = check->known->fabric;
	struct finding finding = { EXTRA_CABLE, UINT64_MAX,
				   .content = rng_mix(check->expected->changes) + count };

	for (size_t i = 0; i < count; i++) {
		const struct difference *difference = &check->list[members[i]];

		if (difference->was != NO_INDEX)
			finding.kind = MISWIRED_CABLE;
		if (difference->now != NO_INDEX)
			finding.subject = MIN(finding.subject,
					      fault_key_hash(fault_key_at(FAULT_UNEXPECTED, known,
									  difference->now)));
	}
	for (size_t i = 0; i < count; i++) {
		uint32_t now = check->list[members[i]].now;
		struct fault *fault =
			now == NO_INDEX
				? NULL
				: faults_see(check->faults,
					     fault_key_at(FAULT_UNEXPECTED, known, now), GRACE_US);

		if (fault)
			finding_add(&finding, fault);
	}
	if (faults_must_raise(check->faults, &finding))
		raise_problem(check, &finding, members, count);
	return finding.subject != UINT64_MAX;
}

static int by_cause(const void *left, const void *right, void *causes)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	uint32_t a_cause = sets_find(causes, a), b_cause = sets_find(causes, b);

	return a_cause == b_cause ? (a > b) - (a < b) : a_cause < b_cause ? -1 : 1;
}

static void set_state(struct cabling_state *cabling, uint32_t port, enum cable_state state)
{
	cabling->states[port] = cabling->states[cabling->fabric->ports[port].peer] = state;
}

static void report_all(struct check *check, struct cabling_state *state)
{
	uint32_t *order = xcalloc(check->count, sizeof(*order));

	for (uint32_t i = 0; i < check->count; i++)
		order[i] = i;
	qsort_r(order, check->count, sizeof(*order), by_cause, check->causes);
	for (uint32_t first = 0, end = 0; first < check->count; first = end) {
		while (end < check->count && sets_find(check->causes, order[end]) ==
						     sets_find(check->causes, order[first]))
			end++;

		bool is_reported = report(check, &order[first], end - first);

		for (uint32_t i = first; i < end; i++) {
			const struct difference *difference = &check->list[order[i]];

			if (difference->kind == CABLE_MOVED)
				set_state(state, difference->was, CABLE_UP);
			else if (difference->kind == CABLE_MISSING)
				set_state(state, difference->was,
					  is_reported ? CABLE_EXCUSED : CABLE_DOWN);
		}
	}
	free(order);
}

/* What is known and down is lost, and so is not missing as well. */
static enum cable_state state_if_unchanged(const struct check *check, uint32_t port)
{
	const struct fabric *fabric = check->expected->fabric;
	uint32_t now = check->expected->diff.counterparts[port];

	if (fabric->ports[port].number
		    ? fabric->ports[port].peer == NO_INDEX
		    : !fabric_is_switch_port(fabric, port) ||
			      !cabling_has_cable(fabric, fabric->ports[port].node))
		return CABLE_UP;
	if (now == NO_INDEX)
		return CABLE_DOWN;
	return check->known->states[now] == CABLE_UP ? CABLE_UP : CABLE_EXCUSED;
}

struct cabling_state expected_cabling_raise(const struct expected_cabling *expected,
					    struct faults *faults, struct cabling_state *known,
					    const bool *is_excused)
{
	const struct fabric *fabric = expected->fabric;
	struct cabling_state state = { FAULT_MISSING, fabric, expected->hosts,
				       xcalloc(fabric->port_count, 1), expected->changes };
	struct check check = { expected, faults, .known = known };

	collect(&check);
	find_causes(&check);
	for (uint32_t port = 0; port < fabric->port_count; port++)
		state.states[port] = state_if_unchanged(&check, port);
	report_all(&check, &state);
	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (expected->diff.counterparts[port] != NO_INDEX &&
		    is_excused[expected->diff.counterparts[port]])
			cabling_state_excuse(&state, port);
	free(check.causes);
	free(check.list);
	return state;
}
