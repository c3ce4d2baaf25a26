#include "fabric/plan.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"

static struct lft *allocate(uint32_t lid_count)
{
	struct lft *lft = xreallocarray(NULL, 1, sizeof(*lft) + lid_count);

	atomic_init(&lft->references, 1);
	lft->lid_count = lid_count;
	return lft;
}

struct lft *lft_create(uint32_t lid_count)
{
	struct lft *lft = allocate(lid_count);

	memset(lft->port, NO_ROUTE, lid_count);
	return lft;
}

struct lft *lft_copy(const struct lft *from)
{
	struct lft *lft = allocate(from->lid_count);

	memcpy(lft->port, from->port, from->lid_count);
	return lft;
}

struct lft *lft_get(struct lft *lft)
{
	if (lft)
		lft->references++;
	return lft;
}

void lft_put(struct lft *lft)
{
	if (lft && !--lft->references)
		free(lft);
}

struct plan *plan_create(uint32_t switch_count, uint32_t lid_count)
{
	struct plan *plan = xcalloc(1, sizeof(*plan));

	plan->references = 1;
	plan->switch_count = switch_count;
	plan->lid_count = lid_count;
	plan->lane_count = 1;
	plan->lft = xcalloc(switch_count, sizeof(*plan->lft));
	return plan;
}

struct spanning_tree *plan_add_tree(struct plan *plan)
{
	plan->trees = xreallocarray(plan->trees, plan->tree_count + 1, sizeof(*plan->trees));

	struct spanning_tree *tree = &plan->trees[plan->tree_count++];

	tree->toward_root = memset(xcalloc(plan->switch_count, 1), NO_ROUTE, plan->switch_count);
	return tree;
}

void plan_copy_trees(struct plan *to, const struct plan *from)
{
	for (uint32_t i = 0; i < from->tree_count; i++)
		memcpy(plan_add_tree(to)->toward_root, from->trees[i].toward_root,
		       MIN(to->switch_count, from->switch_count));
}

uint8_t *plan_add_lanes(struct plan *plan, uint32_t sw, unsigned port_count)
{
	if (!plan->turn_vl)
		plan->turn_vl = xcalloc(plan->switch_count, sizeof(*plan->turn_vl));
	free(plan->turn_vl[sw]);
	return plan->turn_vl[sw] = xcalloc(port_count + 1, port_count + 1);
}

struct plan *plan_copy(const struct plan *plan, const struct fabric *fabric)
{
	struct plan *copy = plan_create(plan->switch_count, plan->lid_count);

	copy->engine = plan->engine;
	copy->lane_count = plan->lane_count;
	copy->review_is_due = plan->review_is_due;
	copy->has_grown = plan->has_grown;
	copy->adopted = plan->adopted;
	copy->refusal = plan->refusal ? xstrdup(plan->refusal) : NULL;
	for (uint32_t sw = 0; sw < plan->switch_count; sw++) {
		size_t ports = fabric_switch_node(fabric, sw)->port_count;

		copy->lft[sw] = lft_get(plan->lft[sw]);
		if (plan->turn_vl && plan->turn_vl[sw])
			memcpy(plan_add_lanes(copy, sw, ports), plan->turn_vl[sw],
			       (ports + 1) * (ports + 1));
	}
	plan_copy_trees(copy, plan);
	return copy;
}

struct plan *plan_get(struct plan *plan)
{
	if (plan)
		plan->references++;
	return plan;
}

static void destroy(struct plan *plan)
{
	for (uint32_t sw = 0; sw < plan->switch_count; sw++)
		lft_put(plan->lft[sw]);
	for (uint32_t i = 0; i < plan->tree_count; i++)
		free(plan->trees[i].toward_root);
	for (uint32_t sw = 0; plan->turn_vl && sw < plan->switch_count; sw++)
		free(plan->turn_vl[sw]);
	free(plan->turn_vl);
	free(plan->reason);
	free(plan->refusal);
	if (plan->engine_state)
		plan->free_engine_state(plan->engine_state);
	free(plan->lft);
	free(plan->trees);
	free(plan);
}

void plan_put(struct plan *plan)
{
	while (plan && !--plan->references) {
		struct plan *base = plan->base;

		destroy(plan);
		plan = base;
	}
}

static bool rows_alike(const struct lft *a, const struct lft *b)
{
	return a == b ||
	       (a && b && a->lid_count == b->lid_count && !memcmp(a->port, b->port, a->lid_count));
}

bool plan_routes_alike(const struct plan *a, const struct plan *b)
{
	if (a->tree_count != b->tree_count)
		return false;
	/* A switch that only one of the plans knows counts as absent from the other. */
	for (uint32_t sw = 0; sw < MAX(a->switch_count, b->switch_count); sw++)
		if (!rows_alike(sw < a->switch_count ? a->lft[sw] : NULL,
				sw < b->switch_count ? b->lft[sw] : NULL))
			return false;
	for (uint32_t i = 0; i < a->tree_count; i++)
		if (memcmp(a->trees[i].toward_root, b->trees[i].toward_root,
			   MIN(a->switch_count, b->switch_count)) != 0)
			return false;
	return true;
}
