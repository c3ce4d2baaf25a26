/*
 * Keeps memory at hand for the next repair. A page that is touched for the first time costs a
 * fault, in a virtual machine a slow one, and thousands of those would take longer than the repair
 * itself.
 */
#pragma once

#include <stddef.h>

/* Call it before any thread starts. */
void headroom_init(void);
/* Has the heap keep so many free bytes, backed by memory. Takes milliseconds per megabyte. */
void headroom_keep(size_t bytes);
