/*
 * A text that the master writes, every manager stores, and the standbys copy from the master. It
 * holds observations and no decisions, so unlike the record it is never merged, nothing waits for
 * it, and a damaged file is no error. A text that keeps changing is written less and less often.
 */
#pragma once

#include "daemon/autosave.h"
#include "daemon/record/record_sync.h"

/*
 * Embedded in its owner's struct. The owner sets the first group of fields, apart from the
 * autosave's `collect`, and zeroes the rest.
 */
struct shared_document {
	struct autosave autosave;
	const struct record_sync *sync; /* It knows the master, and the recognised standbys. */
	const char *name; /* The file in the state directory. */
	uint16_t attribute;
	char *(*encode)(struct shared_document *document);
	/* Takes untrusted text. Returns false, with a clause in `err`, if it has changed nothing.
	 */
	bool (*decode)(struct shared_document *document, const char *text, struct error *err);

	bool is_outdated; /* The owner sets this after each change. */
	bool is_copy; /* The text has come from a master since we last were master. */
	char *text;
	size_t length;
	uint64_t digest;
	uint64_t pause_us, encode_due_us;
	struct page_reader reader;
	uint32_t tid;
	uint64_t ask_due_us;
};

/* Decodes the stored text, if there is one. Blocks on the disk. */
void shared_document_load(struct shared_document *document);
/* Cuts the pause before the next encoding to its shortest. */
void shared_document_hasten(struct shared_document *document);
void shared_document_release(struct shared_document *document);
/* Accepts any SA packet. Returns true if it was for this document. */
bool shared_document_receive(struct shared_document *document, const struct mad_packet *packet);
/* Returns the time at which to call it again. */
uint64_t shared_document_run(struct shared_document *document);
/* For shutdown: starts writing the latest change. */
void shared_document_flush(struct shared_document *document);
