/* A table of things that belong to ports, which can be walked whole or for one port. */
#pragma once

#include "sa/port_epoch.h"

/* The first member of what the table holds. */
struct port_entry {
	struct port_epoch owner;
	uint32_t index;
	struct port_entry *next_of_port;
};

/* Starts zeroed. */
struct port_table {
	struct port_entry **all; /* In no order: the last takes the place of one that is removed. */
	size_t count, capacity;
	struct guid_map first_by_port;
};

void port_table_release(struct port_table *port_table);
/* Returns `size` zeroed bytes, which start with a struct holding and which the table owns. */
void *port_table_add(struct port_table *port_table, struct port_epoch owner, size_t size);
void port_table_remove(struct port_table *port_table, struct port_entry *holding);
/* The first of the port's, or NULL. */
struct port_entry *port_table_of(const struct port_table *port_table, uint64_t port_guid);
size_t port_table_count_of(const struct port_table *port_table, uint64_t port_guid);
