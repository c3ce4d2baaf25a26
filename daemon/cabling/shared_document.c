#include "daemon/cabling/shared_document.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"
#include "util/log.h"
#include "util/rng.h"

#define SHORTEST_PAUSE_US SECONDS(1)
#define LONGEST_PAUSE_US SECONDS(32)
#define POLL_INTERVAL_US SECONDS(1)
/* The pause after a text that we cannot read, which the master would only send again. */
#define UNREADABLE_PAUSE_US SECONDS(60)

enum { PROTOCOL_VERSION = 1, TIMEOUT_MS = 500 };
/*
 * The kernel refuses a request whose TID is still outstanding on the same umad agent. The top bit
 * keeps our TIDs apart from those of the SA's image and the record, and the attribute's low byte
 * keeps the documents apart.
 */
#define DOCUMENT_TIDS UINT32_C(0x80000000)
enum { TID_ATTRIBUTE_SHIFT = 16 };

static uint64_t now(const struct shared_document *document)
{
	return document->autosave.io->now_us(document->autosave.io);
}

/* Takes ownership of `text`. */
static void set_text(struct shared_document *document, char *text)
{
	uint64_t before = document->digest;

	free(document->text);
	document->text = text;
	document->length = strlen(text);
	document->digest = rng_digest(text, document->length);
	document->autosave.is_due |= document->digest != before;
	document->is_outdated = false;
}

/* Storing */

static struct store_write *collect(struct autosave *autosave)
{
	const struct shared_document *document =
		CONTAINER_OF(autosave, struct shared_document, autosave);

	return store_document(document->name, xstrdup(document->text));
}

void shared_document_load(struct shared_document *document)
{
	struct store *store = document->autosave.store;
	struct error err;
	char *text = NULL;

	document->autosave.collect = collect;
	document->reader.version = PROTOCOL_VERSION;
	if (store && store_read(store, document->name, &text, &err) < 0) {
		log_warning("%s; %s are learnt anew", err.text, document->autosave.what);
	} else if (text && !document->decode(document, text, &err)) {
		log_warning("ignored the file %s in the state directory: %s; %s are learnt anew",
			    document->name, err.text, document->autosave.what);
		free(text);
	} else if (text) {
		set_text(document, text);
		document->autosave.is_due = false;
	}
}

void shared_document_release(struct shared_document *document)
{
	blob_release(&document->reader.arriving);
	free(document->text);
}

static void encode(struct shared_document *document)
{
	bool follows_closely = now(document) < document->encode_due_us + document->pause_us;

	document->pause_us =
		follows_closely ? MIN(2 * document->pause_us, LONGEST_PAUSE_US) : SHORTEST_PAUSE_US;
	document->encode_due_us = now(document) + document->pause_us;
	set_text(document, document->encode(document));
}

void shared_document_hasten(struct shared_document *document)
{
	if (document->pause_us <= SHORTEST_PAUSE_US)
		return;
	document->encode_due_us -= document->pause_us - SHORTEST_PAUSE_US;
	document->pause_us = SHORTEST_PAUSE_US;
}

void shared_document_flush(struct shared_document *document)
{
	if (document->is_outdated)
		encode(document);
	/* The store keeps writes in order, so this one need not wait for one that is under way. */
	if (document->autosave.store && document->autosave.is_due)
		store_put(document->autosave.store, collect(&document->autosave), NULL, NULL);
	document->autosave.is_due = false;
}

/* Copying */

/* Returns the LID of a master that shares its record with us, or 0. */
static uint32_t master_lid(const struct shared_document *document)
{
	const struct record_sync *sync = document->sync;

	return !sync->is_master && sync->peer_count ? sync->peers->lid : 0;
}

