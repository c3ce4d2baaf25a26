#include "sa/sync/pages.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/alloc.h"
#include "util/rng.h"

void blob_append(struct blob *blob, const void *bytes, size_t length)
{
	GROW(blob->bytes, blob->capacity, blob->length + length + 1);
	memcpy(blob->bytes + blob->length, bytes, length);
	blob->length += length;
	blob->bytes[blob->length] = '\0';
}

void blob_release(struct blob *blob)
{
	free(blob->bytes);
	*blob = (struct blob){ 0 };
}

int pages_serve(const struct pages *pages, struct query *query, bool *has_more)
{
	const uint8_t *request = query->pattern.record;
	bool is_current = get64(request + PAGE_GENERATION) == pages->generation;
	size_t offset = get32(request + PAGE_OFFSET), end = MIN(offset + PAGE_BYTES, pages->length);
	uint8_t header[PAGE_HEADER_SIZE];

	*has_more = false;
	if (get32(request + PAGE_MAGIC) != PAGE_MAGIC_NUMBER)
		return SA_INVALID_REQUEST;
	if (get32(request + PAGE_VERSION) != pages->version)
		return SA_BAD_VERSION;
	if (pages->length > PAGES_MAX_BYTES)
		return SA_NO_RESOURCES;
	/* Send the header alone. At offset 0 that means "unchanged"; elsewhere, "start again". */
	if (offset ? !is_current : is_current)
		offset = end = 0;
	*has_more = end && end < pages->length;
	put32(header + PAGE_MAGIC, PAGE_MAGIC_NUMBER);
	put32(header + PAGE_VERSION, pages->version);
	put64(header + PAGE_GENERATION, pages->generation);
	put32(header + PAGE_OFFSET, offset);
	put32(header + PAGE_TOTAL, pages->length);
	put64(header + PAGE_NOTE, pages->note);

	int status = query_add(query, header);

	for (; offset < end && status == SA_OK; offset += PAGE_HEADER_SIZE) {
		uint8_t record[PAGE_HEADER_SIZE] = { 0 };

		memcpy(record, (const uint8_t *)pages->bytes + offset,
		       MIN(sizeof(record), end - offset));
		status = query_add(query, record);
	}
	return status;
}

void pages_begin_request(uint8_t mad[MAD_SIZE], uint16_t attribute, uint32_t tid, uint64_t sa_key)
{
	memset(mad, 0, MAD_SIZE);
	mad[MAD_BASE_VERSION] = UMAD_BASE_VERSION;
	mad[MAD_CLASS] = UMAD_CLASS_SUBN_ADM;
	mad[MAD_CLASS_VERSION] = UMAD_SA_CLASS_VERSION;
	mad[MAD_METHOD] = UMAD_SA_METHOD_GET_TABLE;
	put32(mad + MAD_TID_LOW, tid);
	put16(mad + MAD_ATTRIBUTE, attribute);
	put64(mad + SA_SM_KEY, sa_key ?: WELL_KNOWN_KEY);
}

void pages_ask(const struct page_reader *reader, uint8_t header[PAGE_HEADER_SIZE])
{
	put32(header + PAGE_MAGIC, PAGE_MAGIC_NUMBER);
	put32(header + PAGE_VERSION, reader->version);
	put64(header + PAGE_GENERATION,
	      reader->arriving.length ? reader->arriving_generation : reader->generation);
	put32(header + PAGE_OFFSET, reader->arriving.length);
}

static enum page_result give_up(struct page_reader *reader, enum page_result result)
{
	blob_release(&reader->arriving);
	return result;
}

/* Without RMPP only the start of a page arrives, and the next request continues from there. */
enum page_result pages_take(struct page_reader *reader, const uint8_t *page, size_t length)
{
	struct blob *arriving = &reader->arriving;

	if (length < PAGE_HEADER_SIZE || get32(page + PAGE_MAGIC) != PAGE_MAGIC_NUMBER ||
	    get32(page + PAGE_VERSION) != reader->version)
		return give_up(reader, PAGES_MALFORMED);

	uint64_t generation = get64(page + PAGE_GENERATION);
	size_t total = get32(page + PAGE_TOTAL);

	if (!arriving->length && generation && generation == reader->generation)
		return PAGES_UNCHANGED;
	if (arriving->length && generation != reader->arriving_generation)
		return give_up(reader, PAGES_OUTDATED);
	if (total > PAGES_MAX_BYTES || total < arriving->length ||
	    (total && length == PAGE_HEADER_SIZE) || get32(page + PAGE_OFFSET) != arriving->length)
		return give_up(reader, PAGES_MALFORMED);
	reader->arriving_generation = generation;
	blob_append(arriving, page + PAGE_HEADER_SIZE,
		    MIN(length - PAGE_HEADER_SIZE, total - arriving->length));
	if (arriving->length < total)
		return PAGES_UNFINISHED;
	return rng_digest(arriving->bytes, total) == generation ? PAGES_COMPLETE
								: give_up(reader, PAGES_MALFORMED);
}
