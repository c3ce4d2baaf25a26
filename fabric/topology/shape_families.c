#include "fabric/topology/shape_families.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "util/alloc.h"

enum { MAX_AXES = 16, MAX_NUMBERS = 1 + MAX_AXES };

/* Once a limit is exceeded, `failed` is set and every loop that tests more() ends. */
struct generator {
	struct shape_layout *layout;
	uint32_t hosts; /* The number of hosts on each switch that has hosts. */
	const uint32_t *sizes; /* The numbers after HOSTS. */
	unsigned size_count;
	struct rng *rng;
	struct error *err;
	bool failed;
};

static bool more(const struct generator *g, uint64_t done, uint64_t count)
{
	return done < count && !g->failed;
}

uint32_t *shape_permutation(uint32_t count, struct rng *rng)
{
	uint32_t *order = xcalloc(count, sizeof(*order));

	for (uint32_t i = 0; i < count; i++) {
		uint32_t place = rng ? rng_below(rng, i + 1) : i;

		order[i] = order[place];
		order[place] = i;
	}
	return order;
}

__attribute__((format(printf, 3, 4))) static void add_switch(struct generator *g, uint32_t hosts,
							     const char *name, ...)
{
	struct shape_layout *layout = g->layout;
	va_list args;

	if (layout->switch_count == FABRIC_MAX_NODES) {
		error_format(g->err, "more than %d nodes", FABRIC_MAX_NODES);
		g->failed = true;
		return;
	}
	GROW(layout->switches, layout->switch_capacity, layout->switch_count + 1);

	struct shape_switch *sw = &layout->switches[layout->switch_count++];

	sw->hosts = hosts;
	va_start(args, name);
	vsnprintf(sw->name, sizeof(sw->name), name, args);
	va_end(args);
}

static void add_cable(struct generator *g, uint32_t a, uint32_t b)
{
	struct shape_layout *layout = g->layout;

	if (a == b)
		return;
	if (layout->cable_count == FABRIC_MAX_PORTS / 2) {
		error_format(g->err, "more than %d ports", FABRIC_MAX_PORTS);
		g->failed = true;
		return;
	}
	GROW(layout->cables, layout->cable_capacity, layout->cable_count + 1);
	layout->cables[layout->cable_count++] = (struct shape_cable){ { a, b } };
	layout->switches[a].cables++;
	layout->switches[b].cables++;
}

/*
 * Cables each of the `lows` switches that start at `first` to each of the `highs` switches that
 * follow them.
 */
static void join_levels(struct generator *g, uint32_t first, uint32_t lows, uint32_t highs)
{
	for (uint32_t low = 0; more(g, low, highs ? lows : 0); low++)
		for (uint32_t high = 0; more(g, high, highs); high++)
			add_cable(g, first + low, first + lows + high);
}

static void add_pods(struct generator *g, uint32_t pods, uint32_t leaves, uint32_t uppers,
		     const char *upper_name)
{
	for (uint32_t pod = 0; more(g, pod, pods); pod++) {
		for (uint32_t i = 0; more(g, i, leaves); i++)
			add_switch(g, g->hosts, "leaf%u-%u", pod, i);
		for (uint32_t i = 0; more(g, i, uppers); i++)
			add_switch(g, 0, "%s%u-%u", upper_name, pod, i);
		join_levels(g, pod * (leaves + uppers), leaves, uppers);
	}
}

static void generate_tree(struct generator *g)
{
	uint32_t leaves = g->sizes[0], spines = g->sizes[1];
	uint32_t cables = g->size_count > 2 ? g->sizes[2] : 1;

	for (uint32_t i = 0; more(g, i, leaves); i++)
		add_switch(g, g->hosts, "leaf%u", i);
	for (uint32_t i = 0; more(g, i, spines); i++)
		add_switch(g, 0, "spine%u", i);
	for (uint32_t i = 0; more(g, i, cables); i++)
		join_levels(g, 0, leaves, spines);
}

