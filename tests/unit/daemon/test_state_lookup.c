#include "tests/unit/unit.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "daemon/state_lookup.h"
#include "store/database.h"
#include "tests/unit/mad/fake_umad.h"
#include "tests/unit/scratch.h"
#include "util/alloc.h"

#define ROOT "state"
#define FIRST "mlx5_0:1"
#define SECOND "mlx5_1:1"

static struct state_lookup lookup = { .root = ROOT };
static struct port_choice choice;
static struct error err;

static int set_up(void **state)
{
	scratch_enter(state);
	fake_umad_reset();
	return mkdir(ROOT, 0700);
}

/* The host has these GUIDs as mlx5_0:1 and mlx5_1:1; 0 ends the list. */
static void have_ports(uint64_t first, uint64_t second)
{
	fake_umad.ports[0] = (struct fake_port){ first ? "mlx5_0" : NULL, 1, first, .link = true };
	fake_umad.ports[1] =
		(struct fake_port){ second ? "mlx5_1" : NULL, 1, second, .link = true };
}

static void mark(const char *directory, const char *text)
{
	char *path = xasprintf("%s/port", directory);

	mkdir(directory, 0700);
	scratch_write(path, text, strlen(text));
	free(path);
}

/* With no lease, this is what a daemon leaves that never had a port. With one, an import. */
static void put_lids(const char *directory, size_t count)
{
	mkdir(directory, 0700);

	struct database *database = database_open(directory, &err);

	assert_int_equal(database_put_lids(database,
					   &(struct lid_lease){ .port_guid = 7, .lid = 3 }, count,
					   &err),
			 0);
	database_close(database);
}

static int start(const char *directory, const char *port, uint64_t guid)
{
	int rc, changes = 0;

	snprintf(lookup.directory, PATH_MAX, "%s", directory);
	while ((rc = state_lookup_run(&lookup, (struct port_wish){ port, guid }, &choice, &err)) ==
	       -ESTALE)
		assert_int_equal(++changes, 1);
	return rc;
}

#define start_plain(port) start(ROOT, port, 0)
#define start_instance(port) start(ROOT "/" port, port, 0)

static void new_ports_get_the_usual_places(void **state)
{
	have_ports(0xa, 0xb);
	assert_int_equal(start_plain(""), 0);
	assert_string_equal(lookup.directory, ROOT);
	mark(ROOT, FIRST " 0xa\n");
	put_lids(ROOT, 1);
	assert_int_equal(start_instance(SECOND), 0);
	assert_string_equal(lookup.directory, ROOT "/" SECOND);
}

static void state_is_found_by_guid_whatever_the_names(void **state)
{
	have_ports(0xa, 0xb);
	mark(ROOT "/ibp3s0:1", "ibp3s0:1 0xa\n");
	put_lids(ROOT, 0);
	assert_int_equal(start_instance(FIRST), 0);
	assert_string_equal(lookup.directory, ROOT "/ibp3s0:1");
	assert_int_equal(start_plain(""), 0);
	assert_string_equal(lookup.directory, ROOT "/ibp3s0:1");
	mark(ROOT, SECOND " 0xb\n");
	assert_int_equal(start_instance(SECOND), 0);
	assert_string_equal(lookup.directory, ROOT);
	assert_int_equal(start(ROOT, "", 0xa), 0);
	assert_string_equal(lookup.directory, ROOT "/ibp3s0:1");
}

static void state_is_found_by_name_while_the_device_is_absent(void **state)
{
	mark(ROOT, FIRST " 0xa\n");
	assert_int_equal(start_instance(FIRST), -ENODEV);
	assert_string_equal(lookup.directory, ROOT);
	assert_int_equal(start_instance(SECOND), -ENODEV);
	assert_string_equal(lookup.directory, ROOT "/" SECOND);
}

static void waits_for_the_port_that_its_state_names(void **state)
{
	have_ports(0xa, 0);
	mark(ROOT, SECOND " 0xb\n");
	assert_int_equal(start_plain(""), -ENODEV);
	assert_contains(err.text, "waiting for port mlx5_1:1");
	assert_contains(err.text, "name the new one with `port`");
	assert_contains(err.text, "mlx5_0:1 is 0x000000000000000a");
	fake_umad.ports[1] = (struct fake_port){ "mlx5_2", 1, 0xb, .link = false };
	assert_int_equal(start_plain(""), 0);
	assert_string_equal(port_mark_of(&choice).name, "mlx5_2:1");
}

