#include "daemon/headroom.h"

#include <limits.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"

enum { PIECE = 1 << 20, LARGEST_MMAP_THRESHOLD = 32 << 20 };

/*
 * One heap, so that what one thread frees serves another. Until the first plan, large arrays are
 * mappings of their own: discovery keeps growing them, and a mapping grows without a copy.
 */
void headroom_init(void)
{
	mallopt(M_ARENA_MAX, 1);
	mallopt(M_MMAP_THRESHOLD, PIECE);
	mallopt(M_TRIM_THRESHOLD, LARGEST_MMAP_THRESHOLD);
}

void headroom_keep(size_t bytes)
{
	size_t count = bytes / PIECE;
	void **pieces = xcalloc(count, sizeof(*pieces));

	mallopt(M_MMAP_THRESHOLD, LARGEST_MMAP_THRESHOLD);
	mallopt(M_TRIM_THRESHOLD, MIN(4 * bytes + LARGEST_MMAP_THRESHOLD, INT_MAX));
	for (size_t i = 0; i < count; i++)
		explicit_bzero(pieces[i] = xreallocarray(NULL, 1, PIECE), PIECE);
	for (size_t i = 0; i < count; i++)
		free(pieces[i]);
	free(pieces);
}
