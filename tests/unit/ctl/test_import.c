/* Tests the import of opensm.conf and qos-policy.conf into weft.yaml. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ctl/import/import_topics.h"
#include "tests/unit/config/config_rig.h"
#include "tests/unit/ctl/import_rig.h"
#include "tests/unit/scratch.h"
#include "tests/unit/unit.h"
#include "util/alloc.h"

#define OPEN "Default=0x7fff, ipoib : ALL=full ;\n"
#define NOT_PROVIDED "does not provide adaptive routing, SHARP or virtual ports"

/*
 * The import finds these files beside o.conf first, so an OpenSM installed on this host cannot
 * affect the test.
 */
static int enter(void **state)
{
	int rc = scratch_enter(state);

	conf_write("partitions.conf", OPEN);
	conf_write("qos-policy.conf", "# Nothing yet.\n");
	return rc;
}

#define import_test(test) cmocka_unit_test_setup_teardown(test, enter, scratch_leave)

/* The import must load to the same as `yaml` does with the default partitions file. */
static void assert_imports_as(const char *conf, const char *yaml)
{
	struct config *config = import_load(conf);
	char *whole = xasprintf("partitions_file: %s\nlink_speeds: all\nlink_widths: all\n%s",
				config->partitions_file, yaml);
	struct config *expected = conf_load(whole);
	char *got = conf_print(config), *wanted = conf_print(expected);

	assert_string_equal(got, wanted);
	config_destroy(config);
	config_destroy(expected);
	free(whole);
	free(got);
	free(wanted);
}

static void assert_notes(const char *conf, const char *note)
{
	config_destroy(import_load(conf));
	assert_contains(import_notes, note);
	assert_null(strstr(strstr(import_notes, note) + 1, note));
}

static void settings_keep_their_meaning(void **state)
{
	assert_imports_as("guid 0x2c90300001234\nsm_priority 13\nlmc 2\n"
			  "subnet_prefix 0xfec0000000000007\nsubnet_timeout 0x13\n"
			  "packet_life_time 0x14\nhead_of_queue_lifetime 0x11\n"
			  "leaf_head_of_queue_lifetime 0x0f\nsweep_interval 30\n"
			  "transaction_timeout 500\ntransaction_retries 5\nmax_wire_smps 8\n"
			  "sminfo_polling_timeout 2500\npolling_retry_number 3\nlog_flags 0x0f\n"
			  "perfmgr TRUE\nsm_inactive TRUE\nallowed_sm_guids 0x10,0x20\n",
			  "guid: 0x2c90300001234\npriority: 13\nlmc: 2\n"
			  "subnet_prefix: 0xfec0000000000007\nsubnet_timeout: 19\n"
			  "switch_lifetime: 20\nhead_of_queue_lifetime: 17\n"
			  "leaf_head_of_queue_lifetime: 15\nsweep_interval_s: 30\n"
			  "smp_timeout_ms: 500\nsmp_retries: 5\nmax_smps: 8\nmaster_timeout_s: 8\n"
			  "log_level: debug\ncounters_interval_s: 180\nstandby_only: true\n"
			  "allowed_managers: [0x10, 0x20]\n");
	assert_imports_as("use_original_extended_sa_rates_only TRUE\nmax_rate_enum 63\n",
			  "max_rate_code: 18\n");
	assert_imports_as("max_rate_enum 22\n", "max_rate_code: 22\n");
	assert_imports_as("max_wire_smps 0\nsweep_interval 0\nguid 0x5,0x6\n",
			  "max_smps: 64\nguid: 0x5\n");
	assert_contains(import_notes, "o.conf:1: max_wire_smps: max_smps runs from 1 to 64");
	assert_contains(import_notes, "o.conf:2: sweep_interval: not honoured");
	assert_contains(import_notes, "o.conf:3: guid: only the first of 2");
}

