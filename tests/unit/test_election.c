#include "tests/unit/unit.h"

#include "sweep/election.h"

static int leader_among(enum sm_state own_state, struct manager_info a, struct manager_info b)
{
	struct manager_info self = { .guid = 50, .priority = 5, .state = own_state };

	return election_leader(&self, (struct manager_info[]){ a, b }, 2);
}

#define RIVAL(priority_, guid_, state_) \
	((struct manager_info){ .guid = (guid_), .priority = (priority_), .state = (state_) })
#define NOBODY RIVAL(15, 1, SM_NOT_ACTIVE)

static void any_master_is_stood_by_for(void **state)
{
	assert_int_equal(leader_among(SM_DISCOVERING, NOBODY, RIVAL(0, 99, SM_MASTER)), 1);
	assert_int_equal(leader_among(SM_MASTER, RIVAL(0, 99, SM_MASTER), NOBODY), 0);
	assert_int_equal(
		leader_among(SM_DISCOVERING, RIVAL(15, 1, SM_STANDBY), RIVAL(0, 99, SM_MASTER)), 1);
}

static void without_a_master_priority_and_then_the_lower_guid_win(void **state)
{
	assert_int_equal(leader_among(SM_DISCOVERING, RIVAL(4, 1, SM_STANDBY), NOBODY), -1);
	assert_int_equal(leader_among(SM_DISCOVERING, RIVAL(5, 51, SM_DISCOVERING), NOBODY), -1);
	assert_int_equal(leader_among(SM_DISCOVERING, RIVAL(5, 49, SM_DISCOVERING), NOBODY), 0);
	assert_int_equal(
		leader_among(SM_DISCOVERING, RIVAL(6, 60, SM_STANDBY), RIVAL(7, 70, SM_STANDBY)),
		1);
}

static void a_master_does_not_step_down_for_a_manager_that_is_none(void **state)
{
	assert_int_equal(leader_among(SM_MASTER, RIVAL(15, 1, SM_DISCOVERING), NOBODY), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_master_is_stood_by_for),
		cmocka_unit_test(without_a_master_priority_and_then_the_lower_guid_win),
		cmocka_unit_test(a_master_does_not_step_down_for_a_manager_that_is_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
