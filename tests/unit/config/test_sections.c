#include <ctype.h>
#include <stdlib.h>

#include "tests/unit/config/config_rig.h"
#include "tests/unit/scratch.h"
#include "tests/unit/unit.h"
#include "util/alloc.h"
#include "util/rng.h"

#define NAMES "node_name_map: names\n"
#define ONE(keys) NAMES "partitions:\n  - {name: a, pkey: 1, " keys "}"

static const char names[] = "\xef\xbb\xbf# hosts\r\n0x1002 \"oss1 HCA-1\"\r\n0x3\tOSS2 # bare\r\n"
			    "0x4 \"gpu1\"\n0x4 \"gpu1\"\n5 \"gpu10\x1b\"";

static const char whole[] = NAMES "allowed_managers: [0x1, 0x2]\n"
				  "partitions:\n"
				  "  - name: storage\n    pkey: 0x8010\n    ipoib: yes\n"
				  "    mtu: 4096\n    rate: 100\n    sl: 2\n"
				  "    members: [all_adapters, \"oss*=full\", gpu1 = both]\n"
				  "    groups:\n      - mgid: ff12:601b::16\n"
				  "      - {mgid: \"ff15::\", qkey: 7, mtu: 512}\n"
				  "  - {name: \"null\", pkey: 2, index0: true, membership: full,\n"
				  "     members: [0x6]}\n"
				  "qos:\n"
				  "  default: {high_limit: 9, vlarb_low: [0:1, 1:2]}\n"
				  "  switch:\n    sl2vl: 0,1,0,1,0,1,0,1,0,1,0,1,0,1,0,15\n"
				  "    vlarb_high: []\n    max_vls: 2\n"
				  "  services:\n    - {id: 0x10-0xffffffffffffffff, sl: 3}\n"
				  "    - {id: 5, sl: 1}\n";

static void assert_is_whole(const struct config *config)
{
	const struct partition *storage = policy_find(config->policy, 0x10);
	const struct qos_port *ports = config->qos.ports;

	conf_assert_keys(config, 1, "ffff 0010");
	conf_assert_keys(config, 2, "7fff 8010");
	conf_assert_keys(config, 3, "7fff 8010");
	conf_assert_keys(config, 4, "7fff 8010 0010");
	conf_assert_keys(config, 5, "7fff 0010");
	conf_assert_keys(config, 6, "8002 7fff 0010");
	conf_assert_keys(config, 0xf0, "7fff");
	assert_string_equal(name_map_find(config->names, 5), "gpu10\\x1b");
	assert_int_equal(storage->group_count, 3);
	assert_int_equal(storage->groups[0].rate_mbps, 100000);
	conf_assert_mgid(&storage->groups[1], "ff12:601b:8010::16");
	assert_int_equal(storage->groups[1].mtu, 4096);
	assert_int_equal(storage->groups[1].sl, 2);
	conf_assert_mgid(&storage->groups[2], "ff15::");
	assert_int_equal(storage->groups[2].qkey, 7);
	assert_true(config_allows_manager(config, 2) && !config_allows_manager(config, 3));

	assert_true(config->qos.enabled);
	assert_int_equal(ports[QOS_ADAPTER].sl2vl[15], 7);
	assert_int_equal(ports[QOS_ADAPTER].high.entries[0].weight, 4);
	assert_int_equal(ports[QOS_SWITCH].sl2vl[15], QOS_DROP);
	assert_int_equal(ports[QOS_SWITCH].high.count, 0);
	assert_int_equal(ports[QOS_SWITCH].low.count, 2);
	assert_int_equal(ports[QOS_SWITCH].high_limit, 9);
	assert_int_equal(ports[QOS_SWITCH].max_vls, 2);
	assert_int_equal(config->qos.services[0].last_id, UINT64_MAX);
	assert_int_equal(config->qos.services[1].last_id, 5);
}

