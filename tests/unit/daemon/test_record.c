/* The record: its text, its versions, and what becomes of edits that two managers were given. */
#include <errno.h>
#include <stdlib.h>

#include "config/partition.h"
#include "daemon/partitions/policy_edit.h"
#include "daemon/record/record_merge.h"
#include "daemon/record/record_policy.h"
#include "store/record_file.h"
#include "tests/unit/unit.h"
#include "util/alloc.h"

enum { A = 0x100, B = 0x200, MERGER = 0x300 };

static struct error err;
static struct record sides[2];
static struct conflicts conflicts;

static void replace(struct record *record, struct record next)
{
	record_release(record);
	*record = next;
}

/* `words` is a partition's name and then its members, as for weftctl. */
static void edit(int side, enum edit_verb verb, uint16_t pkey, const char *words)
{
	char *copy = xstrdup(words), *rest = copy, *name = strsep(&rest, " ");
	struct member_list list = { 0 };

	while (rest)
		assert_int_equal(member_parse(&list, strsep(&rest, " "), MEMBER_FULL, NULL, &err),
				 0);

	struct policy *now = record_policy(&sides[side], &err),
		      *none = policy_create(NULL, 0, &err);
	struct policy *next;
	int rc = policy_apply(
		now, none,
		&(struct policy_edit){
			verb, { name, pkey, .members = list.members, .member_count = list.count } },
		&next, &err);
	struct record draft = record_begin(&sides[side], side ? B : A);

	assert_int_equal(rc, 0);
	record_set_policy(&draft, next);
	replace(&sides[side], draft);
	policy_put(next);
	policy_put(none);
	policy_put(now);
	free(list.members);
	free(copy);
}

static void drain(int side, uint64_t guid, bool is_drained)
{
	struct record draft = record_begin(&sides[side], side ? B : A);

	(is_drained ? record_put
		    : record_remove)(&draft, &(struct record_item){ ITEM_DRAIN, .guid = guid });
	record_end(&draft);
	replace(&sides[side], draft);
}

static int set_up(void **state)
{
	edit(0, EDIT_ADD, 0, "Default all=limited");
	edit(0, EDIT_CREATE, 0x30, "red 0x1 0x2");
	drain(0, 0x9, true);
	sides[1] = record_copy(&sides[0]);
	return 0;
}

static int tear_down(void **state)
{
	record_release(&sides[0]);
	record_release(&sides[1]);
	return 0;
}

/*
 * `expected` has a letter for each of the ports 1 to 5: F for full, l for limited, and a dot for no
 * membership.
 */
static void assert_grants(const struct record *record, uint16_t pkey, const char *expected)
{
	struct policy *policy = record_policy(record, &err);
	char actual[] = ".....";

	assert_non_null(policy);
	for (size_t port = 1; port < sizeof(actual); port++) {
		uint16_t keys[8];

		for (size_t i = policy_keys(policy,
					    &(struct policy_subject){ port, port, .node_type = 1 },
					    keys, ARRAY_SIZE(keys));
		     i--;)
			if ((keys[i] & PKEY_DEFAULT) == pkey)
				actual[port - 1] = keys[i] & PKEY_FULL ? 'F' : 'l';
	}
	policy_put(policy);
	assert_string_equal(actual, expected);
}

/* Checks that the merge gives this result, whichever side performs it. */
static void assert_merge(uint16_t pkey, const char *expected, bool has_conflict)
{
	assert_int_equal(record_order(&sides[0], &sides[1]), RECORD_DIVERGED);
	for (int side = 0; side < 2; side++) {
		conflicts = (struct conflicts){ 0 };

		struct record merged =
			record_merge(&sides[side], &sides[!side], MERGER, &conflicts);

		assert_grants(&merged, pkey, expected);
		assert_int_equal(conflicts.count > 0, has_conflict);
		assert_int_equal(record_order(&merged, &sides[0]), RECORD_NEWER);
		assert_int_equal(record_order(&sides[1], &merged), RECORD_OLDER);
		record_release(&merged);
	}
}

static void edits_of_different_members_both_stay(void **state)
{
	edit(0, EDIT_REMOVE, 0, "red 0x1");
	edit(0, EDIT_ADD, 0, "red 0x3");
	edit(1, EDIT_ADD, 0, "red 0x4=limited");
	edit(1, EDIT_CREATE, 0x31, "blue 0x5");
	assert_merge(0x30, ".FFl.", false);
	assert_merge(0x31, "....F", false);
}