static void generate_tree3(struct generator *g)
{
	uint32_t leaves = g->sizes[0], mids = g->sizes[1], pods = g->sizes[2], cores = g->sizes[3];

	add_pods(g, pods, leaves, mids, "mid");
	for (uint32_t mid = 0; more(g, mid, mids); mid++) {
		for (uint32_t core = 0; more(g, core, cores); core++) {
			add_switch(g, 0, "core%u-%u", mid, core);
			for (uint32_t pod = 0; more(g, pod, pods); pod++)
				add_cable(g, pod * (leaves + mids) + leaves + mid,
					  g->layout->switch_count - 1);
		}
	}
}

enum axis_cabling { AXIS_LINE, AXIS_RING, AXIS_COMPLETE };

/* Names a switch by its coordinates. The last coordinate changes fastest with the index. */
static void add_grid_switch(struct generator *g, uint32_t index)
{
	uint32_t at[MAX_AXES];
	char name[MAX_AXES * 8] = "";
	size_t used = 0;

	for (unsigned axis = g->size_count; axis--; index /= g->sizes[axis])
		at[axis] = index % g->sizes[axis];
	for (unsigned axis = 0; axis < g->size_count; axis++)
		used += snprintf(name + used, sizeof(name) - used, "%s%u", axis ? "-" : "",
				 at[axis]);
	add_switch(g, g->hosts, "sw%s", name);
}

static void generate_grid(struct generator *g, enum axis_cabling cabling)
{
	uint64_t count = 1;

	for (unsigned axis = 0; axis < g->size_count && count <= FABRIC_MAX_NODES; axis++)
		count *= g->sizes[axis];
	for (unsigned axis = 0; axis < g->size_count; axis++)
		if (!g->sizes[axis])
			return;
	for (uint32_t sw = 0; more(g, sw, count); sw++)
		add_grid_switch(g, sw);
	for (uint32_t sw = 0; more(g, sw, count); sw++) {
		uint32_t stride = count;

		for (uint32_t axis = 0; more(g, axis, g->size_count); axis++) {
			uint32_t size = g->sizes[axis];

			stride /= size;

			uint32_t at = sw / stride % size;
			uint32_t end = cabling == AXIS_COMPLETE || at + 1 == size ? size : at + 2;

			if (at + 1 == size && cabling == AXIS_RING)
				add_cable(g, sw, sw - at * stride);
			for (uint32_t to = at + 1; more(g, to, end); to++)
				add_cable(g, sw, sw + (to - at) * stride);
		}
	}
}

static void generate_mesh(struct generator *g)
{
	generate_grid(g, AXIS_LINE);
}

static void generate_torus(struct generator *g)
{
	generate_grid(g, AXIS_RING);
}

static void generate_hyperx(struct generator *g)
{
	generate_grid(g, AXIS_COMPLETE);
}

/* The number of groups is the largest that allows one global cable between every two groups. */
static void generate_dragonfly(struct generator *g)
{
	uint32_t size = g->sizes[0], globals = g->sizes[1];
	uint64_t groups = (uint64_t)size * globals + 1;

	for (uint32_t group = 0; more(g, group, groups); group++) {
		for (uint32_t i = 0; more(g, i, size); i++)
			add_switch(g, g->hosts, "sw%u-%u", group, i);
		for (uint32_t i = 0; more(g, i, size); i++)
			for (uint32_t j = i + 1; more(g, j, size); j++)
				add_cable(g, group * size + i, group * size + j);
	}
	for (uint32_t near = 0; more(g, near, globals ? groups : 0); near++)
		for (uint32_t far = near + 1; more(g, far, groups); far++)
			add_cable(g, near * size + (far - 1) / globals,
				  far * size + near / globals);
}

static void generate_dragonfly_plus(struct generator *g)
{
	uint32_t leaves = g->sizes[0], spines = g->sizes[1], groups = g->sizes[2];
	uint32_t size = leaves + spines;

	add_pods(g, groups, leaves, spines, "spine");
	for (uint32_t near = 0; more(g, near, spines ? groups : 0); near++)
		for (uint32_t far = near + 1; more(g, far, groups); far++)
			for (uint32_t spine = leaves; more(g, spine, size); spine++)
				add_cable(g, near * size + spine, far * size + spine);
}

