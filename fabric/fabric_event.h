/* What the sweep tells the history, at the moment that it learns of it. */
#pragma once

#include "fabric/fabric.h"

enum news_kind { NEWS_LINK_UP, NEWS_LINK_DOWN, NEWS_SWITCH_UP, NEWS_SWITCH_GONE, NEWS_REPAIR };

/* Borrowed for the call. */
struct news {
	enum news_kind kind;
	const struct fabric *fabric;
	uint32_t port; /* One end of a link, which is still connected; or a switch's port 0. */
	const char *why; /* For a link that is lost: what follows "link", such as "down". */
	uint64_t blocks, took_us; /* For a repair. */
};

/* Zeroed, it hears nothing. */
struct witness {
	void (*hear)(void *listener, const struct news *news);
	void *listener;
};

static inline void witness_tell(const struct witness *witness, const struct news *news)
{
	if (witness->hear)
		witness->hear(witness->listener, news);
}
