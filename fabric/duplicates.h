/* The ports behind which a node was set aside, since another had one of its GUIDs. */
#pragma once

#include "fabric/fabric.h"

/* A node has an entry for its own GUID, for its port's, or both. */
struct duplicate {
	uint64_t facing_guid; /* The node that it is cabled to, */
	uint8_t facing_number; /* and the port there. */
	bool is_port_guid;
	uint64_t guid;
};

/* Owns its list. Starts zeroed. */
struct duplicates {
	struct duplicate *list;
	size_t count, capacity;
	uint64_t changes;
};

/* An entry for what is behind that port. */
struct duplicate duplicate_behind(const struct fabric *fabric, uint32_t port, bool is_port_guid,
				  uint64_t guid);
/* The port that faces it, or NO_INDEX if the fabric has never had that. */
uint32_t duplicate_port(const struct duplicate *duplicate, const struct fabric *fabric);

bool duplicates_have(const struct duplicates *duplicates, const struct duplicate *duplicate);
/* In place of any other for that port and kind of GUID. */
void duplicates_put(struct duplicates *duplicates, const struct duplicate *duplicate);
/* Drops any entry for that port and kind of GUID. */
void duplicates_drop(struct duplicates *duplicates, const struct duplicate *duplicate);
