#include "routing/jobs/column.h"

#include <stdlib.h>

#include "util/alloc.h"

enum { UNKNOWN_HOPS = UINT16_MAX };

void job_links_init(struct job_links *links, const struct fabric *fabric,
		    const struct plan *general, const struct routing_engine *engine)
{
	*links = (struct job_links){ fabric,
				     general,
				     engine,
				     plan_of_engine(general),
				     xcalloc(fabric->switch_count, sizeof(uint32_t)),
				     xcalloc(fabric->switch_count, sizeof(uint8_t)),
				     xcalloc(fabric->switch_count, sizeof(uint8_t *)),
				     .far = xcalloc(fabric->port_count, sizeof(uint32_t)) };
	memset(links->far, 0xff, fabric->port_count * sizeof(*links->far));
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
		const struct node *node = fabric_switch_node(fabric, sw);

		links->first_port[sw] = node->first_port;
		links->port_counts[sw] = node->port_count;
		links->general_rows[sw] = general->lft[sw] ? general->lft[sw]->port : NULL;
		for (unsigned number = 1; node->present && number <= node->port_count; number++) {
			const struct port *port = &fabric->ports[node->first_port + number];
			uint32_t far = fabric_switch_of(fabric, port->peer);

			if (far != NO_INDEX && far != sw && !port->sidelined && general->lft[far])
				links->far[node->first_port + number] = far;
		}
	}
}

void job_links_release(struct job_links *links)
{
	free(links->first_port);
	free(links->port_counts);
	free(links->general_rows);
	free(links->far);
}

void job_column_init(struct job_column *column, const struct job_links *links)
{
	uint32_t count = links->fabric->switch_count;

	*column = (struct job_column){
		.links = links,
		.is_fixed = xcalloc(count, sizeof(bool)),
		.hops = xcalloc(count, sizeof(uint16_t)),
		.listed_hops = xcalloc(count, sizeof(uint16_t)),
		.choices = xcalloc(links->fabric->port_count, sizeof(uint32_t)),
		.choice_counts = xcalloc(count, sizeof(uint8_t)),
		.path = xcalloc(count, sizeof(uint32_t)),
	};
	for (enum column_version version = 0; version < COLUMN_VERSIONS; version++)
		column->exits[version] = xcalloc(count, sizeof(uint32_t));
}

void job_column_release(struct job_column *column)
{
	for (enum column_version version = 0; version < COLUMN_VERSIONS; version++)
		free(column->exits[version]);
	free(column->is_fixed);
	free(column->hops);
	free(column->listed_hops);
	free(column->choices);
	free(column->choice_counts);
	free(column->path);
}

/* The general solution is verified, so no walk is endless. */
static bool count_hops(struct job_column *column)
{
	const struct job_links *links = column->links;
	const uint32_t *exits = column->exits[COLUMN_GENERAL];
	uint16_t *hops = column->hops;

	memset(hops, 0xff, links->fabric->switch_count * sizeof(*hops));
	hops[column->target] = 0;
	for (uint32_t sw = 0; sw < links->fabric->switch_count; sw++) {
		uint32_t at = sw, length = 0;

		if (!links->general_rows[sw])
			continue;
		for (; hops[at] == UNKNOWN_HOPS; at = links->far[exits[at]]) {
			if (exits[at] == NO_INDEX)
				return false;
			column->path[length++] = at;
		}
		for (unsigned count = hops[at]; length;)
			hops[column->path[--length]] = ++count;
	}
	return true;
}

bool job_column_start(struct job_column *column, uint32_t lid, uint32_t target,
		      const struct plan *held)
{
	const struct job_links *links = column->links;
	uint32_t count = links->fabric->switch_count, *general = column->exits[COLUMN_GENERAL];

	column->target = target;
	for (uint32_t sw = 0; sw < count; sw++)
		general[sw] = links->general_rows[sw]
				      ? job_links_exit(links, sw, links->general_rows[sw][lid])
				      : NO_INDEX;
	memcpy(column->exits[COLUMN_CHOSEN], general, count * sizeof(*general));
	memcpy(column->exits[COLUMN_HELD], general, count * sizeof(*general));
	for (uint32_t sw = 0; held && sw < count; sw++)
		column->exits[COLUMN_HELD][sw] =
			job_links_exit(links, sw, plan_port(held, sw, lid));
	memset(column->is_fixed, false, count * sizeof(*column->is_fixed));
	column->is_fixed[target] = true;
	if (!count_hops(column))
		return false;
	if (memcmp(column->hops, column->listed_hops, count * sizeof(*column->hops)) != 0) {
		memcpy(column->listed_hops, column->hops, count * sizeof(*column->hops));
		memset(column->choice_counts, 0, count);
	}
	return true;
}

/* Choices */

/* Whether a job may move a route onto this exit, as far as that does not depend on turns. */
static bool is_choice(const struct job_column *column, uint32_t sw, uint32_t exit)
{
	const struct fabric *fabric = column->links->fabric;
	uint32_t far = exit == NO_INDEX ? NO_INDEX : column->links->far[exit];

	if (far == NO_INDEX || column->hops[far] >= column->hops[sw] || fabric->switches[sw].frozen)
		return false;
	return !fabric->ports[exit].avoided && !fabric->ports[fabric->ports[exit].peer].avoided &&
	       (far == column->target ||
		!(fabric->switches[far].avoided || fabric->switches[far].frozen));
}

