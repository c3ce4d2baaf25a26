/* Works out from a NodeInfo which node and port it came from. */
#pragma once

#include "sweep/survey.h"

enum identity {
	IDENTITY_TAKEN, /* The model agrees with the reply now. */
	IDENTITY_DISPUTED, /* That port is cabled elsewhere. Ask again, once that has been read. */
	IDENTITY_REFUSED, /* Nonsense, or a duplicate; a problem says which. */
};

/* The reply came from behind `near`. */
enum identity identify_peer(struct survey *survey, uint32_t near, const struct node_info *info);
/* The reply came from our own agent. Sets own_port and marks it; false for nonsense. */
bool identify_own_port(struct survey *survey, const struct node_info *info);
/* Whether the reply came from this end port. If so, takes what may have changed. */
bool identify_confirm(struct survey *survey, uint32_t end_port, const struct node_info *info);
/* Whether the NodeInfo that came through `near` is that of the peer which it is known to have. */
bool identify_is_peer(const struct survey *survey, uint32_t near, const struct node_info *info);
/* Whatever is behind that port is no longer kept out for having been a duplicate. */
void identify_forget_duplicate(struct survey *survey, uint32_t near);
