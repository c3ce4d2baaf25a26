/* A table of things that belong to ports, which can be walked whole or for one port. */
#pragma once

#include "sa/port_epoch.h"

/* The first member of what the table holds. */
struct holding {
	struct tenure owner;
	uint32_t index;
	struct holding *next_of_port;
};

/* Starts zeroed. */
struct holdings {
	struct holding **all; /* In no order: the last takes the place of one that is removed. */
	size_t count, capacity;
	struct guid_map first_by_port;
};

void holdings_release(struct holdings *holdings);
/* Returns `size` zeroed bytes, which start with a struct holding and which the table owns. */
void *holdings_add(struct holdings *holdings, struct tenure owner, size_t size);
void holdings_remove(struct holdings *holdings, struct holding *holding);
/* The first of the port's, or NULL. */
struct holding *holdings_of(const struct holdings *holdings, uint64_t port_guid);
size_t holdings_count_of(const struct holdings *holdings, uint64_t port_guid);
