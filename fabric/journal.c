#include "fabric/journal.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

void journal_release(struct journal *journal)
{
	free(journal->bytes);
	*journal = (struct journal){ 0 };
}

static void append(struct journal *journal, const void *bytes, size_t size)
{
	if (!size)
		return;
	GROW(journal->bytes, journal->capacity, journal->size + size);
	memcpy(journal->bytes + journal->size, bytes, size);
	journal->size += size;
}

void journal_add(struct journal *journal, const struct row *row)
{
	if (!journal || journal->is_muted)
		return;
	append(journal, row, sizeof(*row));
	append(journal, row->name, row->name_size);
	append(journal, row->value, row->value_size);
}

bool journal_next(const struct journal *journal, size_t *at, struct row *row)
{
	if (*at >= journal->size)
		return false;
	memcpy(row, journal->bytes + *at, sizeof(*row));
	row->name = journal->bytes + *at + sizeof(*row);
	row->value = row->name + row->name_size;
	*at += sizeof(*row) + row->name_size + row->value_size;
	return true;
}