const uint32_t *job_column_choices(struct job_column *column, uint32_t sw, unsigned *count)
{
	uint32_t first = column->links->first_port[sw], *choices = column->choices + first;

	if (!column->choice_counts[sw]) {
		unsigned port_count = column->links->port_counts[sw];

		for (uint32_t exit = first + 1; exit <= first + port_count; exit++)
			if (is_choice(column, sw, exit))
				choices[column->choice_counts[sw]++] = exit;
	}
	*count = column->choice_counts[sw] ?: 1;
	return column->choice_counts[sw] ? choices : &column->exits[COLUMN_GENERAL][sw];
}

/* Turns. A link is named by the port by which it leaves. */

static bool admits(const struct job_links *links, uint32_t in, unsigned lanes, uint32_t out)
{
	return (links->engine->admitted_lanes(links->engine_plan, links->fabric, in, out) &
		lanes) == lanes;
}

/* The VL on `out` of a packet that comes by `in`, as a bit mask. */
static unsigned lane_after(const struct job_links *links, uint32_t in, uint32_t out)
{
	const struct fabric *fabric = links->fabric;
	uint32_t sw = links->far[in];

	if (!links->general->turn_vl)
		return 1;
	return 1U << plan_lane(links->general, sw, links->port_counts[sw],
			       fabric->ports[fabric->ports[in].peer].number,
			       out - links->first_port[sw]);
}

/* Lists the links by which packets enter the switch, in any version. Returns their number. */
static unsigned list_entrances(const struct job_column *column, uint32_t sw, uint32_t *entrances)
{
	const struct job_links *links = column->links;
	uint32_t first = links->first_port[sw];
	unsigned port_count = links->port_counts[sw], count = 0;

	for (uint32_t side = first + 1; side <= first + port_count; side++) {
		uint32_t from = links->far[side];

		if (from == NO_INDEX || column->hops[from] <= column->hops[sw])
			continue;

		uint32_t in = links->fabric->ports[side].peer;

		if (column->exits[COLUMN_GENERAL][from] == in ||
		    column->exits[COLUMN_HELD][from] == in ||
		    column->exits[COLUMN_CHOSEN][from] == in)
			entrances[count++] = in;
	}
	return count;
}

/* The VLs on which packets travel over a link. Those that start there are on VL 0. */
static unsigned lanes_on(const struct job_column *column, uint32_t link)
{
	const struct job_links *links = column->links;
	uint32_t entrances[NODE_MAX_PORTS];
	unsigned lanes = 1;

	if (links->general->turn_vl)
		for (unsigned i = list_entrances(column, fabric_switch_of(links->fabric, link),
						 entrances);
		     i--;)
			lanes |= lane_after(links, entrances[i], link);
	return lanes;
}

/* Whether packets on those VLs of a link may go on by each version of the next switch's exit. */
static bool admits_onward(const struct job_column *column, uint32_t link, unsigned lanes)
{
	for (enum column_version version = 0; version < COLUMN_VERSIONS; version++) {
		uint32_t next = column->exits[version][column->links->far[link]];

		if (next != NO_INDEX && !admits(column->links, link, lanes, next))
			return false;
	}
	return true;
}

/* A turn sets the VL of the link after it, so a new exit bears on three turns in a row. */
static bool admits_exit(const struct job_column *column, uint32_t sw, uint32_t exit)
{
	const struct job_links *links = column->links;
	uint32_t entrances[NODE_MAX_PORTS];

	for (unsigned i = list_entrances(column, sw, entrances); i--;)
		if (!admits(links, entrances[i], lanes_on(column, entrances[i]), exit))
			return false;
	for (enum column_version version = 0; links->general->turn_vl && version < COLUMN_VERSIONS;
	     version++) {
		uint32_t next = column->exits[version][links->far[exit]];

		if (next != NO_INDEX && !admits_onward(column, next, lane_after(links, exit, next)))
			return false;
	}
	return admits_onward(column, exit, lanes_on(column, exit));
}

uint32_t job_column_take_path(struct job_column *column, uint32_t source, const uint32_t *exits)
{
	const uint32_t *general = column->exits[COLUMN_GENERAL];
	uint32_t *chosen = column->exits[COLUMN_CHOSEN], length = 0;

	for (uint32_t sw = source; !column->is_fixed[sw]; sw = column->links->far[exits[sw]]) {
		if (exits[sw] != general[sw] && !is_choice(column, sw, exits[sw]))
			return sw;
		column->path[length++] = sw;
	}
	for (uint32_t i = length; i--;) {
		uint32_t sw = column->path[i];

		if (exits[sw] != general[sw] && !admits_exit(column, sw, exits[sw])) {
			while (++i < length)
				chosen[column->path[i]] = general[column->path[i]];
			return sw;
		}
		chosen[sw] = exits[sw];
	}
	while (length)
		column->is_fixed[column->path[--length]] = true;
	return NO_INDEX;
}

bool job_column_write(const struct job_column *column, uint32_t lid, const uint32_t *exits,
		      struct plan *plan)
{
	const uint32_t *chosen = column->exits[COLUMN_CHOSEN];

	if (!memcmp(chosen, exits, plan->switch_count * sizeof(*exits)))
		return false;
	for (uint32_t sw = 0; sw < plan->switch_count; sw++)
		if (chosen[sw] != exits[sw])
			engine_set_port(plan, sw, lid, chosen[sw] - column->links->first_port[sw]);
	return true;
}
