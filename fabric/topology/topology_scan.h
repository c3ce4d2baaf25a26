/*
 * Takes the fields that all formats of a capture have from a line of text. White space between
 * fields is optional everywhere, because mail and terminals lose tabs.
 */
#pragma once

#include "fabric/fabric.h"
#include "util/error.h"

/* The link's properties as one port line gives them; 0 for those that it lacks. */
struct link_fields {
	uint8_t width, speed, data_vls;
	bool has_rate; /* The line has a field such as 4xEDR, even if it reads "?????". */
};

void skip_spaces(char **at);

/* The take functions skip white space, and return whether they found and consumed their item. */

/* Letter case does not matter. */
bool take(char **at, const char *word);
/* A decimal number. One that is too large becomes UINT32_MAX, which every range check refuses. */
bool take_number(char **at, uint32_t *number);
bool take_wide(char **at, int base, uint64_t *value);
/* A width such as 4x. */
bool take_width(char **at, struct link_fields *link);
/* A width and a speed as ibnetdiscover prints them, such as 4xEDR. */
bool take_rate(char **at, struct link_fields *link);

/* Each of these puts its message in `err`, and returns -EINVAL. */
int scan_damaged(struct error *err);
int scan_unknown_rate(struct error *err);
int scan_bad_port_number(struct error *err);
