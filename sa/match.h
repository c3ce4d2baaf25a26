/*
 * Matches SA records against a request's ComponentMask and selectors. The record's layout
 * (mad/sa_records.h) says how each field is compared, so all records share this code.
 */
#pragma once

#include "mad/sa_records.h"

/* The record in a request, and the ComponentMask that says which of its fields count. */
struct pattern {
	const struct sa_layout *layout;
	const uint8_t *record;
	uint64_t mask; /* Bits beyond the layout's last field are cleared. */
	/* If set, a CapabilityMask matches when it has at least the requested bits. */
	bool accepts_more_bits;
};

enum { NO_FIELD = -1 };

static inline bool pattern_has(const struct pattern *pattern, unsigned field)
{
	return pattern->mask & COMPONENT(field);
}

/* A field of up to 32 bits, or `otherwise` if the mask leaves it out. */
static inline uint32_t pattern_get(const struct pattern *pattern, unsigned field,
				   uint32_t otherwise)
{
	return pattern_has(pattern, field) ? sa_field_get(pattern->layout, pattern->record, field)
					   : otherwise;
}

/* A field of more than 32 bits, or NULL if the mask leaves it out. */
static inline const uint8_t *pattern_bytes(const struct pattern *pattern, unsigned field)
{
	return pattern_has(pattern, field) ? pattern->record + sa_field_at(pattern->layout, field)
					   : NULL;
}

/* Whether the mask has both an MTU, rate or lifetime field and the selector before it. */
static inline bool pattern_selects(const struct pattern *pattern, unsigned field)
{
	return pattern_has(pattern, field) && pattern_has(pattern, field - 1);
}

/* The first field whose MTU or rate code is undefined, or NO_FIELD. */
int pattern_invalid_field(const struct pattern *pattern);
/* The first field in which `record` does not match the request, or NO_FIELD. */
int pattern_mismatch(const struct pattern *pattern, const uint8_t *record);
/*
 * Lowers `best` (bytes, Mb/s or a time code) to what the field's selector allows. If no value can
 * satisfy the selector, a record made from the result fails pattern_mismatch().
 */
uint32_t pattern_limit(const struct pattern *pattern, unsigned field, uint32_t best);
void pattern_copy_hints(const struct pattern *pattern, uint8_t *record);

/* A few words for a message. It is returned by value, so nothing needs freeing. */
struct phrase {
	char text[64];
};

/* Describes a field of up to 32 bits: `MTU 2048`, `rate 10 Gb/s`, `Q_Key 0xb1b`. */
struct phrase field_phrase(const struct sa_layout *layout, const uint8_t *record, unsigned field);
/* Describes a field of a request, with its selector: `MTU above 2048`. */
struct phrase pattern_phrase(const struct pattern *pattern, unsigned field);
/* The usual name of a payload rate: `40 Gb/s` for 32,000 Mb/s. */
struct phrase rate_phrase(uint32_t rate_mbps);
