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

/* After the first failure nothing more is added, and every loop stops. */
struct drawing {
	struct blueprint *blueprint;
	uint32_t hosts; /* On each switch that has any. */
	const uint32_t *sizes; /* The numbers after HOSTS. */
	unsigned size_count;
	struct rng *rng;
	struct error *err;
	bool failed;
};

static bool more(const struct drawing *d, uint64_t done, uint64_t count)
{
	return done < count && !d->failed;
}

uint32_t *blueprint_permutation(uint32_t count, struct rng *rng)
{
	uint32_t *order = xcalloc(count, sizeof(*order));

	for (uint32_t i = 0; i < count; i++) {
		uint32_t place = rng ? rng_below(rng, i + 1) : i;

		order[i] = order[place];
		order[place] = i;
	}
	return order;
}

__attribute__((format(printf, 3, 4))) static void add_switch(struct drawing *d, uint32_t hosts,
							     const char *name, ...)
{
	struct blueprint *blueprint = d->blueprint;
	va_list args;

	if (blueprint->switch_count == FABRIC_MAX_NODES) {
		error_format(d->err, "more than %d nodes", FABRIC_MAX_NODES);
		d->failed = true;
		return;
	}
	GROW(blueprint->switches, blueprint->switch_capacity, blueprint->switch_count + 1);

	struct blueprint_switch *sw = &blueprint->switches[blueprint->switch_count++];

	sw->hosts = hosts;
	va_start(args, name);
	vsnprintf(sw->name, sizeof(sw->name), name, args);
	va_end(args);
}

static void add_cable(struct drawing *d, uint32_t a, uint32_t b)
{
	struct blueprint *blueprint = d->blueprint;

	if (a == b)
		return;
	if (blueprint->cable_count == FABRIC_MAX_PORTS / 2) {
		error_format(d->err, "more than %d ports", FABRIC_MAX_PORTS);
		d->failed = true;
		return;
	}
	GROW(blueprint->cables, blueprint->cable_capacity, blueprint->cable_count + 1);
	blueprint->cables[blueprint->cable_count++] = (struct blueprint_cable){ { a, b } };
	blueprint->switches[a].cables++;
	blueprint->switches[b].cables++;
}

/* Every one of `lows` switches from `first` on, to every one of the `highs` that follow them. */
static void join_levels(struct drawing *d, uint32_t first, uint32_t lows, uint32_t highs)
{
	for (uint32_t low = 0; more(d, low, highs ? lows : 0); low++)
		for (uint32_t high = 0; more(d, high, highs); high++)
			add_cable(d, first + low, first + lows + high);
}

static void add_pods(struct drawing *d, uint32_t pods, uint32_t leaves, uint32_t uppers,
		     const char *upper_name)
{
	for (uint32_t pod = 0; more(d, pod, pods); pod++) {
		for (uint32_t i = 0; more(d, i, leaves); i++)
			add_switch(d, d->hosts, "leaf%u-%u", pod, i);
		for (uint32_t i = 0; more(d, i, uppers); i++)
			add_switch(d, 0, "%s%u-%u", upper_name, pod, i);
		join_levels(d, pod * (leaves + uppers), leaves, uppers);
	}
}

static void draw_tree(struct drawing *d)
{
	uint32_t leaves = d->sizes[0], spines = d->sizes[1];
	uint32_t cables = d->size_count > 2 ? d->sizes[2] : 1;

	for (uint32_t i = 0; more(d, i, leaves); i++)
		add_switch(d, d->hosts, "leaf%u", i);
	for (uint32_t i = 0; more(d, i, spines); i++)
		add_switch(d, 0, "spine%u", i);
	for (uint32_t i = 0; more(d, i, cables); i++)
		join_levels(d, 0, leaves, spines);
}

static void draw_tree3(struct drawing *d)
{
	uint32_t leaves = d->sizes[0], mids = d->sizes[1], pods = d->sizes[2], cores = d->sizes[3];

	add_pods(d, pods, leaves, mids, "mid");
	for (uint32_t mid = 0; more(d, mid, mids); mid++) {
		for (uint32_t core = 0; more(d, core, cores); core++) {
			add_switch(d, 0, "core%u-%u", mid, core);
			for (uint32_t pod = 0; more(d, pod, pods); pod++)
				add_cable(d, pod * (leaves + mids) + leaves + mid,
					  d->blueprint->switch_count - 1);
		}
	}
}

enum axis_cabling { AXIS_LINE, AXIS_RING, AXIS_COMPLETE };

/* The last axis runs fastest. */
static void add_grid_switch(struct drawing *d, uint32_t index)
{
	uint32_t at[MAX_AXES];
	char name[MAX_AXES * 8] = "";
	size_t used = 0;

	for (unsigned axis = d->size_count; axis--; index /= d->sizes[axis])
		at[axis] = index % d->sizes[axis];
	for (unsigned axis = 0; axis < d->size_count; axis++)
		used += snprintf(name + used, sizeof(name) - used, "%s%u", axis ? "-" : "",
				 at[axis]);
	add_switch(d, d->hosts, "sw%s", name);
}

