#include "tests/unit/unit.h"

#include <fnmatch.h>
#include <stdio.h>

#include "util/alloc.h"
#include "util/name_pattern.h"
#include "util/rng.h"

static const char *const names[] = { "gpu1",  "gpu2",	     "gpu9",   "gpu01",	  "gpu09",
				     "gpu10", "gpu11 HCA-1", "gpu12",  "gpu13",	  "gpu100",
				     "r1n2",  "r2n10",	     "c01-ib", "rack-b7", "a[1]" };

static void brackets_are_a_hostlist(void **state)
{
	static const char *const cases[][2] = {
		{ "gpu[10-12]", "gpu10;gpu11 HCA-1;gpu12;" },
		{ "GPU[1-10]", "gpu1;gpu2;gpu9;gpu10;" },
		{ "gpu[01-10]", "gpu01;gpu09;gpu10;" },
		{ "gpu[09-100]", "gpu09;gpu10;gpu11 HCA-1;gpu12;gpu13;gpu100;" },
		{ "gpu[2,09,12-13]", "gpu2;gpu09;gpu12;gpu13;" },
		{ "gpu0[1-4]", "gpu01;" },
		{ "gpu[0-1][0-1]", "gpu01;gpu10;gpu11 HCA-1;" },
		{ "gpu[9-11] hca-[1]", "gpu11 HCA-1;" },
		{ "r[1-10]n[2-10]", "r1n2;r2n10;" },
		{ "c[01-12]*", "c01-ib;" },
		{ "*n[3-10]", "r2n10;" },
		{ "rack-[A-C]?", "rack-b7;" },
		{ "rack-[!b]7", "" },
		{ "a\\[1]", "a[1];" },
	};
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char found[200] = "", *end = found;

		assert_int_equal(name_pattern_check(cases[i][0], &err), 0);
		for (size_t k = 0; k < ARRAY_SIZE(names); k++)
			if (name_pattern_matches(cases[i][0], names[k]))
				end += sprintf(end, "%s;", names[k]);
		assert_string_equal(found, cases[i][1]);
	}
}

static void what_could_mean_two_things_is_refused(void **state)
{
	static const char *const cases[][2] = {
		{ "gpu[135]", "any of its digits" },
		{ "gpu[1-12]*", "where they end" },
		{ "*[1-12]", "where they end" },
		{ "gpu[1,10]0", "where they end" },
		{ "[1-12][1-2]", "where they end" },
		{ "gpu[1-35-7]", "as in [1-4,7]" },
		{ "gpu[0-9a-f]", "as in [1-4,7]" },
		{ "gpu[1, 2]", "as in [1-4,7]" },
		{ "gpu[1-]", "as in [1-4,7]" },
		{ "gpu[1,]", "as in [1-4,7]" },
		{ "gpu[1-4", "as in [1-4,7]" },
		{ "gpu[!1]", "or letters" },
		{ "gpu[]", "or letters" },
		{ "gpu[", "or letters" },
		{ "gpu[12-10]", "before it starts" },
		{ "gpu[1-012]", "different widths" },
		{ "gpu[001-12]", "different widths" },
		{ "gpu[1-1234567890]", "9 digits" },
		{ "gpu\\", "backslash" },
	};
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_not_equal(name_pattern_check(cases[i][0], &err), 0);
		assert_contains(err.text, cases[i][1]);
	}
}

static void put_random(char *text, const char *const *pieces, size_t count, struct rng *rng)
{
	*text = '\0';
	for (unsigned length = rng_below(rng, 7); length--;)
		text = stpcpy(text, pieces[rng_below(rng, count)]);
}

static void single_digits_and_wildcards_mean_what_they_do_in_a_shell(void **state)
{
	static const char *const pieces[] = { "a", "B", "1", "2", "*", "?", "[1-2]", "[a]", "\\*" };
	struct rng rng = { 1 };
	struct error err;

	for (unsigned i = 0; i < 100000; i++) {
		char pattern[40], name[40];

		put_random(pattern, pieces, ARRAY_SIZE(pieces), &rng);
		put_random(name, pieces, 5, &rng);
		assert_int_equal(name_pattern_check(pattern, &err), 0);
		if (name_pattern_matches(pattern, name) == !!fnmatch(pattern, name, FNM_CASEFOLD))
			fail_msg("%s and %s", pattern, name);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(brackets_are_a_hostlist),
		cmocka_unit_test(what_could_mean_two_things_is_refused),
		cmocka_unit_test(single_digits_and_wildcards_mean_what_they_do_in_a_shell),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
