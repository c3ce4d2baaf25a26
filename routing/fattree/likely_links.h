/*
 * Infers the entries that `fattree` once gave a LID, where a job has since replaced some of them.
 * The engine draws all sources to the same way down, so the entries that remain tell the others.
 */
#pragma once

#include "routing/fattree/balance.h"

/*
 * Gives each movable vertex the link that agrees best with the other vertices. The column is not
 * part of the load, and all its links are legal.
 */
void likely_links_choose(struct balance *balance, struct updn_paths *paths);
