/* guid2lid and guid2mkey into a state directory, which is then read as the daemon reads it. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/manager/key_history.h"
#include "store/store.h"
#include "tests/unit/config/config_rig.h"
#include "tests/unit/ctl/import_rig.h"
#include "tests/unit/scratch.h"
#include "tests/unit/unit.h"
#include "util/alloc.h"

static struct guid2lid guid2lid;
static struct key_history keys;
static struct error err;

static int import(const char *lids, const char *m_keys)
{
	conf_write("o.conf", "lmc 1\n");
	conf_write("guid2lid", lids);
	unlink("guid2mkey");
	if (m_keys)
		conf_write("guid2mkey", m_keys);
	return import_run("--cache . --state-dir state o.conf");
}

static struct store *open_state(void)
{
	struct store *store = store_open("state", NULL, &guid2lid, &err);

	assert_non_null(store);
	keys = (struct key_history){ 0 };
	assert_int_equal(key_history_load(&keys, store, &err), 0);
	return store;
}

static void close_state(struct store *store)
{
	store_close(store);
	guid2lid_release(&guid2lid);
	guid2lid = (struct guid2lid){ 0 };
}

static void assert_lease(uint64_t guid, uint32_t lid, unsigned lmc)
{
	const struct lid_lease *lease = guid2lid_find(&guid2lid, guid);

	assert_int_equal(lease ? lease->lid : 0, lid);
	assert_int_equal(lease ? lease->lmc : 0, lmc);
}

static void lids_and_keys_arrive(void **state)
{
	assert_int_equal(import("\xef\xbb\xbf"
				"0xf452140300000010 0x0001 0x0001\r\n\r\n"
				"0x20\t0x0008\t0x000b\n\n0x30 0xbfff 0xbfff",
				"0x20 0xabcdef\n\n0x30 0x0\n\n0x40 0xabcdef\n\n0x50 0x77\n"),
			 0);
	assert_contains(import_yaml, "/state\n");
	assert_contains(import_notes, "ports have LMC 2 here, but lmc is 1");
	assert_null(strstr(import_notes, "abcdef"));

	struct store *store = open_state();

	assert_int_equal(guid2lid.count, 3);
	assert_lease(0xf452140300000010, 1, 0);
	assert_lease(0x20, 8, 2);
	assert_lease(0x30, 0xbfff, 0);
	key_history_advance(&keys, &(struct config){ 0 });
	assert_int_equal(keys.earlier_count, 2);
	assert_int_equal(keys.earlier[0], 0xabcdef);
	assert_int_equal(keys.earlier[1], 0x77);
	close_state(store);
}

static void what_the_state_holds_stays(void **state)
{
	struct store *store = open_state();
	struct journal rows = { .is_whole = true };

	guid2lid_set(&guid2lid, &(struct lid_lease){ .port_guid = 0x10, .lid = 4, .lmc = 1 });
	assert_int_equal(store_put_now(store, store_lids(&guid2lid, "general"), &err), 0);
	assert_true(key_history_advance(&keys, &(struct config){ .m_key = 0x55 }));
	assert_int_equal(store_put_now(store, key_history_write(&keys), &err), 0);
	assert_int_equal(store_put_now(store, store_rows(&rows), &err), 0);
	store_mark_clean_stop(store, 99);
	close_state(store);

	for (int round = 0; round < 2; round++)
		assert_int_equal(
			import("0x10 2 3\n0x20 5 5\n0x30 6 7\n0x40 7 7\n", "1 0x66\n2 0x55\n"), 0);
	assert_contains(import_notes, "guid2lid:1: 0x0000000000000010 is left out: the port has");
	assert_contains(import_notes, "guid2lid:2: 0x0000000000000020 is left out: another port");
	assert_contains(import_notes, ": 0; there already: 1; left out: 3");

	store = open_state();
	assert_int_equal(guid2lid.count, 2);
	assert_lease(0x10, 4, 1);
	assert_lease(0x30, 6, 1);
	assert_int_equal(keys.current, 0x55);
	assert_int_equal(keys.earlier_count, 1);
	assert_string_equal(store_choice(store), "general");
	assert_int_equal(store_clean_stop(store), 99);
	close_state(store);
}

static void a_bad_line_stores_nothing(void **state)
{
	static const char *const lines[] = { "0x20 2",	 "0x20 2 2 2",	       "0 2 2",
					     "0x20 0 0", "0x20 3 2",	       "0x20 2 4",
					     "0x20 3 4", "0x20 0xc000 0xc000", "0x20 256 511",
					     "leaf 2 2" };

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		char *text = xasprintf("0x10 1 1\n\n%s\n", lines[i]);

		assert_int_equal(import(text, NULL), 1);
		assert_contains(import_notes, "guid2lid:3: ");
		free(text);
	}
	assert_int_equal(import("0x10 1 1\n", "0x10 0xabcdefg\n"), 1);
	assert_string_equal(import_notes,
			    "weftctl: ./guid2mkey:1: expected a port GUID and its M_Key\n");
	assert_int_equal(import("0x10 1 1\n", "1 1\n2 2\n3 3\n4 4\n5 5\n6 6\n7 7\n8 8\n9 9\n"), 1);
	assert_contains(import_notes, "guid2mkey:9: ports have more than 8 different M_Keys");
	assert_string_equal(import_yaml, "");
	assert_int_equal(access("state", F_OK), -1);
}

static void no_stored_key_is_pushed_out(void **state)
{
	assert_int_equal(import("", "1 1\n2 2\n3 3\n4 4\n5 5\n6 6\n7 7\n8 8\n"), 0);
	assert_int_equal(import("0x10 1 1\n", "1 9\n"), 1);
	assert_contains(import_notes, "more than 8 M_Keys between them");

	struct store *store = open_state();

	assert_int_equal(keys.earlier_count, 8);
	assert_int_equal(keys.earlier[7], 8);
	assert_int_equal(guid2lid.count, 0);
	close_state(store);
}

static void a_directory_in_use_or_none_is_refused(void **state)
{
	struct store *store = open_state();

	assert_int_equal(import("0x10 1 1\n", NULL), 1);
	assert_contains(import_notes, "a weftd is using state; stop it");
	close_state(store);
	assert_int_equal(import_run("--cache . o.conf"), 2);
	assert_contains(import_notes, "--cache needs --state-dir");
	assert_int_equal(import_run("--cache absent --state-dir state o.conf"), 1);
	assert_contains(import_notes, "absent/guid2lid: No such file");
}

static void the_directory_above_a_ports_state_is_refused(void **state)
{
	static const char mark[] = "mlx5_0:1 0xa\n";

	assert_int_equal(mkdir("state", 0700) || mkdir("state/mlx5_0:1", 0700), 0);
	scratch_write("state/mlx5_0:1/port", mark, strlen(mark));
	assert_int_equal(import("0x10 1 1\n", NULL), 1);
	assert_contains(import_notes, "keeps its state in state/mlx5_0:1,");
	assert_int_equal(access("state/weft.db", F_OK), -1);
}

static void root_writes_as_the_owner(void **state)
{
	enum { OWNER = 12345 };
	struct stat status;

	if (chmod(".", 0755) || mkdir("state", 0700) || chown("state", OWNER, OWNER))
		skip(); /* Only root can chown() a directory to another user. */
	assert_int_equal(import("0x10 1 1\n", "0x10 5\n"), 0);
	assert_true(stat("state/weft.db", &status) == 0 && status.st_uid == OWNER);
	assert_true(stat("state/m_keys", &status) == 0 && status.st_uid == OWNER);
	assert_int_equal(geteuid(), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(lids_and_keys_arrive),
		scratch_test(what_the_state_holds_stays),
		scratch_test(a_bad_line_stores_nothing),
		scratch_test(no_stored_key_is_pushed_out),
		scratch_test(a_directory_in_use_or_none_is_refused),
		scratch_test(the_directory_above_a_ports_state_is_refused),
		scratch_test(root_writes_as_the_owner),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
