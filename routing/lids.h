/* LID numbering. */
#pragma once

#include "fabric/fabric.h"
#include "fabric/lid_book.h"

/*
 * Sets `lid` and `lmc` of every live end port, and brings the book up to date. Switches get LMC 0.
 * A port keeps the LID that we gave it; otherwise its found_lid, if valid and unique; otherwise
 * its lease; the rest are numbered leaf by leaf. Absent ports keep theirs until space runs out,
 * and get 0 when they lose it.
 *
 * Returns how many live ports are left with LID 0 for lack of space; own_port is never one.
 */
uint32_t lids_assign(struct fabric *fabric, struct lid_book *book, unsigned lmc);
