/* The nodes that were kept out of the fabric because another node has one of their GUIDs. */
#pragma once

#include "fabric/fabric.h"

/*
 * A duplicate is identified by where it is cabled, since its GUID is not unique. It has one entry
 * if its node GUID clashes, and one if its port GUID does.
 */
struct duplicate {
	uint64_t facing_guid; /* The node that the duplicate is cabled to. */
	uint8_t facing_number; /* The port of that node. */
	bool is_port_guid;
	uint64_t guid;
};

/* Owns its list. Starts zeroed. */
struct duplicates {
	struct duplicate *list;
	size_t count, capacity;
	uint64_t changes;
};

/* An entry for the node that is cabled to `port`. */
struct duplicate duplicate_behind(const struct fabric *fabric, uint32_t port, bool is_port_guid,
				  uint64_t guid);
/* The port that the duplicate is cabled to, or NO_INDEX if the fabric has never had that port. */
uint32_t duplicate_port(const struct duplicate *duplicate, const struct fabric *fabric);

bool duplicates_have(const struct duplicates *duplicates, const struct duplicate *duplicate);
/* Adds the entry, replacing any other for that port and kind of GUID. */
void duplicates_put(struct duplicates *duplicates, const struct duplicate *duplicate);
/* Drops any entry for that port and kind of GUID. */
void duplicates_drop(struct duplicates *duplicates, const struct duplicate *duplicate);
