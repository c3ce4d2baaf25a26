#include "fabric/journal.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

/* The header before each row's name and value. It is big-endian, since standbys read it. */
struct __attribute__((packed)) row_header {
	uint64_t port_guid;
	uint32_t age_s;
	uint8_t kind, name_size, value_size;
};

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

	struct row_header header = { htobe64(row->port_guid), htobe32(row->age_s), row->kind,
				     row->name_size, row->value_size };

	append(journal, &header, sizeof(header));
	append(journal, row->name, row->name_size);
	append(journal, row->value, row->value_size);
}

bool journal_next(const struct journal *journal, size_t *at, struct row *row)
{
	struct row_header header;

	if (*at + sizeof(header) > journal->size)
		return false;
	memcpy(&header, journal->bytes + *at, sizeof(header));

	const uint8_t *name = journal->bytes + *at + sizeof(header);

	*at += sizeof(header) + header.name_size + header.value_size;
	if (*at > journal->size)
		return false;
	*row = (struct row){ be64toh(header.port_guid), name,	     name + header.name_size,
			     be32toh(header.age_s),	header.kind, header.name_size,
			     header.value_size };
	return true;
}
