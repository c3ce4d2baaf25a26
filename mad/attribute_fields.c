#include "mad/attribute_fields.h"

#include <assert.h>
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "util/text.h"

enum { TRAP_BAD_M_KEY = 256, TRAP_BAD_Q_KEY = 258, BAD_M_KEY_AT = 14, BAD_Q_KEY_AT = 6 };

/* The buffer for libibmad's functions that take a field of any type. */
union field_value {
	uint8_t bytes[ATTRIBUTE_SIZE];
	uint64_t wide; /* For its alignment. */
};

static bool same_name(const char *a, const char *b)
{
	for (;; a++, b++) {
		a += strspn(a, "_");
		b += strspn(b, "_");
		if (tolower((unsigned char)*a) != tolower((unsigned char)*b))
			return false;
		if (!*a)
			return true;
	}
}

const struct attribute *attribute_find(const char *name)
{
	for (const struct attribute *at = known_attributes; at->name; at++)
		if (same_name(at->name, name) || (at->alias && same_name(at->alias, name)))
			return at;
	return NULL;
}

const struct attribute_field *field_list_find(const struct field_list *list, const char *name)
{
	for (size_t i = 0; i < list->count; i++)
		if (same_name(list->at[i].name, name))
			return &list->at[i];
	return NULL;
}

/* Listing */

static enum field_access access_of(enum MAD_FIELDS field, enum field_access otherwise)
{
	switch (field) {
	case IB_PORT_LINK_WIDTH_ENABLED_F:
	case IB_PORT_STATE_F:
	case IB_PORT_PHYS_STATE_F:
	case IB_PORT_LINK_DOWN_DEF_F:
	case IB_PORT_LINK_SPEED_ENABLED_F:
	case IB_PORT_LINK_SPEED_EXT_ENABLED_F:
	case IB_PORT_OPER_VLS_F:
	case IB_PORT_CLIENT_REREG_F:
	case IB_SW_STATE_CHANGE_F:
	case IB_MLNX_EXT_PORT_STATE_CHG_ENABLE_F:
	case IB_NOTICE_COUNT_F:
		return ACCESS_ACTION;
	case IB_PORT_MKEY_F ... IB_PORT_SMLID_F:
	case IB_PORT_MKEY_LEASE_F:
	case IB_PORT_MKEY_PROT_BITS_F:
	case IB_PORT_LMC_F:
	case IB_PORT_NEIGHBOR_MTU_F:
	case IB_PORT_SMSL_F:
	case IB_PORT_VL_HIGH_LIMIT_F:
	case IB_PORT_INIT_TYPE_REPLY_F:
	case IB_PORT_VL_STALL_COUNT_F:
	case IB_PORT_HOQ_LIFE_F:
	case IB_PORT_PART_EN_INB_F ... IB_PORT_QKEY_VIOL_F:
	case IB_PORT_MCAST_PKEY_SUPR_ENAB_F:
	case IB_PORT_SUBN_TIMEOUT_F:
	case IB_PORT_LOCAL_PHYS_ERR_F:
	case IB_PORT_OVERRUN_ERR_F:
	case IB_SW_LINEAR_FDB_TOP_F ... IB_SW_LIFE_TIME_F:
	case IB_SW_MCAST_FDB_TOP_F:
	case IB_MLNX_EXT_PORT_LINK_SPEED_ENABLED_F:
	case IB_NOTICE_TOGGLE_F:
		return ACCESS_WRITE;
	default:
		return otherwise;
	}
}

static unsigned bit_at(const uint8_t *data, unsigned offset)
{
	return data[offset / 8] >> (7 - offset % 8) & 1;
}

static bool reads_bit(enum MAD_FIELDS known, unsigned offset)
{
	static const union field_value zero;
	union field_value value = { 0 };
	uint8_t data[ATTRIBUTE_SIZE] = { 0 };

	data[offset / 8] = 0x80 >> offset % 8;
	mad_decode_field(data, known, &value);
	return memcmp(value.bytes, zero.bytes, sizeof(zero.bytes)) != 0;
}

/*
 * libibmad does not export a field's offset and length, so they are found from the bits that it
 * reads.
 */
static void take_from_libibmad(struct attribute_field *field, enum MAD_FIELDS known)
{
	while (field->offset < 8 * ATTRIBUTE_SIZE && !reads_bit(known, field->offset))
		field->offset++;
	while (field->offset + field->bits < 8 * ATTRIBUTE_SIZE &&
	       reads_bit(known, field->offset + field->bits))
		field->bits++;
	field->known = known;
	field->access = access_of(known, field->access);
	snprintf(field->name, sizeof(field->name), "%s", mad_field_name(known));
}

static struct attribute_field *add_field(struct field_list *list, const struct field_spec *spec)
{
	assert(list->count < MAX_ATTRIBUTE_FIELDS);
	list->at[list->count] = (struct attribute_field){ .offset = spec->offset,
							  .bits = spec->bits,
							  .style = spec->style,
							  .access = spec->access };
	return &list->at[list->count++];
}

