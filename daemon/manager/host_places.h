/*
 * The file `host-places`, which says on which switch port each host was last seen. With it, routes
 * for hosts that are off can be written in advance. It only saves LFT writes, so a missing or
 * damaged file is no error.
 */
#pragma once

#include "store/store.h"

/* Adds the stored places to the entries of `guid2lid`. */
void host_places_load(struct guid2lid *guid2lid, const struct store *store);
struct store_write *host_places_collect(const struct guid2lid *guid2lid);
