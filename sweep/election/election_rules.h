/* The rules of the election, as a pure function. */
#pragma once

#include "sweep/status.h"

enum verdict_kind {
	VERDICT_LEAD,
	VERDICT_FOLLOW, /* Stand by for the rival. */
	VERDICT_HAND_OVER, /* To the rival, a standby, if it will have it. */
	VERDICT_YIELD, /* To the rival, which is master too. */
	VERDICT_WAIT, /* Write nothing until the rival, a lesser master, has yielded. */
};

struct verdict {
	enum verdict_kind kind;
	struct manager_info rival;
};

struct standing {
	struct manager_info self;
	bool yielding;
	uint64_t vacant_us; /* How long there has been no master. */
	uint64_t contested_us; /* How long there have been two. */
};

/* Higher priority wins, then the lower GUID. */
bool manager_outranks(const struct manager_info *a, const struct manager_info *b);
/* `rivals` are the other managers that count as alive. */
struct verdict verdict_of(const struct standing *standing, const struct manager_info *rivals,
			  size_t count);