static void of_one_member_the_lesser_grant_stays(void **state)
{
	edit(0, EDIT_REMOVE, 0, "red 0x1");
	edit(1, EDIT_ADD, 0, "red 0x1=both");
	edit(0, EDIT_ADD, 0, "red 0x3=limited");
	edit(1, EDIT_ADD, 0, "red 0x3");
	assert_merge(0x30, ".Fl..", true);
	assert_contains(conflicts.first.text, "member 0x0000000000000001 of partition 0x0030");
}

static void an_exception_to_all_grants_less_than_its_removal(void **state)
{
	edit(0, EDIT_ADD, 0, "red all 0x3=limited");
	replace(&sides[1], record_copy(&sides[0]));
	edit(0, EDIT_REMOVE, 0, "red 0x3");
	edit(1, EDIT_ADD, 0, "red 0x3");
	edit(1, EDIT_ADD, 0, "red 0x3=limited");
	assert_merge(0x30, "FFlFF", true);
}

static void all_does_not_undo_a_removal(void **state)
{
	edit(0, EDIT_REMOVE, 0, "red 0x1");
	edit(1, EDIT_ADD, 0, "red all");
	assert_merge(0x30, ".F...", true);
}

static void a_deletion_wins_over_a_new_member(void **state)
{
	edit(0, EDIT_DELETE, 0, "red");
	edit(1, EDIT_ADD, 0, "red 0x3");
	assert_merge(0x30, ".....", true);
}

static void a_member_of_a_deleted_tenant_stays_out_of_the_next(void **state)
{
	edit(0, EDIT_DELETE, 0, "red");
	edit(0, EDIT_CREATE, 0x30, "red 0x5");
	edit(1, EDIT_ADD, 0, "red 0x3");
	assert_merge(0x30, "....F", true);
}

static void two_tenants_with_one_key_are_not_joined(void **state)
{
	edit(0, EDIT_CREATE, 0x31, "blue 0x1 0x2 0x3");
	edit(1, EDIT_CREATE, 0x31, "green 0x4 0x5");
	assert_merge(0x31, "...FF", true);
}

static void one_tenant_made_twice_has_the_members_in_common(void **state)
{
	edit(0, EDIT_CREATE, 0x31, "blue 0x1 0x2");
	edit(1, EDIT_CREATE, 0x31, "blue 0x1 0x2");
	assert_merge(0x31, "FF...", false);
	edit(0, EDIT_ADD, 0, "blue 0x3");
	edit(1, EDIT_ADD, 0, "blue 0x4");
	assert_merge(0x31, "FF...", true);
}

static void two_tenants_with_one_name_both_stay(void **state)
{
	edit(0, EDIT_CREATE, 0x31, "blue 0x1");
	edit(1, EDIT_CREATE, 0x32, "Blue 0x2");
	assert_merge(0x31, "F....", true);
	assert_merge(0x32, ".F...", true);
}

static void a_member_added_under_the_former_name_stays(void **state)
{
	edit(0, EDIT_CREATE, 0x31, "blue 0x1");
	edit(1, EDIT_CREATE, 0x32, "blue 0x2");
	replace(&sides[0], record_merge(&sides[0], &sides[1], A, &conflicts));
	edit(1, EDIT_ADD, 0, "blue 0x3");
	assert_merge(0x32, ".FF..", false);
}

static void a_drain_wins_over_its_end(void **state)
{
	drain(0, 0x9, false);
	drain(1, 0x9, true);
	assert_merge(0x30, "FF...", true);
	for (int side = 0; side < 2; side++) {
		struct record merged =
			record_merge(&sides[side], &sides[!side], MERGER, &conflicts);

		assert_non_null(
			record_get(&merged, &(struct record_item){ ITEM_DRAIN, .guid = 0x9 }));
		record_release(&merged);
	}
}

static void a_removal_holds_after_it_is_forgotten(void **state)
{
	edit(0, EDIT_REMOVE, 0, "red 0x1");
	record_drop_item(&sides[0],
			 record_find(&sides[0], &(struct record_item){ ITEM_MEMBER, .scope = 0x30,
								       .guid = 1 }));
	record_end(&sides[0]);
	edit(1, EDIT_ADD, 0, "red 0x3");
	assert_merge(0x30, ".FF..", false);
}

