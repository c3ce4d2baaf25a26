#include <ctype.h>
#include <stdlib.h>

#include "config/options.h"
#include "mad/encoding.h"
#include "tests/unit/config/config_rig.h"
#include "tests/unit/scratch.h"
#include "tests/unit/unit.h"
#include "util/alloc.h"
#include "util/rng.h"

#define YAML "partitions_file: p.conf\n"

static struct config *load(const char *text)
{
	conf_write("p.conf", text);
	return conf_load(YAML);
}

static void a_file_closes_the_default_partition(void **state)
{
	struct config *config = load("blue=0x8010, ipoib : 2=full, 0x3=limi, 0x4=both, 0x5 ;");

	assert_true(config->policy->is_defined);
	assert_false(config->policy->partitions[0].ipoib);
	conf_assert_keys(config, 1, "ffff");
	conf_assert_keys(config, 2, "7fff 8010");
	conf_assert_keys(config, 3, "7fff 0010");
	conf_assert_keys(config, 4, "7fff 8010 0010");
	conf_assert_keys(config, 5, "7fff 0010");
	conf_assert_keys(config, 6, "7fff");
	config_destroy(config);
}

static void a_second_name_adds_to_the_default_partition(void **state)
{
	struct config *config =
		load("Default=0x7fff, ipoib : ALL=limited;\nadmin=0x7fff : 0x2=full;");

	assert_int_equal(config->policy->count, 1);
	assert_string_equal(config->policy->partitions[0].name, "Default");
	conf_assert_keys(config, 2, "ffff");
	conf_assert_keys(config, 3, "7fff");
	config_destroy(config);
}

static void definitions_merge_and_the_last_word_counts(void **state)
{
	struct config *config =
		load("Default : ALL_SWITCHES=full ;\n"
		     "a=5, defmember=full, indx0 : 0x2,\n 0x3 # note; really\n 0x4\n;"
		     "a = 0x8005, indx0 : 0x3, 0x6=full ; 5,indx0 : SELF ;\n"
		     "a=6 : ALL_CAS, ALL_ROUTERS=full; 0x7: NONE; b=8:;");

	assert_int_equal(config->policy->count, 5);
	assert_string_equal(policy_find(config->policy, 6)->name, "a.0006");
	assert_string_equal(policy_find(config->policy, 7)->name, "0007");
	conf_assert_keys(config, 1, "0005 ffff 0006");
	conf_assert_keys(config, 2, "8005 7fff 0006");
	conf_assert_keys(config, 3, "0005 7fff 0006");
	conf_assert_keys(config, 4, "8005 7fff 0006");
	conf_assert_keys(config, 6, "8005 7fff 0006");
	conf_assert_keys(config, 0xf0, "ffff");
	config_destroy(config);
}

static void groups_are_filled_in(void **state)
{
	struct config *config =
		load("a=2 : mgid=ff15::1,Q_Key=0xdeadbeef,mtu=2,scope=5,scope=8;\n"
		     "a=2, ipoib, rate=7, mtu=5, sl=3, TClass=9, FlowLabel=4 :\n"
		     " mgid=ff12:401b::ffff:ffff\n mgid=ff18:601b::16, sl=1\n ALL;");
	const struct partition *a = policy_find(config->policy, 2);

	assert_true(a->ipoib);
	assert_int_equal(a->sl, 3);
	assert_int_equal(a->group_count, 4);
	conf_assert_mgid(&a->groups[0], "ff12:401b:8002::ffff:ffff");
	assert_int_equal(a->groups[0].mtu, 4096);
	assert_int_equal(a->groups[0].rate_mbps, 32000);
	assert_int_equal(a->groups[0].traffic_class, 9);
	conf_assert_mgid(&a->groups[1], "ff18::1");
	conf_assert_mgid(&a->groups[2], "ff15::1");
	assert_int_equal(a->groups[2].qkey, 0xdeadbeef);
	assert_int_equal(a->groups[2].mtu, 512);
	conf_assert_mgid(&a->groups[3], "ff12:601b:8002::16");
	assert_int_equal(a->groups[3].qkey, 0xb1b);
	assert_int_equal(a->groups[3].sl, 1);
	assert_int_equal(a->groups[3].flow_label, 4);
	config_destroy(config);
}

static void codes_agree_with_the_wire(void **state)
{
	for (unsigned code = RATE_CODE_MIN; code <= RATE_CODE_MAX; code++)
		assert_int_equal(option_value_of_code(option_rates, code), rate_from_code(code));
	for (unsigned code = 1; code <= 5; code++)
		assert_int_equal(option_value_of_code(option_mtus, code), mtu_from_code(code));
}

static void ways_of_saving_agree(void **state)
{
	static const char *const texts[] = {
		"a : 0x2=full; a : 0x3;",
		": 0x2=full, 0x3;",
		"\xef\xbb\xbf"
		"a=1:\r\n\t0x2=full,\r\n\t0X3\r\n;\r\n",
		"# one\ra=1 , IPoIB :\r0x2 = full\r3=LIMITED;",
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		struct config *config = load(texts[i]);

		conf_assert_keys(config, 2, "7fff 8001");
		conf_assert_keys(config, 3, "7fff 0001");
		config_destroy(config);
	}
}