static void draw_grid(struct drawing *d, enum axis_cabling cabling)
{
	uint64_t count = 1;

	for (unsigned axis = 0; axis < d->size_count && count <= FABRIC_MAX_NODES; axis++)
		count *= d->sizes[axis];
	for (unsigned axis = 0; axis < d->size_count; axis++)
		if (!d->sizes[axis])
			return;
	for (uint32_t sw = 0; more(d, sw, count); sw++)
		add_grid_switch(d, sw);
	for (uint32_t sw = 0; more(d, sw, count); sw++) {
		uint32_t stride = count;

		for (uint32_t axis = 0; more(d, axis, d->size_count); axis++) {
			uint32_t size = d->sizes[axis];

			stride /= size;

			uint32_t at = sw / stride % size;
			uint32_t end = cabling == AXIS_COMPLETE || at + 1 == size ? size : at + 2;

			if (at + 1 == size && cabling == AXIS_RING)
				add_cable(d, sw, sw - at * stride);
			for (uint32_t to = at + 1; more(d, to, end); to++)
				add_cable(d, sw, sw + (to - at) * stride);
		}
	}
}

static void draw_mesh(struct drawing *d)
{
	draw_grid(d, AXIS_LINE);
}

static void draw_torus(struct drawing *d)
{
	draw_grid(d, AXIS_RING);
}

static void draw_hyperx(struct drawing *d)
{
	draw_grid(d, AXIS_COMPLETE);
}

/* As many groups as allow one cable between every two. */
static void draw_dragonfly(struct drawing *d)
{
	uint32_t size = d->sizes[0], globals = d->sizes[1];
	uint64_t groups = (uint64_t)size * globals + 1;

	for (uint32_t group = 0; more(d, group, groups); group++) {
		for (uint32_t i = 0; more(d, i, size); i++)
			add_switch(d, d->hosts, "sw%u-%u", group, i);
		for (uint32_t i = 0; more(d, i, size); i++)
			for (uint32_t j = i + 1; more(d, j, size); j++)
				add_cable(d, group * size + i, group * size + j);
	}
	for (uint32_t near = 0; more(d, near, globals ? groups : 0); near++)
		for (uint32_t far = near + 1; more(d, far, groups); far++)
			add_cable(d, near * size + (far - 1) / globals,
				  far * size + near / globals);
}

static void draw_dragonfly_plus(struct drawing *d)
{
	uint32_t leaves = d->sizes[0], spines = d->sizes[1], groups = d->sizes[2];
	uint32_t size = leaves + spines;

	add_pods(d, groups, leaves, spines, "spine");
	for (uint32_t near = 0; more(d, near, spines ? groups : 0); near++)
		for (uint32_t far = near + 1; more(d, far, groups); far++)
			for (uint32_t spine = leaves; more(d, spine, size); spine++)
				add_cable(d, near * size + spine, far * size + spine);
}

/* Random rings through all switches; an odd degree adds every second cable of one more. */
static void draw_random(struct drawing *d)
{
	uint32_t count = d->sizes[0], degree = d->sizes[1];

	for (uint32_t i = 0; more(d, i, count); i++)
		add_switch(d, d->hosts, "sw%u", i);
	for (uint32_t ring = 0; more(d, ring, (degree + 1) / 2); ring++) {
		uint32_t *order = blueprint_permutation(count, d->rng);

		for (uint32_t i = 0; more(d, i, count); i++)
			if (ring < degree / 2 || (i % 2 == 0 && i + 1 < count))
				add_cable(d, order[i], order[(i + 1) % count]);
		free(order);
	}
}

static const struct family {
	const char *name, *arguments;
	unsigned fewest, most;
	void (*draw)(struct drawing *d);
} families[] = {
	{ "tree", ":HOSTS,LEAVES,SPINES[,CABLES]", 3, 4, draw_tree },
	{ "tree3", ":HOSTS,LEAVES,MIDS,PODS,CORES", 5, 5, draw_tree3 },
	{ "mesh", ":HOSTS,X[,Y...] with up to 16 axes", 2, MAX_NUMBERS, draw_mesh },
	{ "torus", ":HOSTS,X[,Y...] with up to 16 axes", 2, MAX_NUMBERS, draw_torus },
	{ "hyperx", ":HOSTS,X[,Y...] with up to 16 axes", 2, MAX_NUMBERS, draw_hyperx },
	{ "dragonfly", ":HOSTS,SWITCHES,GLOBAL_CABLES", 3, 3, draw_dragonfly },
	{ "dragonfly+", ":HOSTS,LEAVES,SPINES,GROUPS", 4, 4, draw_dragonfly_plus },
	{ "random", ":HOSTS,SWITCHES,DEGREE", 3, 3, draw_random },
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
		/* Anything larger breaks a limit just as well. */
		numbers[count++] = number > FABRIC_MAX_NODES ? FABRIC_MAX_NODES + 1 : number;
	}
	return count;
}

int blueprint_draw(struct blueprint *blueprint, const char *shape, struct rng *rng,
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
	if (!family->draw)
		return 0;

	struct drawing drawing = { blueprint, numbers[0], numbers + 1, count - 1, rng, err, false };

	family->draw(&drawing);
	if (drawing.failed)
		return -EINVAL;
	return blueprint->switch_count ? 0 : error_set(err, -EINVAL, "it has no switch");
}

void blueprint_release(struct blueprint *blueprint)
{
	free(blueprint->switches);
	free(blueprint->cables);
	*blueprint = (struct blueprint){ 0 };
}