/*
 * Each random ring through all the switches adds 2 to their degree. For an odd degree, every second
 * cable of one more ring is added.
 */
static void generate_random(struct generator *g)
{
	uint32_t count = g->sizes[0], degree = g->sizes[1];

	for (uint32_t i = 0; more(g, i, count); i++)
		add_switch(g, g->hosts, "sw%u", i);
	for (uint32_t ring = 0; more(g, ring, (degree + 1) / 2); ring++) {
		uint32_t *order = shape_permutation(count, g->rng);

		for (uint32_t i = 0; more(g, i, count); i++)
			if (ring < degree / 2 || (i % 2 == 0 && i + 1 < count))
				add_cable(g, order[i], order[(i + 1) % count]);
		free(order);
	}
}

static const struct family {
	const char *name, *arguments;
	unsigned fewest, most;
	void (*generate)(struct generator *g);
} families[] = {
	{ "tree", ":HOSTS,LEAVES,SPINES[,CABLES]", 3, 4, generate_tree },
	{ "tree3", ":HOSTS,LEAVES,MIDS,PODS,CORES", 5, 5, generate_tree3 },
	{ "mesh", ":HOSTS,X[,Y...] with up to 16 axes", 2, MAX_NUMBERS, generate_mesh },
	{ "torus", ":HOSTS,X[,Y...] with up to 16 axes", 2, MAX_NUMBERS, generate_torus },
	{ "hyperx", ":HOSTS,X[,Y...] with up to 16 axes", 2, MAX_NUMBERS, generate_hyperx },
	{ "dragonfly", ":HOSTS,SWITCHES,GLOBAL_CABLES", 3, 3, generate_dragonfly },
	{ "dragonfly+", ":HOSTS,LEAVES,SPINES,GROUPS", 4, 4, generate_dragonfly_plus },
	{ "random", ":HOSTS,SWITCHES,DEGREE", 3, 3, generate_random },
	{ "pair", " with no numbers", 0, 0, NULL },
};

static const struct family *find_family(const char *name, size_t length, struct error *err)
{
	error_format(err, "unknown family; the families are");
	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		if (strlen(families[i].name) == length &&
		    !strncasecmp(families[i].name, name, length))
			return &families[i];
		error_format(err, "%s%s %s", err->text, i ? "," : "", families[i].name);
	}
	return NULL;
}

/* Returns how many numbers follow the colon at `text`, or -1 if they are malformed. */
static int parse_numbers(const char *text, uint32_t numbers[MAX_NUMBERS])
{
	int count = 0;

	if (!strcmp(text, ":"))
		return 0;
	for (char *end; *text; text = end) {
		if (count == MAX_NUMBERS || !isdigit((unsigned char)text[1]))
			return -1;

		unsigned long number = strtoul(text + 1, &end, 10);

		if (*end && *end != ',')
			return -1;
		/* Clamp to avoid overflow. The clamped number still exceeds a limit. */
		numbers[count++] = number > FABRIC_MAX_NODES ? FABRIC_MAX_NODES + 1 : number;
	}
	return count;
}

int shape_layout_generate(struct shape_layout *layout, const char *shape, struct rng *rng,
			  struct error *err)
{
	size_t length = strcspn(shape, ":");
	const struct family *family = find_family(shape, length, err);
	uint32_t numbers[MAX_NUMBERS] = { 0 };
	int count = parse_numbers(shape + length, numbers);

	if (!family)
		return -EINVAL;
	if (count < (int)family->fewest || count > (int)family->most)
		return error_set(err, -EINVAL, "expected %s%s", family->name, family->arguments);
	if (!family->generate)
		return 0;

	struct generator generator = {
		layout, numbers[0], numbers + 1, count - 1, rng, err, false
	};

	family->generate(&generator);
	if (generator.failed)
		return -EINVAL;
	return layout->switch_count ? 0 : error_set(err, -EINVAL, "it has no switch");
}

void shape_layout_release(struct shape_layout *layout)
{
	free(layout->switches);
	free(layout->cables);
	*layout = (struct shape_layout){ 0 };
}