static void mistakes_are_placed_and_explained(void **state)
{
	static const char *const cases[][2] = {
		{ "", "p.conf:1: the file defines no partition" },
		{ "# a=1: ALL;\n\n", "p.conf:1: the file defines no partition" },
		{ "\na=1 ALL;", "p.conf:2: found \"a=1 ALL\" with no \":\"" },
		{ "$ cat p.conf\na=1: ALL;", "p.conf:1: found \"$ cat" },
		{ "root@sm:~# cat p.conf\na=1: ALL;", "p.conf:1: " },
		{ "a=1: ALL\nb=2: ALL;", "\";\" missing from the definition on line 1" },
		{ "a=1: ALL\n0x2: ALL;", "p.conf:2: " },
		{ "a=1:;\nb=2:\nALL\n", "p.conf:2: this definition has no \";\"" },
		{ "a=1:;;", "found \";\"" },
		{ "a=1, ipo: ALL;", "unknown flag \"ipo\"" },
		{ "a=1, ipoib=0: ALL;", "takes no value" },
		{ "a=1, defmember=f: ALL;", "\"f\" is not a membership" },
		{ "a=1: ALL=ful;", "\"ful\" is not a membership" },
		{ "a=1: ALL=;", "\"\" is not a membership" },
		{ "a=1: ALL=Full;", "OpenSM takes \"Full\" for limited" },
		{ "a=1: AL;", "\"AL\" is not a port GUID" },
		{ "a=1: 0x2 0x3;", "not a port GUID" },
		{ "a=1: 0x0;", "not a port GUID" },
		{ "a=1: 0002000300001234;", "not a port GUID" },
		{ "a=1: 0x10002c90300001234;", "not a port GUID" },
		{ "a=0x8000:;", "not a P_Key" },
		{ "a=0x17fff: ALL=full;", "not a P_Key" },
		{ "a=1:;\nb=0x8001:;", "p.conf:2: P_Key 0x0001 already belongs to a, on line 1" },
		{ "Default=0x7ff: ALL;", "the name of P_Key 0x7fff" },
		{ "a:;\nb:;", "p.conf:2: \"b\" needs a P_Key" },
		{ "a=1:;\nb:;", "as b=0x0002" },
		{ "a=9:;\na:;", "as a=0x0009" },
		{ "a:;\n0x1:;", "gives none of its own" },
		{ "a 0x10: ALL;", "has no P_Key" },
		{ "a=1, mtu=2048:;", "an InfiniBand code" },
		{ "a-0x10: ALL;", "has no P_Key" },
		{ "a=1, indx0: 2;\na=1: 3;", "p.conf:2: indx0 must be on all or none" },
		{ "a=1, sl=16:;", "from 0 to 15" },
		{ "a=1, ipoib:;\na=1, ipoib, mtu=5:;", "p.conf:2: an earlier definition" },
		{ "a=1: mgid=fe80::1;", "not a multicast GID" },
		{ "a=1: mgid=ff12:401b:8002::1;", "holds P_Key 0x8002" },
		{ "a=1: mgid=ff12:401b::1, mtu=5;", "its partition's mtu" },
		{ "a=1: mgid=ff12::1, ALL;", "the rest of its line" },
	};

	conf_assert_refused(YAML, "p.conf: No such file");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		conf_write("p.conf", cases[i][0]);
		conf_assert_refused(YAML, cases[i][1]);
	}
}

static void damage_never_admits_a_stranger(void **state)
{
	static const char marks[] = ":;,=#0 \t\r\nxA\x1b\xff";
	static const char clean[] =
		"Default=0x7fff, ipoib : ALL, ALL_SWITCHES=full;\n"
		"blue=0x10, ipoib, defmember=full :\n mgid=ff12:401b::1\n 0x2;\n"
		"red=0x20 : 0x3=full, 0x4;\n";

	for (uint64_t seed = 0; seed < 1000; seed++) {
		struct rng rng = { seed };
		char *text = xstrdup(clean);

		text[rng_below(&rng, strlen(clean))] = marks[rng_below(&rng, sizeof(marks))];
		scratch_write("p.conf", text, strlen(clean));
		free(text);

		struct config *config = conf_try(YAML);

		if (config) {
			conf_assert_keys(config, 0x77, "7fff");
			config_destroy(config);
			continue;
		}
		assert_contains(conf_error.text, "p.conf:");
		for (const char *c = conf_error.text; *c; c++)
			assert_true(isprint((unsigned char)*c));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(a_file_closes_the_default_partition),
		scratch_test(definitions_merge_and_the_last_word_counts),
		scratch_test(a_second_name_adds_to_the_default_partition),
		scratch_test(groups_are_filled_in),
		scratch_test(codes_agree_with_the_wire),
		scratch_test(ways_of_saving_agree),
		scratch_test(mistakes_are_placed_and_explained),
		scratch_test(damage_never_admits_a_stranger),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
