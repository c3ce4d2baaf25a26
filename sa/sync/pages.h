/*
 * Transfers a run of bytes from one manager to another, page by page, with GetTable of a vendor
 * attribute. The SA's image, the administrator's record, the known cabling and the faults all
 * travel this way. doc/sa.md describes the packets.
 */
#pragma once

#include "sa/query.h"

enum { IMAGE_ATTRIBUTE = 0xff77, RECORD_ATTRIBUTE, CABLING_ATTRIBUTE, FAULTS_ATTRIBUTE };
enum { PAGE_MAGIC_NUMBER = 0x77656674 };
enum { PAGES_MAX_BYTES = 128 << 20, PAGE_BYTES = 60 << 10 };

/* Byte offsets in the header. A request is just this header, and each page starts with it. */
enum {
	PAGE_MAGIC = 0,
	PAGE_VERSION = 4,
	PAGE_GENERATION = 8,
	PAGE_OFFSET = 16,
	PAGE_TOTAL = 20,
	PAGE_NOTE = 24, /* Its meaning depends on the attribute. */
	PAGE_HEADER_SIZE = 32,
};

/* A growing buffer that owns its bytes. Starts zeroed. */
struct blob {
	uint8_t *bytes;
	size_t length, capacity;
};

/* A NUL follows the bytes afterwards, so that they can be read as text. */
void blob_append(struct blob *blob, const void *bytes, size_t length);
/* Frees the bytes and zeroes the blob. */
void blob_release(struct blob *blob);

/* The bytes to serve. `generation` is their rng_digest(). */
struct pages {
	uint32_t version;
	const void *bytes;
	size_t length;
	uint64_t generation, note;
};

/* Adds the page that the query asks for. Returns an enum sa_status. */
int pages_serve(const struct pages *pages, struct query *query, bool *has_more);

/* Starts zeroed, but for `version`. */
struct page_reader {
	uint32_t version;
	uint64_t generation; /* Of the bytes that the reader already has. */
	struct blob arriving;
	uint64_t arriving_generation;
};

/* Fills in the data of the request for the next page. */
void pages_ask(const struct page_reader *reader, uint8_t header[PAGE_HEADER_SIZE]);

enum page_result {
	PAGES_UNCHANGED,
	PAGES_UNFINISHED,
	PAGES_COMPLETE, /* The caller takes `arriving`, or releases it, and sets `generation`. */
	PAGES_OUTDATED, /* The bytes changed during the transfer. */
	PAGES_MALFORMED,
};

/* Takes the data of an answer, however malformed. */
enum page_result pages_take(struct page_reader *reader, const uint8_t *page, size_t length);
/* Fills in the MAD and SA headers of a GetTable that a manager sends. */
void pages_begin_request(uint8_t mad[MAD_SIZE], uint16_t attribute, uint32_t tid, uint64_t sa_key);
