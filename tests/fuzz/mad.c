/*
 * Fuzzes the SM's handling of MADs. It plays a script (mad_script.h) of packets from hosts and
 * corrupted responses from agents, against an SM on a small emulated fabric. The SM must not flood
 * the fabric meanwhile, and must become idle once the responses are correct again.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "mad/sa_records.h"
#include "mad/smp.h"
#include "sim/faults.h"
#include "tests/fuzz/fuzz_testbed.h"
#include "tests/fuzz/mad_script.h"
#include "util/alloc.h"

enum { MAX_STEPS = 64, MAX_BAD_REPLIES = 4, MAX_WAIT_EXPONENT = 23, MAX_WAITING_S = 20 };
/* A bring-up takes a few hundred SMPs, and no script justifies a hundred bring-ups. */
enum { MAX_REPLIES = 50000 };
enum { LONGEST_PACKET = 2 * MAD_SIZE, EDIT_SIZE = 3, SM_INFO_KEY = 8 };

struct edits {
	uint8_t count, list[SCRIPT_MAX_EDITS][EDIT_SIZE];
};

struct bad_reply {
	uint16_t attribute;
	unsigned intact, corrupted;
	struct edits edits;
};

struct play {
	bool has_had_m_key;
	struct input input;
	struct testbed *testbed;
	struct sm_harness_tap tap;
	struct bad_reply bad_replies[MAX_BAD_REPLIES];
	unsigned bad_reply_count, replies;
	uint32_t tid;
	uint64_t waited_ns;
};

static uint8_t next(struct play *play)
{
	return input_byte(&play->input);
}

/* The hosts have the lowest indices, and choice 0 is the SM's host. */
static const struct endpoint *pick_endpoint(const struct play *play, uint8_t choice)
{
	const struct fabric *truth = testbed_truth(play->testbed);
	uint32_t node = choice % truth->node_count;
	bool is_switch = truth->nodes[node].type == NODE_SWITCH;

	return fabric_endpoint_of(truth, fabric_port_at(truth, node, is_switch ? 0 : 1));
}

/* Edits */

static struct edits read_edits(struct play *play)
{
	struct edits edits = { .count = next(play) % (SCRIPT_MAX_EDITS + 1) };

	for (unsigned i = 0; i < edits.count; i++)
		for (unsigned j = 0; j < EDIT_SIZE; j++)
			edits.list[i][j] = next(play);
	return edits;
}

/* The low bits of `choice` select a family of MGIDs, and the high bits a group in it. */
static void put_mgid(uint8_t *at, uint8_t choice)
{
	static const uint64_t families[][2] = {
		{ 0xff12401bffff0000, 0x00000000ffffffff },
		{ 0xff12601bffff0000, 0x00000001ff000000 },
		{ 0xff12401b80010000, 0x00000000ffffffff },
		{ 0xff12a01bfe800000, 0 },
	};
	const uint64_t *family = families[choice % ARRAY_SIZE(families)];

	gid_put(at, family[0], family[1] ^ choice / ARRAY_SIZE(families));
}

/* `mad` has room for LONGEST_PACKET bytes, so no edit can write past its end. */
static void apply_edit(const struct play *play, uint8_t *mad, const uint8_t *edit)
{
	uint8_t offset = edit[1], value = edit[2];
	uint8_t *at =
		mad_is_smp(mad) ? mad + SMP_DATA + offset % SMP_DATA_SIZE : mad + SA_DATA + offset;

	switch (edit[0] % EDIT_KINDS) {
	case EDIT_BYTE:
		*at = value;
		break;
	case EDIT_FLIP:
		*at ^= value;
		break;
	case EDIT_ONES:
		memset(at, 0xff, value % (SMP_DATA_SIZE + 1));
		break;
	case EDIT_LID:
		put16(at, pick_endpoint(play, value)->lid);
		break;
	case EDIT_GUID:
		put64(at, pick_endpoint(play, value)->guid);
		break;
	case EDIT_GID:
		gid_put(at, LINK_LOCAL_PREFIX, pick_endpoint(play, value)->guid);
		break;
	case EDIT_MGID:
		put_mgid(at, value);
		break;
	case EDIT_COMPONENTS:
		put64(mad + SA_COMPONENT_MASK,
		      get64(mad + SA_COMPONENT_MASK) ^ (uint64_t)value << offset % 64);
		break;
	default:
		mad[offset] = value;
	}
}

