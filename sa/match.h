/* Whether a record is what a request asks for. The record's table of fields drives all of it. */
#pragma once

#include "mad/sa_records.h"

/* A request's record, and which of its fields count. */
struct pattern {
	const struct sa_layout *layout;
	const uint8_t *record;
	uint64_t mask; /* No bit beyond the layout's fields. */
	bool accepts_more_bits; /* For SA_FIELD_BITS. */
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

/* A wider field, or NULL if the mask leaves it out. */
static inline const uint8_t *pattern_bytes(const struct pattern *pattern, unsigned field)
{
	return pattern_has(pattern, field) ? pattern->record + sa_field_at(pattern->layout, field)
					   : NULL;
}

/* An MTU, rate or lifetime counts only together with its selector. */
static inline bool pattern_selects(const struct pattern *pattern, unsigned field)
{
	return pattern_has(pattern, field) && pattern_has(pattern, field - 1);
}

/* The first field that asks for an MTU or rate that does not exist, or NO_FIELD. */
int pattern_invalid_field(const struct pattern *pattern);
/* The first field in which `record` is not as asked, or NO_FIELD. */
int pattern_mismatch(const struct pattern *pattern, const uint8_t *record);
/*
 * Lowers `best` (bytes, Mb/s or a time code) as far as the field's selector asks. If no value
 * will do, a record made from the result does not match.
 */
uint32_t pattern_limit(const struct pattern *pattern, unsigned field, uint32_t best);
void pattern_copy_hints(const struct pattern *pattern, uint8_t *record);

/* For messages, and returned by value. */
struct phrase {
	char text[64];
};

/* A narrow field of `record`: `MTU 2048`, `rate 10 Gb/s`, `Q_Key 0xb1b`. */
struct phrase field_phrase(const struct sa_layout *layout, const uint8_t *record, unsigned field);
/* The same for a request, with its selector: `MTU above 2048`. */
struct phrase pattern_phrase(const struct pattern *pattern, unsigned field);
/* The name that a rate goes by: `40 Gb/s` for 32,000. */
struct phrase rate_phrase(uint32_t rate_mbps);
