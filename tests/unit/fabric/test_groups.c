#include "fabric/groups.h"
#include "tests/unit/joins.h"
#include "tests/unit/unit.h"
#include "util/rng.h"

static struct group *add(struct groups *groups, uint8_t id, uint32_t mlid_index)
{
	return groups_add(groups, &(struct group_params){ .mgid = { 0xff, [15] = id } },
			  mlid_index);
}

static void test_mlids(void **state)
{
	struct groups *groups = groups_create();
	struct group *first = add(groups, 1, 0), *older = add(groups, 2, 2);
	struct group *newer = add(groups, 3, 2);

	assert_int_equal(groups_free_mlid_index(groups, 1), NO_INDEX);
	assert_int_equal(groups_free_mlid_index(groups, 9), 1);
	groups->reserved[0] = 0xff;
	assert_int_equal(groups_free_mlid_index(groups, 9), 8);
	assert_int_equal(groups_free_mlid_index(groups, 8), 7);
	groups->reserved[0] = 0;
	assert_ptr_equal(groups_find(groups, older->params.mgid), older);

	groups->stale[0] = 0;
	groups_remove(groups, older);
	assert_int_equal(groups->stale[0], 1 << 2);
	assert_null(groups_find(groups, (uint8_t[16]){ 0xff, [15] = 2 }));
	assert_ptr_equal(groups->by_mlid[2], newer);
	assert_null(newer->next_on_mlid);
	assert_int_equal(groups->mlid_index_end, 3);

	groups_remove(groups, newer);
	assert_int_equal(groups->mlid_index_end, 1);
	assert_int_equal(groups->count, 1);
	assert_ptr_equal(groups->by_mlid[0], first);
	groups_destroy(groups);
}

static void test_members_agree_with_a_plain_array(void **state)
{
	struct groups *groups = groups_create();
	struct group *group = add(groups, 1, 0);
	struct rng rng = { 7 };
	uint8_t states[20] = { 0 };

	for (int step = 0; step < 2000; step++) {
		uint32_t port = rng_below(&rng, sizeof(states)), members = 0, full = 0;
		uint8_t next = rng_chance(&rng, 0.4) ? 0 : rng_below(&rng, 16);

		groups->any_stale = false;
		groups_set_join_state(groups, group, port, next);
		assert_int_equal(groups->any_stale, states[port] != next);
		states[port] = next;
		for (port = 0; port < sizeof(states); port++) {
			assert_int_equal(group_join_state(group, port), states[port]);
			members += states[port] != 0;
			full += (states[port] & 9) != 0;
		}
		assert_int_equal(group->member_count, members);
		assert_int_equal(group->full_member_count, full);
	}
	groups_destroy(groups);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_mlids),
		cmocka_unit_test(test_members_agree_with_a_plain_array),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