static void apply_edits(const struct play *play, uint8_t *mad, const struct edits *edits)
{
	for (unsigned i = 0; i < edits->count; i++)
		apply_edit(play, mad, edits->list[i]);
}

/* Packets from hosts */

struct draft {
	uint8_t sender, flags;
	uint8_t mad[LONGEST_PACKET];
};

static uint64_t key_of(const struct draft *draft)
{
	static const uint64_t keys[] = { 0, 1, SETUP_SA_KEY, UINT64_MAX };

	return keys[draft->flags & FLAG_KEY];
}

static void begin(struct play *play, struct draft *draft, uint8_t class, uint8_t version)
{
	draft->sender = next(play);
	draft->flags = next(play);
	draft->mad[MAD_BASE_VERSION] = UMAD_BASE_VERSION;
	draft->mad[MAD_CLASS] = class;
	draft->mad[MAD_CLASS_VERSION] = version;
	put32(draft->mad + MAD_TID_LOW, ++play->tid);
}

static void deliver(struct play *play, struct draft *draft)
{
	const struct endpoint *sender = pick_endpoint(play, draft->sender);
	struct edits edits = read_edits(play);
	unsigned oddity = draft->flags & FLAG_ODDITY;
	size_t length = oddity == ODDITY_LENGTH ? 2 * next(play) : MAD_SIZE;
	struct mad_packet packet = {
		.address.lid = oddity == ODDITY_RAW_LID ? draft->sender * 0x101 : sender->lid,
		.address.qpn = !mad_is_smp(draft->mad),
		.address.pkey_index = (draft->flags & FLAG_PKEY_INDEX) >> 2,
		.address.has_grh = !mad_is_smp(draft->mad) && draft->flags & FLAG_ROUTE,
		.length = MAX(length, MAD_HEADER_SIZE),
		.timed_out = oddity == ODDITY_TIMED_OUT,
	};

	gid_put(packet.address.gid, LINK_LOCAL_PREFIX, sender->guid);
	apply_edits(play, draft->mad, &edits);

	/* Copy the packet to a buffer of its exact size, so that ASan sees any overread. */
	uint8_t *bytes = xmemdup(draft->mad, packet.length, 1);

	packet.bytes = bytes;
	manager_receive(play->testbed->harness->manager, &packet);
	sm_harness_wake(play->testbed->harness);
	free(bytes);
}

static void send_to_sa(struct play *play)
{
	struct draft draft = { 0 };

	begin(play, &draft, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION);
	draft.mad[MAD_METHOD] = script_methods[next(play) % SCRIPT_METHODS];
	put16(draft.mad + MAD_ATTRIBUTE, script_records[next(play) % SCRIPT_RECORDS]);
	put64(draft.mad + SA_SM_KEY, key_of(&draft));
	deliver(play, &draft);
}

static void send_trap(struct play *play)
{
	struct draft draft = { 0 };
	uint8_t *notice = draft.mad + SMP_DATA;

	begin(play, &draft, UMAD_CLASS_SUBN_LID_ROUTED, 1);
	draft.mad[MAD_METHOD] = UMAD_METHOD_TRAP;
	put16(draft.mad + MAD_ATTRIBUTE, UMAD_ATTR_NOTICE);
	field_set(notice, IB_NOTICE_IS_GENERIC_F, 1);
	field_set(notice, IB_NOTICE_TRAP_NUMBER_F, script_traps[next(play) % SCRIPT_TRAPS]);
	field_set(notice, IB_NOTICE_ISSUER_LID_F, pick_endpoint(play, draft.sender)->lid);
	deliver(play, &draft);
}

static void send_sm_info(struct play *play)
{
	struct draft draft = { 0 };

	begin(play, &draft, UMAD_CLASS_SUBN_LID_ROUTED, 1);
	if (draft.flags & FLAG_ROUTE) {
		draft.mad[MAD_CLASS] = UMAD_CLASS_SUBN_DIRECTED_ROUTE;
		put16(draft.mad + SMP_DR_SLID, PERMISSIVE_LID);
		put16(draft.mad + SMP_DR_DLID, PERMISSIVE_LID);
	}
	draft.mad[MAD_METHOD] = script_methods[next(play) % SCRIPT_METHODS];
	put16(draft.mad + MAD_ATTRIBUTE, UMAD_SM_ATTR_SM_INFO);
	put32(draft.mad + MAD_MODIFIER, next(play) % 8);
	put64(draft.mad + SMP_DATA + SM_INFO_KEY, key_of(&draft));
	deliver(play, &draft);
}

