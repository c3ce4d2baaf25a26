/*
 * The input of the `mad` fuzzer: a byte of setup (stage.h), and then steps. Every choice is one
 * byte, taken modulo the number of alternatives, so that any bytes are a script, and most of the
 * packets that they make have sound headers and name ports that exist.
 */
#pragma once

#include "tests/fuzz/fuzz.h"

/* A step is its kind and then the bytes shown. EDITS is a count, and that many edits. */
enum step {
	STEP_SA, /* Sender, flags, method, attribute, EDITS. */
	STEP_TRAP, /* Sender, flags, trap, EDITS. */
	STEP_SM_INFO, /* Sender, flags, method, modifier, EDITS. */
	STEP_LIE, /* Attribute, replies to spare, replies to spoil (0 for all), EDITS. */
	STEP_WAIT, /* n, for 2^n microseconds. */
	STEP_EVENT, /* enum event, and a port. */
	STEP_KINDS
};

/* An edit is its kind, an offset into the attribute, and a value. */
enum edit {
	EDIT_BYTE,
	EDIT_FLIP, /* The value's bits. */
	EDIT_ONES, /* So many bytes. */
	EDIT_LID, /* These three are of the end port that the value chooses. */
	EDIT_GUID,
	EDIT_GID,
	EDIT_MGID, /* 0 is the default partition's broadcast group. */
	EDIT_COMPONENTS, /* Eight bits of the component mask, from the bit that the offset gives. */
	EDIT_ANYWHERE, /* As EDIT_BYTE, but from the start of the packet. */
	EDIT_KINDS
};

enum event {
	EVENT_UNLINK,
	EVENT_RELINK,
	EVENT_REBOOT,
	EVENT_MUTE,
	EVENT_UNMUTE,
	EVENT_SWEEP,
	EVENT_RESTART,
	EVENT_RELOAD, /* With the port's byte as the setup. */
	EVENT_KINDS
};

enum {
	FLAG_KEY = 3, /* None, the well-known one, the configured one, or a wrong one. */
	FLAG_PKEY_INDEX = 12,
	FLAG_ROUTE = 16, /* With a GRH for the SA; directed for an SMP. */
	FLAG_ODDITY = 0xe0, /* One of the values below. Any other is none. */
	ODDITY_LENGTH = 0xa0, /* One more byte follows the edits: half the length. */
	ODDITY_STRANGER = 0xc0, /* The sender's byte is a LID. */
	ODDITY_TIMED_OUT = 0xe0,
};

enum { SCRIPT_MAX_EDITS = 15 };

/* What the bytes for a method, an attribute or a trap choose from. */
enum { SCRIPT_METHODS = 8, SCRIPT_RECORDS = 24, SCRIPT_ATTRIBUTES = 12, SCRIPT_TRAPS = 12 };
extern const uint8_t script_methods[SCRIPT_METHODS];
extern const uint16_t script_records[SCRIPT_RECORDS], script_attributes[SCRIPT_ATTRIBUTES],
	script_traps[SCRIPT_TRAPS];

/* Scripts that between them take every step, and ask for every record in every way. */
void script_generate(fuzz_input_fn *take);