static void fill_table(struct field_list *list, const struct attribute *table, uint32_t modifier)
{
	unsigned first = table->first_number + (modifier & table->block_mask) * table->entries;

	for (unsigned entry = 0; entry < table->entries; entry++)
		for (const struct field_spec *spec = table->fields; spec->name; spec++) {
			struct attribute_field *field = add_field(list, spec);

			field->offset += entry * table->entry_bits;
			snprintf(field->name, sizeof(field->name),
				 table->first_number ? "%s%#x" : "%s%u", spec->name, first + entry);
		}
}

void field_list_fill(struct field_list *list, const struct attribute *attribute, uint32_t modifier,
		     uint32_t capabilities)
{
	unsigned counters = 0;

	list->count = 0;
	if (attribute->entries) {
		fill_table(list, attribute, modifier);
		return;
	}
	for (const struct field_spec *spec = attribute->fields; spec->name || spec->first; spec++) {
		for (unsigned i = 0; i < (spec->name ? 1 : spec->end - spec->first); i++) {
			unsigned select_bit = spec->access == ACCESS_CLEAR ? counters++ : 0;

			if (spec->needs & ~capabilities)
				continue;

			struct attribute_field *field = add_field(list, spec);

			field->select_bit = select_bit;
			if (spec->name)
				snprintf(field->name, sizeof(field->name), "%s", spec->name);
			else
				take_from_libibmad(field, spec->first + i);
		}
	}
}

/* Reading */

uint64_t attribute_field_get(const struct attribute_field *field, const uint8_t *data)
{
	uint64_t value = 0;

	assert(field->bits <= 64);
	for (unsigned i = 0; i < field->bits; i++)
		value = value << 1 | bit_at(data, field->offset + i);
	return value;
}

/* libibmad prints each bit of a capability mask on a line of its own; this joins the lines. */
static void word_by_libibmad(enum MAD_FIELDS known, const uint8_t *data, struct field_words *words)
{
	struct field_words lines;
	union field_value value = { 0 };
	size_t length = 0;

	mad_decode_field((uint8_t *)data, known, &value);
	mad_dump_val(known, lines.text, sizeof(lines.text), &value);
	for (const char *at = lines.text; *at; at++)
		if (!isspace((unsigned char)*at))
			words->text[length++] = *at;
		else if (at[1] && !isspace((unsigned char)at[1]))
			words->text[length++] = ' ';
}

struct field_words attribute_field_words(const struct attribute_field *field, const uint8_t *data)
{
	struct field_words words = { "" };
	const uint8_t *bytes = data + field->offset / 8;
	const size_t size = sizeof(words.text);

	if (field->style == STYLE_KEY)
		snprintf(words.text, size, "%sset", attribute_field_get(field, data) ? "" : "not ");
	else if (field->known)
		word_by_libibmad(field->known, data, &words);
	else if (field->style == STYLE_TEXT)
		text_escape(words.text, size, bytes, field->bits / 8);
	else if (field->bits > 64)
		for (size_t i = 0; i < field->bits / 8; i++)
			snprintf(words.text + 2 * i, size - 2 * i, "%02x", bytes[i]);
	else if (field->style == STYLE_HEX)
		snprintf(words.text, size, "0x%0*" PRIx64, (int)field->bits / 4,
			 attribute_field_get(field, data));
	else
		snprintf(words.text, size, "%" PRIu64, attribute_field_get(field, data));
	return words;
}

void notice_blank_key(uint8_t *notice)
{
	uint32_t number = field_get(notice, IB_NOTICE_TRAP_NUMBER_F);

	if (number == TRAP_BAD_M_KEY)
		put64(notice + NOTICE_DETAILS + BAD_M_KEY_AT, 0);
	else if (number == TRAP_BAD_Q_KEY)
		put32(notice + NOTICE_DETAILS + BAD_Q_KEY_AT, 0);
}

/* Writing */

void attribute_field_set(const struct attribute_field *field, uint8_t *data, uint64_t value)
{
	assert(field->bits <= 64);
	for (unsigned at = field->offset + field->bits; at-- > field->offset; value >>= 1) {
		uint8_t mask = 0x80 >> at % 8;

		data[at / 8] = value & 1 ? data[at / 8] | mask : data[at / 8] & ~mask;
	}
}

void attribute_prepare_set(const struct field_list *list, uint8_t *data)
{
	for (const struct attribute_field *at = list->at; at < list->at + list->count; at++)
		if (at->access == ACCESS_ACTION || at->known == IB_PC_COUNTER_SELECT_F ||
		    at->known == IB_PC_COUNTER_SELECT2_F ||
		    at->known == IB_PC_EXT_COUNTER_SELECT2_F)
			attribute_field_set(at, data, 0);
}

void attribute_assign(const struct attribute_field *field, uint8_t *data, uint64_t value)
{
	attribute_field_set(field, data, value);
	if (field->access == ACCESS_CLEAR) {
		enum MAD_FIELDS select =
			field->select_bit < 16 ? IB_PC_COUNTER_SELECT_F : IB_PC_COUNTER_SELECT2_F;

		field_set(data, select, field_get(data, select) | 1U << field->select_bit % 16);
	}
	/* The agent ignores a new speed unless StateChangeEnable is set. */
	if (field->known == IB_MLNX_EXT_PORT_LINK_SPEED_ENABLED_F)
		field_set(data, IB_MLNX_EXT_PORT_STATE_CHG_ENABLE_F, 1);
}