/* Agents */

static void add_bad_reply(struct play *play)
{
	struct bad_reply *bad_reply = &play->bad_replies[play->bad_reply_count++ % MAX_BAD_REPLIES];

	bad_reply->attribute = script_attributes[next(play) % SCRIPT_ATTRIBUTES];
	bad_reply->intact = next(play) % 64;
	bad_reply->corrupted = next(play) ?: MAX_REPLIES;
	bad_reply->edits = read_edits(play);
}

static void corrupt(struct sm_harness_tap *tap, uint8_t *mad, size_t length)
{
	struct play *play = CONTAINER_OF(tap, struct play, tap);
	uint16_t attribute = get16(mad + MAD_ATTRIBUTE);
	uint8_t copy[LONGEST_PACKET] = { 0 };

	if (length != MAD_SIZE || !mad_is_smp(mad) || !mad_is_response(mad))
		return;
	if (++play->replies > MAX_REPLIES)
		fuzz_fail("the manager has sent %d SMPs in %.3f s, the last for attribute 0x%x",
			  MAX_REPLIES, (double)testbed_now(play->testbed) / 1e9, attribute);
	memcpy(copy, mad, MAD_SIZE);
	for (struct bad_reply *bad_reply = play->bad_replies;
	     bad_reply < play->bad_replies + MAX_BAD_REPLIES; bad_reply++) {
		if (bad_reply->attribute != attribute || !bad_reply->corrupted)
			continue;
		if (bad_reply->intact) {
			bad_reply->intact--;
		} else {
			bad_reply->corrupted--;
			apply_edits(play, copy, &bad_reply->edits);
		}
	}
	memcpy(mad, copy, MAD_SIZE);
}

/* Time and events */

static void pass_time(struct play *play)
{
	uint64_t duration_ns = SIM_US(1U << next(play) % (MAX_WAIT_EXPONENT + 1));

	duration_ns = MIN(duration_ns, SIM_S(MAX_WAITING_S) - play->waited_ns);
	play->waited_ns += duration_ns;
	testbed_run(play->testbed, duration_ns);
}

static void cause_event(struct play *play)
{
	const struct fabric *truth = testbed_truth(play->testbed);
	struct sm_harness *harness = play->testbed->harness;
	uint8_t event = next(play) % EVENT_KINDS, choice = next(play);
	uint32_t port = choice % truth->port_count, node = choice % truth->node_count;

	switch (event) {
	case EVENT_UNLINK:
		sim_unlink(harness->sim, port);
		break;
	case EVENT_RELINK:
		sim_relink(harness->sim, port);
		break;
	case EVENT_REBOOT:
		sim_reboot(harness->sim, node, SIM_MS(100));
		break;
	case EVENT_MUTE:
	case EVENT_UNMUTE:
		sim_mute(harness->sim, node, event == EVENT_MUTE);
		break;
	case EVENT_SWEEP:
		manager_request_sweep(harness->manager);
		sm_harness_wake(harness);
		break;
	case EVENT_RESTART:
		/*
		 * weftd would find its earlier M_Key in its state directory, but this SM has none.
		 */
		if (play->has_had_m_key && !harness->config->m_key)
			break;
		sm_harness_stop(harness);
		sm_harness_start(harness);
		break;
	default:
		play->has_had_m_key |= harness->config->m_key != 0;
		sm_harness_configure(harness, fuzz_testbed_config(choice));
	}
}

static void run(const uint8_t *data, size_t size)
{
	static void (*const steps[STEP_KINDS])(struct play * play) = {
		[STEP_SA] = send_to_sa,	       [STEP_TRAP] = send_trap,
		[STEP_SM_INFO] = send_sm_info, [STEP_BAD_REPLY] = add_bad_reply,
		[STEP_WAIT] = pass_time,       [STEP_EVENT] = cause_event,
	};
	struct play play = { .input = { data, size }, .tap = { corrupt } };

	play.testbed = fuzz_testbed_create(next(&play));
	play.testbed->harness->tap = &play.tap;
	for (unsigned i = 0; i < MAX_STEPS && play.input.size; i++)
		steps[next(&play) % STEP_KINDS](&play);
	testbed_run(play.testbed, SIM_MS(50));
	memset(play.bad_replies, 0, sizeof(play.bad_replies));
	fuzz_testbed_settle(play.testbed);
	testbed_destroy(play.testbed);
}

const struct fuzzer mad_fuzzer = { "mad", run, script_generate };
