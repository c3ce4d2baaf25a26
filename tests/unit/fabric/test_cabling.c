/* The comparison of two cablings, and the text in which a cabling is stored. */
#include "tests/unit/unit.h"

#include <stdio.h>
#include <stdlib.h>

#include "fabric/cabling/cabling_diff.h"
#include "fabric/lookup.h"
#include "fabric/node_name_map.h"
#include "fabric/topology/shape.h"
#include "store/cabling_file.h"
#include "util/alloc.h"

#define SHAPE "tree:2,3,2"
enum { CABLES = 12, OTHER_GUIDS = 0x100000 };

static struct fabric *build(void)
{
	struct error err;
	struct fabric *fabric = shape_build(SHAPE, &err);

	assert_non_null(fabric);
	return fabric;
}

static struct place find(const struct fabric *fabric, const char *name)
{
	struct place place;
	struct error err;

	assert_int_equal(fabric_lookup(fabric, name, &place, &err), 0);
	return place;
}

/* The same cables between nodes that all have other GUIDs. */
static struct fabric *replaced(const struct fabric *old, bool keeps_names)
{
	struct fabric *fabric = fabric_create();

	for (uint32_t i = 0; i < old->node_count; i++) {
		fabric_add_node(fabric, OTHER_GUIDS + i, old->nodes[i].type,
				old->nodes[i].port_count);
		if (keeps_names || !i)
			memcpy(fabric->nodes[i].description, old->nodes[i].description,
			       NODE_DESCRIPTION_SIZE);
	}
	for (uint32_t port = 0; port < old->port_count; port++)
		if (old->ports[port].peer < port)
			fabric_connect(fabric, port, old->ports[port].peer);
	return fabric;
}

static void swap(struct fabric *fabric, uint32_t a, uint32_t b)
{
	uint32_t a_peer = fabric->ports[a].peer, b_peer = fabric->ports[b].peer;

	fabric_connect(fabric, a, b_peer);
	fabric_connect(fabric, b, a_peer);
}

/* `kinds` has a letter for each difference: slower, moved, lacking or extra. Destroys both. */
static void assert_differences(struct fabric *was, struct fabric *now, const char *kinds,
			       size_t unchanged)
{
	struct cabling_diff diff = cabling_compare(was, now);
	char *found = xcalloc(diff.count + 1, 1);

	for (size_t i = 0; i < diff.count; i++)
		found[i] = "smle"[diff.list[i].kind];
	assert_string_equal(found, kinds);
	assert_int_equal(diff.unchanged, unchanged);
	free(found);
	cabling_diff_release(&diff);
	fabric_destroy(was);
	fabric_destroy(now);
}

static void one_name_is_enough_to_pair_the_rest_by_place(void **state)
{
	struct fabric *was = build();

	assert_differences(was, replaced(was, false), "", CABLES);
}

static void a_swap_is_found_by_name(void **state)
{
	struct fabric *was = build(), *now = replaced(was, true);

	swap(now, find(now, "h00000:1").port, find(now, "h00005:1").port);
	assert_differences(was, now, "mm", CABLES - 2);
}

static void a_swap_is_found_by_the_names_of_the_map(void **state)
{
	struct fabric *was = build(), *now = replaced(was, false);
	struct node_name_map *names = node_name_map_create();

	node_name_map_add(names, OTHER_GUIDS + 2, "H00002");
	node_name_map_add(names, OTHER_GUIDS + 5, "h00005");
	fabric_set_names(now, names);
	node_name_map_put(names);
	swap(now, find(now, "h00002:1").port, find(now, "h00005:1").port);
	assert_differences(was, now, "mm", CABLES - 2);
}

static void another_host_in_the_same_place_is_a_difference(void **state)
{
	struct fabric *was = build(), *now = replaced(was, true);

	snprintf((char *)now->nodes[find(now, "h00003").node].description, NODE_DESCRIPTION_SIZE,
		 "%s", "stranger HCA-1");
	assert_differences(was, now, "le", CABLES - 1);
}

static void the_text_keeps_every_cable_and_every_byte_of_a_description(void **state)
{
	static const enum line_end ends[] = { LINE_END_NEWLINE, LINE_END_BAR };
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		struct fabric *fabric = build();
		uint8_t *description = fabric->nodes[1].description;

		memset(description, 0xff, NODE_DESCRIPTION_SIZE);
		snprintf((char *)fabric->nodes[2].description, NODE_DESCRIPTION_SIZE, "%s",
			 " a|b\r\nend%41%:\\");
		fabric_connect(fabric, find(fabric, "leaf1:5").port, find(fabric, "leaf1:4").port);

		char *text = cabling_encode(fabric, ends[i]);
		struct fabric *read = cabling_decode(text, &err);

		assert_non_null(read);
		assert_true(ends[i] == LINE_END_NEWLINE || !strpbrk(text, "\r\n\xff"));
		for (uint32_t node = 0; node < fabric->node_count; node++)
			assert_memory_equal(read->nodes[node].description,
					    fabric->nodes[node].description, NODE_DESCRIPTION_SIZE);
		for (uint32_t port = 0; port < fabric->port_count; port++)
			assert_int_equal(fabric_guid_of(read, port), fabric_guid_of(fabric, port));
		assert_differences(fabric, read, "", CABLES);
		free(text);
	}
}

static void damaged_text_is_refused_or_gives_a_sound_fabric(void **state)
{
	struct fabric *fabric = build();
	char *text = cabling_encode(fabric, LINE_END_NEWLINE);
	size_t length = strlen(text);
	struct error err;

	for (size_t at = 0; at + 1 < length; at++) {
		char original = text[at];

		text[at] = '\0';
		assert_null(cabling_decode(text, &err));
		for (const char *other = "01f >=.:\n"; *other; other++) {
			text[at] = *other;

			struct fabric *read = cabling_decode(text, &err);

			for (uint32_t port = 0; read && port < read->port_count; port++)
				assert_true(read->ports[port].peer == NO_INDEX ||
					    read->ports[read->ports[port].peer].peer == port);
			fabric_destroy(read);
		}
		text[at] = original;
	}
	free(text);
	fabric_destroy(fabric);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_name_is_enough_to_pair_the_rest_by_place),
		cmocka_unit_test(a_swap_is_found_by_name),
		cmocka_unit_test(a_swap_is_found_by_the_names_of_the_map),
		cmocka_unit_test(another_host_in_the_same_place_is_a_difference),
		cmocka_unit_test(the_text_keeps_every_cable_and_every_byte_of_a_description),
		cmocka_unit_test(damaged_text_is_refused_or_gives_a_sound_fabric),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