static void a_device_alone_means_the_same_port_of_it(void **state)
{
	fake_umad.ports[0] = (struct fake_port){ "mlx4_0", 1, 0xa, .link = true };
	fake_umad.ports[1] = (struct fake_port){ "mlx4_0", 2, 0xb, .link = false };
	mark(ROOT, "mlx4_0:2 0xb\n");
	assert_int_equal(start_plain("mlx4_0"), 0);
	assert_int_equal(choice.guid, 0xb);
}

static void replaced_adapters_inherit_the_state_of_their_names(void **state)
{
	have_ports(0xc, 0xd);
	mark(ROOT, FIRST " 0xa\n");
	mark(ROOT "/" SECOND, SECOND " 0xb\n");
	mark(ROOT "/copy", SECOND " 0xb\n");
	assert_int_equal(start_instance(FIRST), 0);
	assert_string_equal(lookup.directory, ROOT);
	assert_int_equal(start_instance(SECOND), 0);
	assert_string_equal(lookup.directory, ROOT "/" SECOND);
	assert_int_equal(start_plain(FIRST), 0);
	assert_string_equal(lookup.directory, ROOT);
	assert_int_equal(start(ROOT, "", 0xc), 0);
	assert_string_equal(lookup.directory, ROOT);
}

static void a_replacement_with_a_new_name_does_not_start_empty(void **state)
{
	have_ports(0xc, 0);
	mark(ROOT "/ibp3s0:1", "ibp3s0:1 0xa\n");
	assert_int_equal(start_plain(""), -ENODEV);
	put_lids(ROOT "/" FIRST, 0);
	assert_int_equal(start_instance(FIRST), -ENODEV);
	assert_contains(err.text, "write \"mlx5_0:1 0x000000000000000c\" into state/ibp3s0:1/port");

	/* The other adapter was only late. */
	have_ports(0xc, 0xa);
	assert_int_equal(start_instance(FIRST), 0);
	assert_string_equal(lookup.directory, ROOT "/" FIRST);

	have_ports(0xc, 0);
	mark(ROOT "/ibp3s0:1", "mlx5_0:1 0x000000000000000c\n");
	assert_int_equal(start_instance(FIRST), 0);
	assert_string_equal(lookup.directory, ROOT "/ibp3s0:1");
}

static void renumbered_devices_are_refused(void **state)
{
	have_ports(0xb, 0xa);
	mark(ROOT "/" FIRST, FIRST " 0xa\n");
	assert_int_equal(start_instance(FIRST), -EEXIST);
	assert_contains(err.text, "was mlx5_0:1 and is now mlx5_1:1");
	mark(ROOT "/" SECOND, SECOND " 0xb\n");
	assert_int_equal(start_instance(FIRST), -EEXIST);

	/* The first adapter has died, and the second has taken its name. */
	have_ports(0xb, 0);
	assert_int_equal(start_instance(FIRST), -EEXIST);
	assert_contains(err.text, "was mlx5_0:1 and is now absent");

	assert_int_equal(rename(ROOT "/" FIRST, ROOT "/dead"), 0);
	assert_int_equal(rename(ROOT "/" SECOND, ROOT "/" FIRST), 0);
	assert_int_equal(start_instance(FIRST), 0);
	assert_string_equal(lookup.directory, ROOT "/" FIRST);
}

static void renumbered_devices_keep_their_state_once_it_is_renamed(void **state)
{
	have_ports(0xb, 0xa);
	mark(ROOT, SECOND " 0xa\n");
	mark(ROOT "/" FIRST, FIRST " 0xb\n");
	assert_int_equal(start_instance(SECOND), 0);
	assert_string_equal(lookup.directory, ROOT);
	assert_int_equal(start_instance(FIRST), 0);
	assert_string_equal(lookup.directory, ROOT "/" FIRST);
}

static void the_state_of_a_port_that_is_present_goes_to_no_other(void **state)
{
	have_ports(0xa, 0xb);
	mark(ROOT, FIRST " 0xa\n");
	put_lids(ROOT, 1);
	assert_int_equal(start_plain(SECOND), -EEXIST);
	assert_contains(err.text, "delete state/port");
	assert_int_equal(remove(ROOT "/port"), 0);
	assert_int_equal(start_plain(SECOND), 0);
}

