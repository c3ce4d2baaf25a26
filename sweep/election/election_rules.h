/* The rules that decide which SM is master, as a pure function of what the SMs have said. */
#pragma once

#include "sweep/status.h"

enum verdict_kind {
	VERDICT_LEAD,
	VERDICT_FOLLOW, /* Stand by for the rival. */
	VERDICT_HAND_OVER, /* Offer the subnet to the rival, which is a standby. */
	VERDICT_YIELD, /* Hand over to the rival, which is master too, and step down. */
	VERDICT_WAIT, /* Write nothing until the rival, a master that we outrank, has yielded. */
};

struct verdict {
	enum verdict_kind kind;
	struct manager_info rival;
};

struct standing {
	struct manager_info self;
	bool yielding;
	uint64_t vacant_us; /* How long there has been no master. */
	uint64_t contested_us; /* How long there have been two masters. */
};

/* The higher priority wins, and then the lower GUID (IBA 14.4.1.2). */
bool manager_outranks(const struct manager_info *a, const struct manager_info *b);
/* `rivals` are the other managers that count as alive. */
struct verdict verdict_of(const struct standing *standing, const struct manager_info *rivals,
			  size_t count);
