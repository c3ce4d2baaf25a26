/*
 * The table of attributes that `weftctl query` and `weftctl set` know by name, with the modifiers
 * and the fields of each.
 */
#pragma once

#include "mad/smp.h"

/* Every class here has its data at the same offset; an SMP has only SMP_DATA_SIZE bytes. */
enum { ATTRIBUTE_DATA = SMP_DATA, ATTRIBUTE_SIZE = MAD_SIZE - ATTRIBUTE_DATA };
enum { MAX_MODIFIERS = 2, MAX_ATTRIBUTE_FIELDS = 64 };
enum { DM_IO_UNIT_INFO = 0x10, DM_CONTROLLER_PROFILE, DM_SERVICE_ENTRIES };

enum field_style { STYLE_NUMBER, STYLE_HEX, STYLE_TEXT, STYLE_KEY };

enum field_access {
	ACCESS_READ,
	ACCESS_WRITE, /* A Set must carry the present value to keep it. */
	ACCESS_ACTION, /* A Set must carry 0 to leave it alone. */
	ACCESS_CLEAR, /* A counter: a Set that selects it clears it. */
};

/*
 * Either a range of libibmad's fields, from `first` up to but excluding `end`; or, if `name` is
 * set, one field that libibmad lacks.
 */
struct field_spec {
	const char *name;
	unsigned offset, bits; /* Bit 0 is the top bit of the first byte. */
	enum field_style style;
	enum field_access access;
	enum MAD_FIELDS first, end;
	/* The capabilities that the PMA must have: CapabilityMask2 << 16 | CapabilityMask. */
	uint32_t needs;
};

struct modifier_spec {
	const char *name;
	unsigned shift;
	uint32_t min, max;
	bool required; /* Otherwise `min` is the default. */
};

struct attribute {
	const char *name, *alias;
	uint8_t class;
	uint16_t id;
	const struct field_spec *fields; /* Ends with an empty one. */
	/*
	 * The first modifier is the port, if the attribute has one. For counters it goes into
	 * PortSelect.
	 */
	struct modifier_spec modifiers[MAX_MODIFIERS];
	/*
	 * A table repeats its fields for each entry. Entries are numbered across the table's
	 * blocks.
	 */
	unsigned entries, entry_bits;
	uint32_t block_mask, first_number;
};

struct attribute_field {
	char name[48];
	unsigned offset, bits;
	enum field_style style;
	enum field_access access;
	enum MAD_FIELDS known; /* IB_NO_FIELD if libibmad lacks it. */
	unsigned select_bit; /* A counter's bit in CounterSelect2 << 16 | CounterSelect. */
};

/* The last element has no name. */
extern const struct attribute known_attributes[];
