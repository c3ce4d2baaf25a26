/* Every pair of role and event, and the rules of IBA 14.4.1 that must hold across them. */
#include "tests/unit/unit.h"

#include "sweep/election/sm_state.h"

/* By enum sm_role; '.' is an event that does not apply. */
static const char letters[] = ".NSLDTM?!";

static void every_pair_gives_its_role(void **state)
{
	/* Port lost, won, lost, master gone, doubt, second master, locked out, let in; then the
	 * four of Set(SMInfo). */
	static const char *const expected[ROLE_COUNT] = {
		[ROLE_NONE] = "D.....L.....",
		[ROLE_NOT_ACTIVE] = "D........NS.",
		[ROLE_STANDBY] = "D.SD..L.TNSD",
		[ROLE_LOCKED_OUT] = "D......S....",
		[ROLE_DISCOVERING] = "DMS...L.T...",
		[ROLE_TAKING_OVER] = "DMS...L.T...",
		[ROLE_MASTER] = "DMS.?!L.!...",
		[ROLE_MASTER_IN_DOUBT] = "DMS.?!L.!...",
		[ROLE_MASTER_CONTESTED] = "DMS.!!L.!...",
	};

	assert_int_equal(strlen(letters), ROLE_COUNT);
	for (enum sm_role role = 0; role < ROLE_COUNT; role++) {
		char row[EVENT_COUNT + 1] = "";

		for (enum sm_event event = 0; event < EVENT_COUNT; event++)
			row[event] = letters[sm_next(role, event)];
		if (strcmp(row, expected[role]) != 0)
			fail_msg("role %c goes to %s, not %s", letters[role], row, expected[role]);
	}
}

static void only_a_won_election_lets_a_manager_write(void **state)
{
	for (enum sm_role role = ROLE_NOT_ACTIVE; role < ROLE_COUNT; role++) {
		for (enum sm_event event = 0; event < EVENT_COUNT; event++) {
			enum sm_role next = sm_next(role, event);

			if (next == ROLE_MASTER)
				assert_int_equal(event, EVENT_ELECTION_WON);
			if (sm_state_of(next) == SM_MASTER && sm_state_of(role) != SM_MASTER) {
				assert_int_equal(event, EVENT_ELECTION_WON);
				assert_int_equal(sm_state_of(role), SM_DISCOVERING);
			}
		}
	}
}

/* The numbers are those of SMInfo's SMState. */
static void each_role_shows_its_state(void **state)
{
	assert_int_equal(sm_state_of(ROLE_NOT_ACTIVE), 0);
	assert_int_equal(sm_state_of(ROLE_DISCOVERING), 1);
	assert_int_equal(sm_state_of(ROLE_TAKING_OVER), 1);
	assert_int_equal(sm_state_of(ROLE_STANDBY), 2);
	assert_int_equal(sm_state_of(ROLE_LOCKED_OUT), 2);
	assert_int_equal(sm_state_of(ROLE_MASTER), 3);
	assert_int_equal(sm_state_of(ROLE_MASTER_IN_DOUBT), 3);
	assert_int_equal(sm_state_of(ROLE_MASTER_CONTESTED), 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_pair_gives_its_role),
		cmocka_unit_test(only_a_won_election_lets_a_manager_write),
		cmocka_unit_test(each_role_shows_its_state),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
