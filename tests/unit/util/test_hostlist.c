#include "util/hostlist.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/unit/unit.h"
#include "util/rng.h"

static void expect(const char *text, const char *expected)
{
	struct hostlist list = { 0 };
	struct error err, names = { "" };

	assert_int_equal(hostlist_expand(&list, text, &err), 0);
	for (size_t i = 0; i < list.count; i++)
		error_format(&names, "%s%s%s", names.text, i ? " " : "", list.names[i]);
	assert_string_equal(names.text, expected);
	hostlist_release(&list);
}

static void expect_refusal(const char *text, int code, const char *words)
{
	struct hostlist list = { 0 };
	struct error err;

	assert_int_equal(hostlist_expand(&list, text, &err), code);
	assert_contains(err.text, words);
	hostlist_release(&list);
}

static void names_come_in_slurms_order(void **state)
{
	expect("gpu[08-10,3],login1", "gpu08 gpu09 gpu10 gpu3 login1");
	expect("r[1-2]n[9-10]-ib", "r1n9-ib r1n10-ib r2n9-ib r2n10-ib");
	expect(",a,,b[12],", "a b12");
	expect("rack[a-c]", "rack[a-c]");
}

static void malformed_and_huge_lists_are_refused(void **state)
{
	expect_refusal("gpu[1-", -EINVAL, "expected numbers and ranges");
	expect_refusal("gpu[4-2]", -EINVAL, "ends before it starts");
	expect_refusal("gpu[0-999999999]n[0-999999999]", -E2BIG, "more than 131072 names");
	expect_refusal("[1][1][1][1][1][1][1][1][1][1][1][1][1][1][1][1][1]", -E2BIG, "brackets");
}

static void compressing_and_expanding_gives_the_same_names(void **state)
{
	struct rng rng = { 1 };

	for (int round = 0; round < 500; round++) {
		struct hostlist list = { 0 }, again = { 0 };
		struct error err;
		unsigned number = 7, width = 1, stem = 0;

		for (unsigned count = rng_below(&rng, 12); count--;) {
			char name[32];

			number = rng_below(&rng, 4) ? number + 1 : rng_below(&rng, 102);
			width = rng_below(&rng, 5) ? width : rng_below(&rng, 4);
			stem = rng_below(&rng, 5) ? stem : rng_below(&rng, 2);
			snprintf(name, sizeof(name), "%s%0*u%s", stem ? "a" : "b-", (int)width,
				 number, rng_below(&rng, 9) ? "" : "x");
			hostlist_add(&list, name);
		}

		char *text = hostlist_compress(&list);

		assert_int_equal(hostlist_expand(&again, text, &err), 0);
		assert_int_equal(again.count, list.count);
		for (size_t i = 0; i < list.count; i++)
			assert_string_equal(again.names[i], list.names[i]);
		free(text);
		hostlist_release(&list);
		hostlist_release(&again);
	}
}

static void neighbours_share_their_brackets(void **state)
{
	struct hostlist list = { 0 };
	struct error err;

	assert_int_equal(hostlist_expand(&list, "g08,g09,g10,g12,login,h1", &err), 0);

	char *text = hostlist_compress(&list);

	assert_string_equal(text, "g[08-10,12],login,h1");
	free(text);
	hostlist_release(&list);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_come_in_slurms_order),
		cmocka_unit_test(malformed_and_huge_lists_are_refused),
		cmocka_unit_test(compressing_and_expanding_gives_the_same_names),
		cmocka_unit_test(neighbours_share_their_brackets),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