static void ask(struct shared_document *document)
{
	struct sm_io *io = document->autosave.io;
	uint8_t mad[MAD_SIZE];

	document->tid = DOCUMENT_TIDS | (uint8_t)document->attribute << TID_ATTRIBUTE_SHIFT |
			(uint16_t)(document->tid + 1);
	document->reader.generation = document->digest;
	document->ask_due_us = now(document) + POLL_INTERVAL_US;
	pages_begin_request(mad, document->attribute, document->tid,
			    document->sync->config->sa_key);
	pages_ask(&document->reader, mad + SA_DATA);
	io->send(io,
		 &(struct mad_packet){ record_sync_address(document->sync, master_lid(document)),
				       mad, MAD_SIZE, .timeout_ms = TIMEOUT_MS });
}

static void take_page(struct shared_document *document, const uint8_t *page, size_t length)
{
	enum page_result result = pages_take(&document->reader, page, length);
	const char *text = (const char *)document->reader.arriving.bytes;
	struct error err;

	if (result == PAGES_UNFINISHED || result == PAGES_OUTDATED)
		document->ask_due_us = 0;
	document->is_copy |= result == PAGES_UNCHANGED;
	if (result != PAGES_COMPLETE)
		return;
	if (document->decode(document, text ?: "", &err)) {
		set_text(document, xstrdup(text ?: ""));
		document->is_copy = true;
	} else {
		log_warning("cannot copy %s from the master: %s", document->autosave.what,
			    err.text);
		document->ask_due_us = now(document) + UNREADABLE_PAUSE_US;
	}
	blob_release(&document->reader.arriving);
}

static bool comes_from_standby(const struct record_sync *sync, const struct mad_packet *packet)
{
	if (!sync->is_master || !packet->address.lid ||
	    get64(packet->bytes + SA_SM_KEY) != (sync->config->sa_key ?: WELL_KNOWN_KEY))
		return false;
	for (size_t i = 0; i < sync->peer_count; i++)
		if (sync->peers[i].lid == packet->address.lid)
			return true;
	return false;
}

static void serve(const struct shared_document *document, const struct mad_packet *packet)
{
	const struct sa_layout layout = { .attribute = document->attribute,
					  .size = PAGE_HEADER_SIZE };
	struct query query = { document->autosave.io, .packet = packet,
			       .pattern = { &layout, .record = packet->bytes + SA_DATA } };
	struct pages pages = { PROTOCOL_VERSION, document->text, document->length,
			       .generation = document->digest };
	bool has_more;

	if (document->text && comes_from_standby(document->sync, packet))
		query_finish(&query, pages_serve(&pages, &query, &has_more));
}

bool shared_document_receive(struct shared_document *document, const struct mad_packet *packet)
{
	const uint8_t *mad = packet->bytes;

	if (get16(mad + MAD_ATTRIBUTE) != document->attribute)
		return false;
	if (packet->timed_out || packet->length < SA_DATA + PAGE_HEADER_SIZE)
		return true;
	if (mad[MAD_METHOD] == UMAD_SA_METHOD_GET_TABLE && packet->length >= MAD_SIZE)
		serve(document, packet);
	else if (mad[MAD_METHOD] == UMAD_SA_METHOD_GET_TABLE_RESP &&
		 get16(mad + MAD_STATUS) == SA_OK && get32(mad + MAD_TID_LOW) == document->tid &&
		 packet->address.lid && packet->address.lid == master_lid(document))
		take_page(document, mad + SA_DATA, packet->length - SA_DATA);
	return true;
}

uint64_t shared_document_run(struct shared_document *document)
{
	document->is_copy &= !document->sync->is_master;
	if (document->is_outdated && now(document) >= document->encode_due_us)
		encode(document);
	if (master_lid(document) && now(document) >= document->ask_due_us)
		ask(document);

	uint64_t deadline = autosave_run(&document->autosave);

	if (document->is_outdated)
		deadline = MIN(deadline, document->encode_due_us);
	return master_lid(document) ? MIN(deadline, document->ask_due_us) : deadline;
}