static void sections_load_print_and_load_again(void **state)
{
	conf_write("names", names);

	struct config *config = conf_load(whole);
	char *text = conf_print(config);
	struct config *again = conf_load(text);

	assert_is_whole(config);
	assert_is_whole(again);
	config_destroy(config);
	config_destroy(again);
	free(text);
}

static void the_subnet_is_open_by_default_or_on_purpose(void **state)
{
	static const char *const texts[] = {
		"ipoib_mtu: 4096",
		"ipoib_mtu: 4096\npartitions: [{name: default, ipoib: true, members: [all=full]}]",
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		struct config *config = conf_load(texts[i]);
		const struct partition *only = config->policy->partitions;

		assert_int_equal(config->policy->is_defined, i);
		assert_false(config->qos.enabled);
		assert_true(only->ipoib);
		conf_assert_keys(config, 9, "ffff");
		conf_assert_mgid(only->groups, "ff12:401b:ffff::ffff:ffff");
		assert_int_equal(only->groups->mtu, 4096);
		config_destroy(config);
	}
}

static void mistakes_are_placed_and_explained(void **state)
{
	static const char *const cases[][2] = {
		{ "partitions:\n#  - name: a\nlmc: 1", "w.yaml:1:12: partitions is empty" },
		{ "partitions: []", "partitions is empty" },
		{ "partitions: p.conf", "expected a list" },
		{ "partition: []", "the nearest is \"partitions\"" },
		{ "partitions_file:\n", "w.yaml:1:17: partitions_file has no value" },
		{ "partitions_file: p\n" ONE(""),
		  "w.yaml:3:1: partitions cannot be used together" },
		{ "partitions: [{name: a}]", "\"pkey\" is missing" },
		{ "partitions: [{name: a b, pkey: 1}]", "cannot name a partition" },
		{ ONE("") "\n  - {name: b, pkey: 0x8001}",
		  "4:5: P_Key 0x0001 already belongs to a" },
		{ ONE("") "\n  - {name: A, pkey: 2}", "on line 3 is named A too" },
		{ ONE("member: [all]"), "the nearest is \"members\"" },
		{ ONE("members: "), "members has no value" },
		{ ONE("members: [all=ful]"), "w.yaml:3:34: \"ful\" is not a membership" },
		{ ONE("members: [all: full]"), "expected a single value" },
		{ ONE("members: [0x12g]"), "not a GUID" },
		{ ONE("members: [gpu]"), "\"gpu\" matches no name" },
		{ ONE("members: ['gpu[12]']"), "w.yaml:3:34: \"gpu[12]\": one number in brackets" },
		{ ONE("members: [*1]"), "in quotes" },
		{ "partitions: [{name: a, pkey: 1, members: [gpu1]}]", "needs node_name_map" },
		{ ONE("mtu: 4096"), "needs \"ipoib: true\"" },
		{ ONE("ipoib: flase"), "true or false" },
		{ ONE("groups: [{mgid: 'ff12::1'}, {mgid: 'ff12::1'}]"), "already has this group" },
		{ "allowed_managers: []", "is empty" },
		{ "allowed_managers:", "has no value" },
		{ "allowed_managers: [12]", "not a port GUID" },
		{ "qos:", "qos has no value" },
		{ "qos: {switch: {sl2vl: [0, 1]}}", "sl2vl has 2 VLs" },
		{ "qos: {default: {vlarb_low: '15:1'}}", "not VL:WEIGHT" },
		{ "qos: {services: [{id: 9-1, sl: 1}]}", "LOW-HIGH" },
		{ "qos: {services: [{id: 9}]}", "\"sl\" is missing" },
	};
	static const char *const maps[][2] = {
		{ "$ cat names", "names:1: \"$\" is not a GUID" },
		{ "\n0x1 \"\"", "names:2: the name is missing" },
		{ "0x1 a\n0x1 b", "names:2: 0x0000000000000001 is already named \"a\"" },
	};

	conf_write("names", names);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		conf_assert_refused(cases[i][0], cases[i][1]);
	for (size_t i = 0; i < ARRAY_SIZE(maps); i++) {
		conf_write("names", maps[i][0]);
		conf_assert_refused(NAMES, maps[i][1]);
	}
}

