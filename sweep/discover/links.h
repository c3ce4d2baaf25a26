/*
 * Adds links to the survey's fabric and removes them, along with the nodes that they lead to. It
 * also logs these changes, and reports them to the history.
 */
#pragma once

#include "sweep/survey.h"

/*
 * Adds a new or returning switch, and marks all of it stale. Its directed route must be set
 * already.
 */
void links_add_switch(struct survey *survey, uint32_t node);
/* The same for one port of an adapter or a router. */
void links_add_end_port(struct survey *survey, uint32_t port);

void links_connect(struct survey *survey, uint32_t near, uint32_t far);
/* Logs the new links that have been admitted, now that their nodes have names. */
void links_announce(struct survey *survey);
/* Removes the link at `port`, if it has one, and marks the far end stale. `why` is for the log. */
void links_disconnect(struct survey *survey, uint32_t port, const char *why);
/* Removes a node that no directed route reaches any more, with all its links. */
void links_lose_node(struct survey *survey, uint32_t index);
/* Removes every link and node, because our own port has closed. */
void links_lose_all(struct survey *survey);
