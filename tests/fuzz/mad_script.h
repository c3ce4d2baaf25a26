/*
 * The input format of the `mad` fuzzer: one setup byte (fuzz_testbed.h), followed by steps. Every
 * choice is one byte, taken modulo the number of alternatives. Any bytes are therefore a valid
 * script, and most of the packets that a script makes have valid headers and name existing ports.
 */
#pragma once

#include "tests/fuzz/fuzz.h"

/* A step is its kind and then the bytes shown. EDITS is a count, and that many edits. */
enum step {
	STEP_SA, /* Sender, flags, method, attribute, EDITS. */
	STEP_TRAP, /* Sender, flags, trap, EDITS. */
	STEP_SM_INFO, /* Sender, flags, method, modifier, EDITS. */
	STEP_BAD_REPLY, /* Attribute, replies to leave intact, replies to corrupt (0 for all),
			   EDITS. */
	STEP_WAIT, /* n, for 2^n microseconds. */
	STEP_EVENT, /* enum event, and a port. */
	STEP_KINDS
};

/* An edit is its kind, an offset into the attribute, and a value. */
enum edit {
	EDIT_BYTE,
	EDIT_FLIP, /* Flips the bits that are set in the value. */
	EDIT_ONES, /* Sets as many bytes to 0xff as the value says. */
	EDIT_LID, /* These three write an address of the end port that the value selects. */
	EDIT_GUID,
	EDIT_GID,
	EDIT_MGID, /* Writes an MGID; 0 selects the default broadcast group. */
	EDIT_COMPONENTS, /* Eight bits of the component mask, from the bit that the offset gives. */
	EDIT_ANYWHERE, /* Like EDIT_BYTE, but the offset is from the start of the packet. */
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
	EVENT_RELOAD, /* The byte for the port is used as the new setup. */
	EVENT_KINDS
};

enum {
	FLAG_KEY = 3, /* Selects no key, the well-known key, the configured key or a wrong key. */
	FLAG_PKEY_INDEX = 12,
	FLAG_ROUTE = 16, /* With a GRH for the SA; directed for an SMP. */
	FLAG_ODDITY = 0xe0, /* One of the values below. Any other value means a normal packet. */
	ODDITY_LENGTH = 0xa0, /* One more byte follows the edits: half the length. */
	ODDITY_RAW_LID = 0xc0, /* The sender's byte is used as a raw LID. */
	ODDITY_TIMED_OUT = 0xe0,
};

enum { SCRIPT_MAX_EDITS = 15 };

/* The tables from which a byte selects a method, an attribute or a trap. */
enum { SCRIPT_METHODS = 8, SCRIPT_RECORDS = 24, SCRIPT_ATTRIBUTES = 12, SCRIPT_TRAPS = 12 };
extern const uint8_t script_methods[SCRIPT_METHODS];
extern const uint16_t script_records[SCRIPT_RECORDS], script_attributes[SCRIPT_ATTRIBUTES],
	script_traps[SCRIPT_TRAPS];

/* Generates seed scripts that together use every step, and every method on every SA record. */
void script_generate(fuzz_input_fn *take);