static void a_hostlist_keeps_its_commas(void **state)
{
	conf_write("names", "0x11 gpu1\n0x12 gpu2\n0x20 gpu10\n0x22 \"gpu12 HCA-1\"\n0x23 gpu13");

	struct config *config = conf_load(ONE("members: 'gpu[2,10-12]=full, gpu13'"));

	conf_assert_keys(config, 0x11, "7fff");
	conf_assert_keys(config, 0x12, "7fff 8001");
	conf_assert_keys(config, 0x20, "7fff 8001");
	conf_assert_keys(config, 0x22, "7fff 8001");
	conf_assert_keys(config, 0x23, "7fff 0001");
	config_destroy(config);
}

static void keys_are_never_shown(void **state)
{
	static const char *const mistakes[] = {
		"m_key: 0x7777z", "m_key 0x7777",     "m_key:0x7777",	      "mkey=0x7777: 1",
		"{sa_kye 7777}",  "sm_key: [0x7777]", "lmc: 1 sa_key 0x7777",
	};
	struct config *config = conf_load("m_key: 0xffffffffffff7777\nsa_key: 0x7777");
	char *text = conf_print(config);

	assert_int_equal(config->m_key, 0xffffffffffff7777);
	assert_int_equal(config->sa_key, 0x7777);
	assert_int_equal(config->sm_key, 1);
	assert_null(strstr(text, "7777"));
	for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++) {
		conf_assert_refused(mistakes[i], "w.yaml:1:");
		assert_null(strstr(conf_error.text, "77"));
	}
	config_destroy(config);
	free(text);
}

static void the_largest_subnet_can_be_listed_by_name(void **state)
{
	enum { HOSTS = 45000 };
	char *map = xcalloc(HOSTS, 32), *yaml = xcalloc(HOSTS, 32);
	char *map_end = map;
	char *yaml_end = stpcpy(yaml, NAMES "partitions:\n- name: a\n  pkey: 1\n  members:\n");

	for (unsigned i = 1; i <= HOSTS; i++) {
		map_end += snprintf(map_end, 32, "%#x \"n%u HCA-1\"\n", i, i);
		yaml_end += snprintf(yaml_end, 32, "  - n%u=full\n", i);
	}
	conf_write("names", map);

	struct config *config = conf_load(yaml);

	assert_int_equal(policy_find(config->policy, 1)->member_count, HOSTS);
	conf_assert_keys(config, HOSTS, "7fff 8001");
	config_destroy(config);
	free(map);
	free(yaml);
}

static void damaged_sections_load_or_are_refused_in_plain_text(void **state)
{
	static const char marks[] = ":#-[]{},=*0'\" \t\n\x1b";

	conf_write("names", names);
	for (uint64_t seed = 0; seed < 1000; seed++) {
		struct rng rng = { seed };
		char *text = xstrdup(whole);

		text[rng_below(&rng, strlen(whole))] = marks[rng_below(&rng, strlen(marks))];

		struct config *config = conf_try(text);

		free(text);
		if (!config) {
			for (const char *c = conf_error.text; *c; c++)
				assert_true(isprint((unsigned char)*c));
			continue;
		}
		conf_assert_keys(config, 0xf0, "7fff");
		text = conf_print(config);
		config_destroy(config);
		config_destroy(conf_load(text));
		free(text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(sections_load_print_and_load_again),
		scratch_test(the_subnet_is_open_by_default_or_on_purpose),
		scratch_test(mistakes_are_placed_and_explained),
		scratch_test(a_hostlist_keeps_its_commas),
		scratch_test(keys_are_never_shown),
		scratch_test(the_largest_subnet_can_be_listed_by_name),
		scratch_test(damaged_sections_load_or_are_refused_in_plain_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
