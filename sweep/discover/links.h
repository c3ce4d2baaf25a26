/* Links come and go here, and with them the nodes that they lead to. */
#pragma once

#include "sweep/survey.h"

/* The switch is back, or new: all of it must be read. Its directed route must be set already. */
void links_add_switch(struct survey *survey, uint32_t node);
/* The same for one port of an adapter or a router. */
void links_add_end_port(struct survey *survey, uint32_t port);

void links_connect(struct survey *survey, uint32_t near, uint32_t far);
/* Logs the new links that have been admitted, now that their nodes have names. */
void links_announce(struct survey *survey);
/* The link at `port`, if it has one, is gone. Marks the far end. `why` is for the log. */
void links_disconnect(struct survey *survey, uint32_t port, const char *why);
/* Nothing leads to the node any more. */
void links_lose_node(struct survey *survey, uint32_t index);
/* Forgets every link and node, but for our own node. */
void links_lose_all(struct survey *survey);
