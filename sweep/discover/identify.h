/*
 * Works out from a NodeInfo which node and port it came from, and updates the model: adds new nodes
 * and links, and tells a moved cable from a duplicate GUID.
 */
#pragma once

#include "sweep/survey.h"

enum identity {
	IDENTITY_TAKEN, /* The model agrees with the reply now. */
	/* The model has that port cabled elsewhere. Ask again once that link is read. */
	IDENTITY_DISPUTED,
	IDENTITY_REFUSED, /* Invalid values, or a duplicate GUID; a problem says which. */
};

/* Takes a NodeInfo that came from behind `near`. */
enum identity identify_peer(struct survey *survey, uint32_t near, const struct node_info *info);
/* Takes our own agent's NodeInfo: sets own_port and marks it stale. False if it is invalid. */
bool identify_own_port(struct survey *survey, const struct node_info *info);
/* Whether the reply came from this end port. If so, takes what may have changed. */
bool identify_confirm(struct survey *survey, uint32_t end_port, const struct node_info *info);
/* Whether the NodeInfo that came through `near` is that of the peer which it is known to have. */
bool identify_is_peer(const struct survey *survey, uint32_t near, const struct node_info *info);
/* Lets in the node behind that port, if it was kept out for having had a duplicate GUID. */
void identify_forget_duplicate(struct survey *survey, uint32_t near);
