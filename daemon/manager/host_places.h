/*
 * Keeps the LID book's places in a document of their own. They only save table writes when hosts
 * power on, so a document that is missing or damaged stops nothing.
 */
#pragma once

#include "store/store.h"

/* Gives the book's leases their places. */
void host_places_load(struct guid2lid *guid2lid, const struct store *store);
struct store_write *host_places_collect(const struct guid2lid *guid2lid);