static void the_text_reads_back_and_shows_any_damage(void **state)
{
	struct guid2lid guid2lid = { 0 }, read = { 0 };
	struct record_extras extras = { .guid2lid = &read };
	struct record copy;

	guid2lid_set(&guid2lid, &(struct lid_lease){ 0xf1, 3, 8, .lmc = 2 });

	char *text = record_encode(&sides[0], &(struct record_extras){ true, &guid2lid });
	size_t length = strlen(text);

	assert_int_equal(record_decode(text, length, &copy, &extras, &err), 0);
	assert_true(extras.overrides_file);

	char *again = record_encode(&copy, &extras);

	assert_string_equal(again, text);
	assert_grants(&copy, 0x30, "FF...");
	record_release(&copy);
	for (size_t at = 0; at < length - 1; at++) {
		assert_true(record_decode(text, at, &copy, NULL, &err) < 0);
		text[at] ^= 1;
		assert_true(record_decode(text, length, &copy, NULL, &err) < 0);
		text[at] ^= 1;
	}
	assert_true(record_decode("weft-record 2\n", 14, &copy, NULL, &err) < 0);
	assert_contains(err.text, "newer release");
	guid2lid_release(&guid2lid);
	guid2lid_release(&read);
	free(again);
	free(text);
}

static void items_that_make_no_policy_are_refused(void **state)
{
	char no_groups[] = "2 0 1 0:ipoib", no_name[] = "2 0 0 0", namesake[] = "2 0 0 0:red";
	const struct record_item items[] = {
		{ ITEM_PARTITION, .scope = 0x40 },
		{ ITEM_PARTITION, .scope = 0x40, .text = no_groups },
		{ ITEM_PARTITION, .scope = 0x40, .text = no_name },
		{ ITEM_PARTITION, .scope = 0x40, .text = namesake },
		{ ITEM_MEMBER, .scope = 0x40, .guid = 1, .level = MEMBER_BOTH + 1 },
		{ ITEM_MEMBER, MEMBER_SELF + 1, .scope = 0x30 },
		{ ITEM_MEMBER, MEMBER_GUID, .scope = 0x30 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(items); i++) {
		struct record draft = record_begin(&sides[0], A);

		record_put(&draft, &items[i]);
		record_end(&draft);
		assert_null(record_policy(&draft, &err));
		record_release(&draft);
	}
}

static void a_partition_too_many_is_a_limit(void **state)
{
	struct partition *list = xcalloc(POLICY_MAX_PARTITIONS, sizeof(*list));

	for (unsigned i = 0; i < POLICY_MAX_PARTITIONS; i++)
		list[i] = (struct partition){ xasprintf("p%u", i), PKEY_DEFAULT - i,
					      .origin = ORIGIN_RUN_TIME };

	struct policy *full = policy_create(list, POLICY_MAX_PARTITIONS, &err), *next;
	const struct policy_edit one_more = { EDIT_CREATE, { (char *)"red", .pkey = 1 } };

	assert_int_equal(policy_apply(full, full, &one_more, &next, &err), -E2BIG);
	policy_put(full);
	for (unsigned i = 0; i < POLICY_MAX_PARTITIONS; i++)
		free(list[i].name);
	free(list);
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(edits_of_different_members_both_stay),
		TEST(of_one_member_the_lesser_grant_stays),
		TEST(an_exception_to_all_grants_less_than_its_removal),
		TEST(all_does_not_undo_a_removal),
		TEST(a_deletion_wins_over_a_new_member),
		TEST(a_member_of_a_deleted_tenant_stays_out_of_the_next),
		TEST(two_tenants_with_one_key_are_not_joined),
		TEST(one_tenant_made_twice_has_the_members_in_common),
		TEST(two_tenants_with_one_name_both_stay),
		TEST(a_member_added_under_the_former_name_stays),
		TEST(a_drain_wins_over_its_end),
		TEST(a_removal_holds_after_it_is_forgotten),
		TEST(the_text_reads_back_and_shows_any_damage),
		TEST(items_that_make_no_policy_are_refused),
		TEST(a_partition_too_many_is_a_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