static void forced_speeds_and_widths_become_ceilings(void **state)
{
	static const struct {
		const char *conf;
		uint32_t speeds, widths;
		const char *note;
	} cases[] = {
		{ "force_link_speed 0\nforce_link_speed_ext 0\nforce_link_width 0\n", 0, 0, "" },
		{ "force_link_speed_ext 3\nforce_link_width 19\n", 6, 4, "" },
		{ "force_link_speed_ext 30\n", 4, 255, "" },
		{ "force_link_speed_ext 30\nfdr10 2\n", 3, 255, "" },
		{ "force_link_speed 3\nforce_link_speed_ext 30\nforce_link_width 1\n", 2, 1, "" },
		{ "force_link_speed_ext2 6\n", 8, 255, "" },
		{ "force_link_speed_ext 4\n", 7, 255,
		  "`link_speeds: hdr`, which also enables speeds" },
		{ "force_link_width 2\n", 255, 4, "`link_widths: 4x`, which also enables widths" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct config *config = import_load(cases[i].conf);

		assert_int_equal(config->link_speeds, cases[i].speeds);
		assert_int_equal(config->link_widths, cases[i].widths);
		assert_contains(import_notes, cases[i].note);
		assert_int_equal(!strstr(import_notes, "becomes"), !*cases[i].note);
		config_destroy(config);
	}
	import_assert_refused("force_link_speed 16\n", "force_link_speed");
}

static void lines_are_read_as_opensm_reads_them(void **state)
{
	static const char *const variants[] = {
		"sm_priority 010\nlmc 0x1\n",
		"sm_priority 3\nlmc 1 # two LIDs\nsm_priority 8\n",
		"  sm_priority \"8\"\nlmc '1'\nnode_name_map_name (null)\n",
		"\xef\xbb\xbfsm_priority\t8\r\n\r\n\tlmc\t1",
		"root@sm1:~$ cat opensm.conf\nsm_priority 8\nlmc 1\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(variants); i++)
		assert_imports_as(variants[i], "priority: 8\nlmc: 1\n");
}

static void mistakes_are_refused_with_their_line(void **state)
{
	import_assert_refused("\nlmc 8\n", "o.conf:2: lmc: expected a whole number from 0 to 7");
	import_assert_refused("sm_priority 5x\n", "o.conf:1: sm_priority: expected");
	import_assert_refused("sm_priority\n", "o.conf:1: sm_priority: expected");
	import_assert_refused("qos true\n", "o.conf:1: qos: OpenSM takes \"true\" for FALSE");
	import_assert_refused("lmc 0\nSM_PRIORITY 5\n", "o.conf:2: SM_PRIORITY: OpenSM ignores");
	import_assert_refused("subnet_prefix 0\n", "o.conf:1: subnet_prefix: ");
	import_assert_refused("guid 2c90300001234\n", "o.conf:1: guid: expected port GUIDs");
	import_assert_refused("qos_sl2vl 0,16\n", "o.conf:1: qos_sl2vl: expected VLs");
	import_assert_refused("qos_ca_vlarb_low 0:256\n", "o.conf:1: qos_ca_vlarb_low: expected");
	import_assert_refused(OPEN, "o.conf:1: this is no opensm.conf");
	assert_int_equal(import_run("absent.conf"), 1);
	assert_contains(import_notes, "absent.conf: No such file");

	FILE *file = fopen("o.conf", "w");

	for (int i = 0; i < 4097; i++)
		fputs("lmc 0\n", file);
	fclose(file);
	assert_int_equal(import_run("o.conf"), 1);
	assert_contains(import_notes, "o.conf:4097: there are more than 4096 settings");
}

static void keys_reach_the_result_and_nothing_else(void **state)
{
	mode_t mask = umask(0);
	struct config *config = import_load(
		"m_key 0x0102030405abcdef\nsm_key 0x0100000000000000\nsa_key 0xabcdef\n"
		"m_key_lease_period 60\ncc_key 0xabcdef\nkey_mgr_seed 0xabcdef\nm_key=0xabcdef\n"
		"0xabcdef\nmkey 0xabcdef\nrouting_engine updn 0xabcdef\n"
		"event_plugin_options abcdef\n");
	struct stat status;

	umask(mask);
	assert_int_equal(config->m_key, 0x0102030405abcdef);
	assert_int_equal(config->sm_key, 0x0100000000000000);
	assert_int_equal(config->sa_key, 0xabcdef);
	assert_int_equal(config->m_key_protection, 0);
	assert_int_equal(config->m_key_lease_s, 60);
	assert_contains(import_notes, "o.conf:5: cc_key: not honoured");
	assert_null(strstr(import_notes, "abcdef"));
	assert_int_equal(stat("w.yaml", &status), 0);
	assert_int_equal(status.st_mode & 0777, 0640);
	config_destroy(config);

	import_assert_refused("m_key 0xabcdefg\n", "o.conf:1: m_key: expected");
	assert_null(strstr(import_notes, "abcdef"));
	assert_imports_as("m_key 5\nm_key_protection_level 2\nm_key_lease_period 4\n",
			  "m_key_protection: 2\nm_key_lease_s: 11\n");
	assert_notes("m_key_per_port TRUE\n", "locked out");
}

static void no_text_becomes_yaml_or_reaches_the_terminal(void **state)
{
	static const char *const names[] = { "a: {lmc: 3}", "a', lmc: '3", "a\\nlmc: 3",
					     "a\xe2\x80\xa8lmc: 3", "a\xc2\x85lmc: 3" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		char *conf = xasprintf("partition_config_file %s\n", names[i]);

		conf_write(names[i], OPEN);

		struct config *config = import_load(conf);

		assert_string_equal(strrchr(config->partitions_file, '/') + 1, names[i]);
		assert_int_equal(config->lmc, 0);
		config_destroy(config);
		free(conf);
	}
	conf_write("a\x1b[2J", OPEN);
	import_assert_refused("partition_config_file a\x1b[2J\n", "no control characters");
	import_assert_refused("partition_config_file /a\x1b[2J\n", "/a\\x1b[2J cannot be found");
	assert_notes("root_guid_file /a\x1b[2J\n", "/a\\x1b[2J cannot be found");
}

static void a_partitions_file_is_never_lost(void **state)
{
	assert_int_equal(mkdir("etc", 0700), 0);
	conf_write("etc/partitions.conf", OPEN);
	conf_write("etc/o.conf", "partition_config_file (null)\n");
	assert_int_equal(import_run("etc/o.conf"), 0);
	assert_contains(import_yaml, "/etc/partitions.conf\n");

	conf_write("o.conf",
		   "partition_config_file /absent/p.conf\nnode_name_map_name /absent/n\n");
	assert_int_equal(import_run("o.conf"), 1);
	assert_string_equal(import_yaml, "");
	assert_contains(import_notes, "o.conf:1: partition_config_file: /absent/p.conf cannot be");
	assert_contains(import_notes, "give --no-partitions");
	assert_int_equal(import_run("--no-partitions o.conf"), 0);
	assert_null(strstr(import_yaml, "partitions_file"));
	assert_contains(import_notes, "/absent/n: No such file");
	assert_null(strstr(import_yaml, "node_name_map"));

	conf_write("partitions.conf", "blue=2 : ALL=FULL ;\n");
	conf_write("o.conf", "");
	assert_int_equal(import_run("o.conf"), 1);
	assert_contains(import_notes, "partitions.conf:1: OpenSM takes");
	assert_int_equal(import_run("--no-partitions etc/o.conf"), 1);
	assert_contains(import_notes, "/etc/partitions.conf exists");
}

static void words_that_opensm_ignored_are_noted(void **state)
{
	conf_write("partitions.conf", "blue=2, sl=3 : ALL=both ;\n");
	assert_notes("", "OpenSM ignores sl=, as in blue");
	assert_contains(import_notes, "OpenSM takes both, as in blue");
	config_destroy(import_load("qos TRUE\nallow_both_pkeys TRUE\n"));
	assert_null(strstr(import_notes, "blue"));
}

static void assert_engine(const char *conf, const char *engine, const char *note)
{
	struct config *config = import_load(conf);

	assert_string_equal(config->routing, engine);
	assert_contains(import_notes, note);
	config_destroy(config);
}

static void the_first_usable_engine_counts(void **state)
{
	assert_engine("routing_engine ftree,updn\n", "fattree",
		      "fattree serves for OpenSM's ftree");
	assert_engine("routing_engine magic, torus-2QoS\n", "general", "\"magic\" is no engine");
	assert_engine("routing_engine dor,no_fallback\n", "general", "no_fallback is not honoured");
	assert_engine("routing_engine ar_updn\n", "auto", "Adaptive routing must be turned off");
	assert_engine("routing_engine file,ftree\nlfts_file /absent\n", "fattree", "/absent");
	conf_write("lfts", "Unicast lids [0-1] of switch Lid 1 guid 0x0000000000000010 ('s'):\n"
			   "0x0001 000\n");
	assert_engine("routing_engine file\nucast_dump_file lfts\n", "file", "no credit loop");
	assert_contains(import_yaml, "/lfts\n");
}

static void qos_tables_count_only_with_qos(void **state)
{
#define TABLES                                                                             \
	"qos_sl2vl 0,1,0x2\nqos_vlarb_high 1:64, 15:3,\nqos_high_limit 6\nqos_max_vls 2\n" \
	"qos_ca_high_limit -1\nqos_swe_vlarb_low 0:8\nqos_sw0_high_limit 0\n"              \
	"qos_rtr_sl2vl 15\nmax_op_vls 3\nmax_op_vls_ca 2\n"
	static const char yaml[] =
		"qos:\n"
		"  default: {sl2vl: '0,1,2,0,0,0,0,0,0,0,0,0,0,0,0,0', vlarb_high: '1:64,0:3',\n"
		"    high_limit: 6, max_vls: 4}\n"
		"  adapter: {max_vls: 2}\n  switch: {vlarb_low: '0:8'}\n"
		"  switch_port0: {high_limit: 0}\n"
		"  router: {sl2vl: '15,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0'}\n";

	assert_imports_as(TABLES "qos TRUE\n", yaml);
	assert_contains(import_notes, "o.conf:4: qos_max_vls: left out");
	assert_imports_as(TABLES "no_qos FALSE\n", yaml);
	assert_imports_as(TABLES "qos FALSE\n", "");
	assert_contains(import_notes, "OpenSM ignores qos_sl2vl, qos_vlarb_high, qos_high_limit,");
	assert_contains(import_notes, "o.conf:9: max_op_vls: not honoured");
	assert_imports_as("qos TRUE\n", "qos: {default: {high_limit: 0}}\n");
	assert_imports_as("qos TRUE\nrouting_engine dfsssp\n", "");
}

static void common_rules_are_carried_over_and_others_named(void **state)
{
	conf_write("partitions.conf", OPEN "blue=2, ipoib, sl=9 : ALL ;\nred=3, sl=9 : ALL ;\n");
	conf_write(
		"qos-policy.conf",
		"qos-ulps\n default : 1\n sdp : 2\n rds : 3\n iSER, port-num 900 - 901,5 : 4\n"
		" srp, target-port-guid 0x10 : 5\n ipoib : 6\n any, pkey 0x8002 : 7\nend-qos-ulps\n"
		"port-groups\n port-group\n name: io\n port-guid: 0x10\n end-port-group\n"
		"end-port-groups\n"
		"qos-levels\n qos-level\n name: \"Fast\"\n sl: 8\n mtu-limit: 4\n end-qos-level\n"
		"end-qos-levels\n"
		"qos-match-rules\n"
		" qos-match-rule\n service-id: 0x10005-0x10001\n qos-level-name: fast\n"
		" end-qos-match-rule\n"
		" qos-match-rule\n source: io\n service-id: 9\n qos-level-name: fast\n"
		" end-qos-match-rule\nend-qos-match-rules\n");
	assert_imports_as(
		"qos TRUE\n",
		"qos:\n  services: [{id: 0x10001-0x10005, sl: 8}, {id: 0x10000-0x1ffff, sl: 2},\n"
		"    {id: 0x10648ca, sl: 3}, {id: 0x1060384-0x1060385, sl: 4},\n"
		"    {id: 0x1060005, sl: 4}]\n"
		"  partitions: [{pkey: 0x7fff, sl: 6}, {pkey: 2, sl: 7}, {pkey: 1-0x7fff, sl: "
		"1}]\n");
	assert_contains(import_notes, "qos-policy.conf:6: the rule for SL 5 is not honoured");
	assert_contains(import_notes, "qos-policy.conf:17: only this level's SL");
	assert_contains(import_notes, "qos-policy.conf:28: the rule for SL 8 is not honoured");

	struct config *config = import_load("qos TRUE\n");

	assert_int_equal(policy_find(config->policy, 0x7fff)->sl, 6);
	assert_int_equal(policy_find(config->policy, 2)->sl, 7);
	assert_int_equal(policy_find(config->policy, 2)->groups[0].sl, 9);
	assert_int_equal(policy_find(config->policy, 3)->sl, 1);
	config_destroy(config);
	conf_assert_refused(
		"qos: {partitions: [{pkey: 2, sl: 1}]}\npartitions: [{name: a, pkey: 2}]",
		"give each partition its sl");
	conf_assert_refused("qos: {partitions: [{pkey: 0x8002, sl: 1}]}", "a P_Key up to 0x7fff");
}

static void a_policy_that_opensm_ignores_is_not_carried_over(void **state)
{
	static const char *const mistakes[][2] = {
		{ "qos-ulps\n sdp : 16\n", "qos-policy.conf:2: an SL cannot be" },
		{ "qos-ulps\n sdp, port-num 65536 : 1\n", "qos-policy.conf:2: \" 65536\" is not" },
		{ "qos-ulps\n srp : 1\n", "qos-policy.conf:2: OpenSM has no such rule" },
		{ "qos-ulps\n default : 0\n", "qos-policy.conf:2: end-qos-ulps is missing" },
		{ "sl: 1\n", "qos-policy.conf:1: \"sl: 1\" does not belong" },
		{ "qos-levels\nqos-level\nsl: 1\nend-qos-level\n",
		  ":4: a level needs name and sl" },
		{ "qos-match-rules\nqos-match-rule\nqos-level-name: x\nend-qos-match-rule\n"
		  "end-qos-match-rules\n",
		  "qos-policy.conf:2: there is no level named \"x\"" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++) {
		conf_write("qos-policy.conf", mistakes[i][0]);
		import_assert_refused("qos TRUE\n", mistakes[i][1]);
	}
	conf_write("qos-policy.conf", "qos-ulps\n sdp : 2\nend-qos-ulps\n");
	assert_notes("qos TRUE\n", "no default level");
	assert_null(strstr(import_yaml, "services"));
	conf_write("qos-policy.conf", "qos-ulps\n default : 2\nend-qos-ulps\n");
	assert_imports_as("qos TRUE\nqos_policy_file (null)\n", "qos: {default: {max_vls: 0}}");
	assert_notes("qos_policy_file qos-policy.conf\n", "ignores it while qos is off");
	assert_notes("qos TRUE\nqos_policy_file /absent/q.conf\n",
		     "/absent/q.conf cannot be found");
}

static void what_is_lost_is_listed_once(void **state)
{
	assert_notes("sm_sl 1\nsm_sl 2\n", "sm_sl");
	assert_contains(import_notes, "o.conf:2: sm_sl: not honoured: hosts always reach");
	assert_notes("part_enforce off\n", "switches enforce them in both directions");
	assert_notes("no_partition_enforcement TRUE\n", "switches enforce them in both directions");
	assert_notes("cc_ca_cong_setting_ccti_min 0 5\n", "no congestion control");
	assert_notes("lmc 0\nsm_priorty 5\n", "o.conf:2: \"sm_priorty\" is no setting");
	assert_notes("sm_priority 3\nmaster_sm_priority 14\n", "While OpenSM is master it has 14");
	assert_notes("sharp_enabled 2\n", "o.conf:1: sharp_enabled: not honoured");
	assert_contains(import_notes, NOT_PROVIDED);
	config_destroy(import_load("lmc 0\nrouting_engine updn\n"));
	assert_null(strstr(import_notes, NOT_PROVIDED));
	assert_notes("# Nothing.\n", "the file has no settings");
	conf_write("prefix-routes.conf", "* *\n");
	assert_notes("prefix_routes_file prefix-routes.conf\n", "no paths to other subnets");
}

static void upstream_defaults_give_nothing(void **state)
{
	FILE *file = fopen("o.conf", "w");

	fputs("guid 0x0\nm_key 0x0\nm_key_protection_level 0\nsm_key 0x1\nsa_key 0x1\n"
	      "subnet_prefix 0xfe80000000000000\nsweep_interval 10\nmax_wire_smps 4\nmax_op_vls 5\n"
	      "sminfo_polling_timeout 10000\npolling_retry_number 4\nrouting_engine (null)\n"
	      "log_flags 0x03\nqos FALSE\nqos_max_vls 15\nqos_high_limit 0\n"
	      "qos_sl2vl 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,7\nqos_policy_file qos-policy.conf\n"
	      "partition_config_file partitions.conf\nvl_stall_count 0x07\nlmc_esp0 FALSE\n"
	      "torus_config /absent/torus-2QoS.conf\ncc_ca_cong_setting_ccti_min 0 0\n",
	      file);
	fclose(file);
	assert_int_equal(import_run("o.conf"), 0);
	assert_string_equal(import_notes, "");
	assert_ptr_equal(
		strstr(import_yaml, "\nlink_speeds: all\nlink_widths: all\npartitions_file: "),
		strchr(import_yaml, '\n'));
	assert_string_equal(strrchr(import_yaml, '/'), "/partitions.conf\n");
}

/*
 * In import_topics.c, a word without its "=", or without a space after it, would hide the next
 * setting.
 */
static void the_table_of_topics_is_well_formed(void **state)
{
	for (const struct topic *topic = import_topics; topic->meaning; topic++) {
		char *words = xasprintf("%s %s", topic->upstream, topic->nvidia), *rest = words;

		for (const char *word; (word = strsep(&rest, " "));)
			if (*word &&
			    (!strchr(word, '=') || strchr(word, '=') != strrchr(word, '=')))
				fail_msg("%s is not NAME=VALUES", word);
		free(words);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		import_test(settings_keep_their_meaning),
		import_test(forced_speeds_and_widths_become_ceilings),
		import_test(lines_are_read_as_opensm_reads_them),
		import_test(mistakes_are_refused_with_their_line),
		import_test(keys_reach_the_result_and_nothing_else),
		import_test(no_text_becomes_yaml_or_reaches_the_terminal),
		import_test(a_partitions_file_is_never_lost),
		import_test(words_that_opensm_ignored_are_noted),
		import_test(the_first_usable_engine_counts),
		import_test(qos_tables_count_only_with_qos),
		import_test(common_rules_are_carried_over_and_others_named),
		import_test(a_policy_that_opensm_ignores_is_not_carried_over),
		import_test(what_is_lost_is_listed_once),
		import_test(upstream_defaults_give_nothing),
		cmocka_unit_test(the_table_of_topics_is_well_formed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
