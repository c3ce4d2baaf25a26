/*
 * Reads, writes and prints an attribute field by field, for `weftctl query` and `weftctl set`.
 * Every `data` here is ATTRIBUTE_SIZE bytes long.
 */
#pragma once

#include "mad/query_attributes.h"

struct field_list {
	size_t count;
	struct attribute_field at[MAX_ATTRIBUTE_FIELDS];
};

/* Printable ASCII, returned by value. */
struct field_words {
	char text[2048];
};

/* These two find a name or an alias, ignoring letter case and underscores. NULL for no match. */
const struct attribute *attribute_find(const char *name);
const struct attribute_field *field_list_find(const struct field_list *list, const char *name);
/* Leaves out the counters that an agent with these `capabilities` does not keep. */
void field_list_fill(struct field_list *list, const struct attribute *attribute, uint32_t modifier,
		     uint32_t capabilities);

/* For fields of up to 64 bits. */
uint64_t attribute_field_get(const struct attribute_field *field, const uint8_t *data);
void attribute_field_set(const struct attribute_field *field, uint8_t *data, uint64_t value);
/* The value as infiniband-diags prints it, on one line. A key shows only as "set" or "not set". */
struct field_words attribute_field_words(const struct attribute_field *field, const uint8_t *data);

/* Turns what a Get returned into a Set that changes nothing. */
void attribute_prepare_set(const struct field_list *list, uint8_t *data);
/* Changes such a Set so that it writes `value` to the field or, for a counter, clears it. */
void attribute_assign(const struct attribute_field *field, uint8_t *data, uint64_t value);
/* Zeroes the M_Key or Q_Key that the Notice of a key violation quotes. */
void notice_blank_key(uint8_t *notice);
