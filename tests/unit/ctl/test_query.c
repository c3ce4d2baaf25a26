#include <errno.h>
#include <stdlib.h>

#include "ctl/cli.h"
#include "ctl/query/query_words.h"
#include "tests/unit/unit.h"
#include "util/alloc.h"

static struct field_list fields_of(const char *name, uint32_t capabilities)
{
	struct field_list list;

	field_list_fill(&list, attribute_find(name), 0, capabilities);
	return list;
}

static void assign(const struct field_list *list, uint8_t *data, const char *word)
{
	struct assignment one;
	struct error err;

	assert_int_equal(query_parse_assignment(list, word, &one, &err), 0);
	attribute_assign(one.field, data, one.value);
}

static void fields_fit_and_never_overlap(void **state)
{
	for (const struct attribute *at = known_attributes; at->name; at++) {
		struct field_list list = fields_of(at->name, UINT32_MAX);
		unsigned size = at->class == UMAD_CLASS_SUBN_LID_ROUTED ? 64 : ATTRIBUTE_SIZE;
		bool taken[8 * ATTRIBUTE_SIZE] = { 0 };

		for (const struct attribute_field *one = list.at; one < list.at + list.count;
		     one++) {
			assert_ptr_equal(field_list_find(&list, one->name), one);
			assert_in_range(one->offset + one->bits, one->offset + 1, 8 * size);
			for (unsigned bit = one->offset; bit < one->offset + one->bits; bit++) {
				if (taken[bit])
					fail_msg("%s.%s overlaps at bit %u", at->name, one->name,
						 bit);
				taken[bit] = true;
			}
		}
	}
}

static void a_set_asks_for_no_action_by_accident(void **state)
{
	struct field_list list = fields_of("PortInfo", 0);
	uint8_t data[ATTRIBUTE_SIZE], wanted[ATTRIBUTE_SIZE];

	memset(data, 0xff, sizeof(data));
	memset(wanted, 0xff, sizeof(wanted));
	wanted[29] = wanted[33] = 0;
	wanted[32] = wanted[35] = 0xf0;
	wanted[36] = 0x4f;
	wanted[43] = 0x0f;
	wanted[51] = 0x7f;
	wanted[63] = 0xe0;
	attribute_prepare_set(&list, data);
	assign(&list, data, "neighbormtu=2048");
	assert_memory_equal(data, wanted, sizeof(data));
}

static void only_named_counters_are_cleared(void **state)
{
	struct field_list list = fields_of("PortCounters", 0x8000);
	uint8_t data[ATTRIBUTE_SIZE];

	assert_null(field_list_find(&list, "PortXmitWait"));
	memset(data, 0xff, sizeof(data));
	attribute_prepare_set(&list, data);
	assign(&list, data, "VL15Dropped=0");
	assign(&list, data, "SymbolErrorCounter=0");
	assign(&list, data, "QP1Dropped=0");
	assert_int_equal(get16(data + 2), 0x0801);
	assert_int_equal(data[18], 2);
}

static void a_notice_keeps_the_key_to_itself(void **state)
{
	uint8_t notice[ATTRIBUTE_SIZE] = { 0x82, 0, 0, 2, 1, 0 };

	put64(notice + 24, UINT64_MAX);
	notice_blank_key(notice);
	assert_int_equal(get64(notice + 24), 0);
}

static void replies_are_checked(void **state)
{
	static const struct {
		unsigned offset;
		uint8_t flip;
		const char *words;
	} faults[] = {
		{ MAD_CLASS, 2, "does not match" },	   { MAD_METHOD, 2, "does not match" },
		{ MAD_ATTRIBUTE, 1, "does not match" },	   { MAD_MODIFIER, 1, "does not match" },
		{ ATTRIBUTE_DATA + 1, 1, "another port" }, { MAD_STATUS + 1, 1, "busy" },
		{ MAD_STATUS + 1, 2, "redirected" },	   { MAD_STATUS, 0x80, "0x8000" },
	};
	const struct question question = { .to.lid = 7,
					   .class = UMAD_CLASS_PERF_MGMT,
					   .method = UMAD_METHOD_GET,
					   .attribute = IB_GSI_PORT_COUNTERS,
					   .m_key = 5 };
	uint8_t data[ATTRIBUTE_SIZE] = { 0, 3 }, request[MAD_SIZE], reply[MAD_SIZE];
	struct error err;

	question_build(&question, data, 1, 2, request);
	assert_int_equal(get64(request + SMP_M_KEY), 0);
	memcpy(reply, request, MAD_SIZE);
	reply[MAD_METHOD] = UMAD_METHOD_GET_RESP;
	assert_int_equal(question_check_reply(request, reply, MAD_SIZE, &err), 0);
	assert_int_equal(question_check_reply(request, reply, MAD_HEADER_SIZE, &err), -EBADMSG);
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		reply[faults[i].offset] ^= faults[i].flip;
		assert_true(question_check_reply(request, reply, MAD_SIZE, &err) < 0);
		assert_non_null(strstr(err.text, faults[i].words));
		reply[faults[i].offset] ^= faults[i].flip;
	}
}

static void wrong_usage_is_refused_before_a_port_is_chosen(void **state)
{
	static const char *const cases[][2] = {
		{ "query Gremlins 1", "unknown attribute" },
		{ "query NodeInfo", "needs a TARGET" },
		{ "query NodeInfo 49152", "the LID" },
		{ "query NodeInfo 0,,1", "a hop" },
		{ "query NodeInfo 1 1", "too many modifiers" },
		{ "query counters 1", "needs a PORT" },
		{ "query counters 0,1 1", "needs a LID" },
		{ "query vlarb 1 1 5", "PART" },
		{ "query led 1 LedMask=1", "only reads" },
		{ "query led 1 --retries -1", "--retries" },
		{ "set led 1", "needs FIELD=VALUE" },
		{ "set led 1 LedMask=2", "1 bits" },
		{ "set led 1 LedMask=1 ledmask=0", "twice" },
		{ "set lft 1 1 Lid63=1", "no field" },
		{ "set PortInfo 1 CapMask=0", "cannot be set" },
		{ "set counters 1 1 VL15Dropped=1", "only be set to 0" },
		{ "set SwitchInfo 1:3 LifeTime=1", "not of one port" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *line = xasprintf("weftctl --port absent0 %s", cases[i][0]), *rest = line;
		char *argv[16] = { 0 }, *said;
		size_t length;
		int argc = 0;
		FILE *out = open_memstream(&said, &length);

		while (rest)
			argv[argc++] = strsep(&rest, " ");
		assert_int_equal(cli_run(argc, argv, out, out), CLI_WRONG_USAGE);
		fclose(out);
		assert_non_null(strstr(said, cases[i][1]));
		free(said);
		free(line);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fields_fit_and_never_overlap),
		cmocka_unit_test(a_set_asks_for_no_action_by_accident),
		cmocka_unit_test(only_named_counters_are_cleared),
		cmocka_unit_test(a_notice_keeps_the_key_to_itself),
		cmocka_unit_test(replies_are_checked),
		cmocka_unit_test(wrong_usage_is_refused_before_a_port_is_chosen),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
