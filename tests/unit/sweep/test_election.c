#include "tests/unit/unit.h"

#include "mad/io.h"
#include "sweep/election/election_rules.h"

#define RIVAL(priority_, guid_, state_) \
	((struct manager_info){ .guid = (guid_), .priority = (priority_), .state = (state_) })
#define NOBODY RIVAL(15, 1, SM_NOT_ACTIVE)
#define SELF(state_, ...) (&(struct standing){ .self = RIVAL(5, 50, state_), __VA_ARGS__ })

static void expect(const struct standing *standing, struct manager_info a, struct manager_info b,
		   enum verdict_kind kind, uint64_t guid)
{
	struct verdict verdict = verdict_of(standing, (struct manager_info[]){ a, b }, 2);

	assert_int_equal(verdict.kind, kind);
	assert_int_equal(verdict.rival.guid, guid);
}

static void any_master_is_followed(void **state)
{
	expect(SELF(SM_DISCOVERING), NOBODY, RIVAL(0, 99, SM_MASTER), VERDICT_FOLLOW, 99);
	expect(SELF(SM_STANDBY), RIVAL(15, 1, SM_STANDBY), RIVAL(0, 99, SM_MASTER), VERDICT_FOLLOW,
	       99);
}

static void without_a_master_priority_and_then_the_lower_guid_win(void **state)
{
	expect(SELF(SM_DISCOVERING), RIVAL(4, 1, SM_STANDBY), NOBODY, VERDICT_LEAD, 0);
	expect(SELF(SM_DISCOVERING), RIVAL(5, 51, SM_DISCOVERING), NOBODY, VERDICT_LEAD, 0);
	expect(SELF(SM_DISCOVERING), RIVAL(5, 49, SM_DISCOVERING), NOBODY, VERDICT_FOLLOW, 49);
	expect(SELF(SM_STANDBY), RIVAL(6, 60, SM_STANDBY), RIVAL(7, 70, SM_STANDBY), VERDICT_FOLLOW,
	       70);
}

static void a_better_standby_that_does_nothing_is_not_waited_for(void **state)
{
	expect(SELF(SM_STANDBY, .vacant_us = SECONDS(2)), RIVAL(9, 1, SM_STANDBY), NOBODY,
	       VERDICT_LEAD, 0);
	expect(SELF(SM_STANDBY, .vacant_us = SECONDS(99)), RIVAL(9, 1, SM_DISCOVERING), NOBODY,
	       VERDICT_FOLLOW, 1);
}

static void a_master_hands_over_only_to_a_better_standby(void **state)
{
	expect(SELF(SM_MASTER), RIVAL(15, 1, SM_DISCOVERING), RIVAL(4, 2, SM_STANDBY), VERDICT_LEAD,
	       0);
	expect(SELF(SM_MASTER), RIVAL(6, 1, SM_STANDBY), RIVAL(7, 2, SM_STANDBY), VERDICT_HAND_OVER,
	       2);
}

static void of_two_masters_the_lesser_yields(void **state)
{
	expect(SELF(SM_MASTER), RIVAL(6, 99, SM_MASTER), NOBODY, VERDICT_YIELD, 99);
	expect(SELF(SM_MASTER), RIVAL(4, 99, SM_MASTER), NOBODY, VERDICT_WAIT, 99);
	expect(SELF(SM_MASTER, .contested_us = SECONDS(20)), RIVAL(4, 99, SM_MASTER), NOBODY,
	       VERDICT_YIELD, 99);
}

static struct manager_info keyless(struct manager_info rival, uint64_t for_us)
{
	rival.keyless_us = for_us;
	return rival;
}

static void a_rival_without_the_m_key_displaces_nobody(void **state)
{
	struct manager_info better = RIVAL(9, 99, SM_MASTER), lesser = RIVAL(1, 99, SM_MASTER);

	expect(SELF(SM_MASTER), keyless(RIVAL(9, 1, SM_STANDBY), 1), NOBODY, VERDICT_LEAD, 0);
	expect(SELF(SM_STANDBY), keyless(RIVAL(9, 1, SM_DISCOVERING), 1), NOBODY, VERDICT_LEAD, 0);
	expect(SELF(SM_MASTER), keyless(better, SECONDS(4)), NOBODY, VERDICT_WAIT, 99);
	expect(SELF(SM_MASTER), keyless(lesser, SECONDS(4)), NOBODY, VERDICT_LEAD, 0);
	expect(SELF(SM_MASTER), keyless(better, SECONDS(7)), NOBODY, VERDICT_LEAD, 0);
	expect(SELF(SM_STANDBY), keyless(better, SECONDS(1)), NOBODY, VERDICT_FOLLOW, 99);
	expect(SELF(SM_STANDBY), keyless(better, SECONDS(7)), NOBODY, VERDICT_LEAD, 0);
}

static void a_yielding_manager_lets_anybody_go_first(void **state)
{
	expect(SELF(SM_MASTER, .yielding = true), RIVAL(0, 99, SM_STANDBY), NOBODY,
	       VERDICT_HAND_OVER, 99);
	expect(SELF(SM_STANDBY, .yielding = true), RIVAL(0, 99, SM_STANDBY), NOBODY, VERDICT_FOLLOW,
	       99);
	expect(SELF(SM_STANDBY, .yielding = true), NOBODY, NOBODY, VERDICT_LEAD, 0);
}

static void of_two_that_yield_the_better_stops_waiting_first(void **state)
{
	const struct standing *waited = SELF(SM_STANDBY, .yielding = true, .vacant_us = SECONDS(2));

	expect(waited, RIVAL(5, 98, SM_STANDBY), NOBODY, VERDICT_LEAD, 0);
	expect(waited, RIVAL(5, 99, SM_DISCOVERING), NOBODY, VERDICT_FOLLOW, 99);
	expect(SELF(SM_DISCOVERING, .yielding = true, .vacant_us = SECONDS(2)),
	       RIVAL(5, 99, SM_DISCOVERING), RIVAL(5, 98, SM_STANDBY), VERDICT_FOLLOW, 99);
	expect(SELF(SM_DISCOVERING, .yielding = true, .vacant_us = MILLISECONDS(2200)),
	       RIVAL(5, 99, SM_DISCOVERING), RIVAL(5, 98, SM_STANDBY), VERDICT_LEAD, 0);
	expect(waited, RIVAL(5, 1, SM_STANDBY), NOBODY, VERDICT_FOLLOW, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_master_is_followed),
		cmocka_unit_test(without_a_master_priority_and_then_the_lower_guid_win),
		cmocka_unit_test(a_better_standby_that_does_nothing_is_not_waited_for),
		cmocka_unit_test(a_master_hands_over_only_to_a_better_standby),
		cmocka_unit_test(of_two_masters_the_lesser_yields),
		cmocka_unit_test(a_rival_without_the_m_key_displaces_nobody),
		cmocka_unit_test(a_yielding_manager_lets_anybody_go_first),
		cmocka_unit_test(of_two_that_yield_the_better_stops_waiting_first),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