static void an_import_is_not_passed_over(void **state)
{
	put_lids(ROOT, 1);
	assert_int_equal(start_instance(FIRST), -EEXIST);
	assert_contains(err.text, "state that no port has used yet");
	have_ports(0xa, 0xb);
	assert_int_equal(start_instance(FIRST), -EEXIST);
	assert_int_equal(start_plain(""), 0);
	put_lids(ROOT "/" FIRST, 0);
	assert_int_equal(start_instance(FIRST), -EEXIST);
	assert_contains(err.text, "move its files to state/mlx5_0:1");

	mark(ROOT "/" FIRST, FIRST " 0xa\n");
	assert_int_equal(start_plain(""), -EEXIST);
	assert_contains(err.text, "both state/mlx5_0:1 and state hold state");
}

static void unused_state_goes_to_the_port_that_it_is_named_after(void **state)
{
	have_ports(0xa, 0xb);
	put_lids(ROOT "/" FIRST, 1);
	assert_int_equal(start_plain(""), 0);
	assert_string_equal(lookup.directory, ROOT "/" FIRST);
	assert_int_equal(start_instance("mlx5_0"), 0);
	assert_string_equal(lookup.directory, ROOT "/" FIRST);
	assert_int_equal(start_instance(SECOND), 0);
	assert_string_equal(lookup.directory, ROOT "/" SECOND);

	mark(ROOT, FIRST " 0xa\n");
	assert_int_equal(start_plain(""), -EEXIST);
	assert_contains(err.text, "both state and state/mlx5_0:1");
}

static void unused_state_that_may_be_the_ports_prevents_an_empty_start(void **state)
{
	have_ports(0xa, 0xb);
	put_lids(ROOT "/" SECOND, 1);
	assert_int_equal(start_plain(""), -EEXIST);
	assert_contains(err.text, "Name the port");
	assert_int_equal(start_plain(FIRST), 0);
	put_lids(ROOT "/ibp3s0:1", 1);
	assert_int_equal(start_instance(FIRST), -EEXIST);
	assert_contains(err.text, "state/ibp3s0:1 has state that no port has used");
	assert_int_equal(start_instance(SECOND), 0);
}

static void neither_of_two_copies_is_guessed(void **state)
{
	have_ports(0xa, 0);
	mark(ROOT "/one", FIRST " 0xa\n");
	mark(ROOT "/two", FIRST " 0xa\n");
	assert_int_equal(start_instance(FIRST), -EEXIST);
	assert_contains(err.text, "hold state for port mlx5_0:1");
}

static void a_move_that_release_0_1_0_left_half_done_is_refused(void **state)
{
	have_ports(0xa, 0);
	mark(ROOT, FIRST " 0xa\n");
	put_lids(ROOT "/" FIRST ".new", 1);
	assert_int_equal(start_instance(FIRST), -EEXIST);
	assert_contains(err.text, "cut short");
	assert_int_equal(rename(ROOT "/" FIRST ".new", ROOT "/" FIRST), 0);
	assert_int_equal(start_instance(FIRST), -EEXIST);
	assert_contains(err.text, "both state and state/mlx5_0:1");
}

#define lookup_test(test) cmocka_unit_test_setup_teardown(test, set_up, scratch_leave)

int main(void)
{
	const struct CMUnitTest tests[] = {
		lookup_test(new_ports_get_the_usual_places),
		lookup_test(state_is_found_by_guid_whatever_the_names),
		lookup_test(state_is_found_by_name_while_the_device_is_absent),
		lookup_test(waits_for_the_port_that_its_state_names),
		lookup_test(a_device_alone_means_the_same_port_of_it),
		lookup_test(replaced_adapters_inherit_the_state_of_their_names),
		lookup_test(a_replacement_with_a_new_name_does_not_start_empty),
		lookup_test(renumbered_devices_are_refused),
		lookup_test(renumbered_devices_keep_their_state_once_it_is_renamed),
		lookup_test(the_state_of_a_port_that_is_present_goes_to_no_other),
		lookup_test(an_import_is_not_passed_over),
		lookup_test(unused_state_goes_to_the_port_that_it_is_named_after),
		lookup_test(unused_state_that_may_be_the_ports_prevents_an_empty_start),
		lookup_test(neither_of_two_copies_is_guessed),
		lookup_test(a_move_that_release_0_1_0_left_half_done_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
