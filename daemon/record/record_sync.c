#include "daemon/record/record_sync.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "daemon/record/record_policy.h"
#include "fabric/names.h"
#include "sa/pkey_checks.h"
#include "store/record_file.h"
#include "util/alloc.h"
#include "util/log.h"

#define INTERVAL_US SECONDS(1)
/*
 * A newly discovered manager is asked more often at first, because P_Key writes may be waiting for
 * its record.
 */
#define EAGER_US SECONDS(3)
#define EAGER_INTERVAL_US MILLISECONDS(40)
#define TIMEOUT_US MILLISECONDS(500)
/*
 * How long the answer to an edit waits for a standby that does not respond, and for one that
 * responds but is slow.
 */
#define SILENCE_US MILLISECONDS(1500)
#define PATIENCE_US SECONDS(30)

enum { PROTOCOL_VERSION = 1 };
/*
 * The offsets of the fields that follow a request's page header. The flags are in the header's
 * note, in both requests and responses.
 */
enum { SENDER_GUID = PAGE_HEADER_SIZE, SENDER_DIGEST = SENDER_GUID + 8 };
enum { IS_STORED = 1, CANNOT_STORE = 2, LED_LID_SHIFT = 16 };
/*
 * sa/sync/standby_copy uses the same umad agent, and the kernel refuses a request whose TID is
 * still outstanding. This bit keeps our TIDs apart.
 */
#define RECORD_TIDS UINT32_C(0x40000000)

static const struct sa_layout layout = { .attribute = RECORD_ATTRIBUTE, .size = PAGE_HEADER_SIZE };

static uint64_t now(const struct record_sync *sync)
{
	return sync->io->now_us(sync->io);
}

static uint64_t own_flags(const struct record_sync *sync)
{
	enum autosave_state state = autosave_state(&sync->keeper->autosave);

	return (state == AUTOSAVE_STORED ? IS_STORED : 0) |
	       (state == AUTOSAVE_FAILING ? CANNOT_STORE : 0) |
	       (uint64_t)sync->led_lid << LED_LID_SHIFT;
}

/* The peers */

static struct record_peer *find_peer(const struct record_sync *sync, uint64_t guid)
{
	for (size_t i = 0; i < sync->peer_count; i++)
		if (sync->peers[i].guid == guid)
			return (struct record_peer *)&sync->peers[i];
	return NULL;
}

static struct record_peer *add_peer(struct record_sync *sync, uint64_t guid, uint32_t lid)
{
	struct record_peer *peer = &sync->peers[sync->peer_count++];

	*peer = (struct record_peer){
		guid, lid, { .version = PROTOCOL_VERSION }, .must_ask = true, .met_us = now(sync)
	};
	return peer;
}

static void drop_peer(struct record_sync *sync, struct record_peer *peer)
{
	blob_release(&peer->reader.arriving);
	*peer = sync->peers[--sync->peer_count];
}

void record_sync_release(struct record_sync *sync)
{
	while (sync->peer_count)
		drop_peer(sync, sync->peers);
}

static const struct manager_info *find_manager(const struct sweep_status *status, uint64_t guid)
{
	for (size_t i = 0; i < status->manager_count; i++)
		if (status->managers[i].guid == guid)
			return &status->managers[i];
	return NULL;
}

/* Returns the manager's LID, or 0 until a routed view has its port. */
static uint32_t lid_of(const struct view *view, const struct manager_info *manager)
{
	return view->plan && manager->port < view->fabric->port_count
		       ? fabric_lid_of(view->fabric, manager->port)
		       : 0;
}

/*
 * A master's peers are the managers that the election recognises. A standby's only peer is its
 * master.
 */
static void follow_election(struct record_sync *sync)
{
	const struct sweep_status *status = sweep_status(sync->sweep);

	if (sync->is_master != (status->state == SM_MASTER))
		record_sync_release(sync);
	sync->is_master = status->state == SM_MASTER;
	for (size_t i = sync->peer_count; i--;) {
		const struct manager_info *manager = find_manager(status, sync->peers[i].guid);

		if (!manager || (sync->is_master ? manager->state == SM_MASTER
						 : sync->peers[i].lid != status->master_lid))
			drop_peer(sync, &sync->peers[i]);
	}
	for (size_t i = 0; sync->is_master && i < status->manager_count; i++) {
		const struct manager_info *manager = &status->managers[i];

		if (manager->state == SM_MASTER)
			continue;

		struct record_peer *peer =
			find_peer(sync, manager->guid) ?: add_peer(sync, manager->guid, 0);

		peer->met_us = peer->lid ? peer->met_us : now(sync);
		peer->lid = lid_of(sweep_view(sync->sweep), manager);
	}
}

static const struct record_item *known_manager(const struct record_sync *sync, uint64_t guid)
{
	return record_get(&sync->keeper->record,
			  &(struct record_item){ ITEM_MANAGER, .guid = guid });
}

/* Enters a manager into the record, so that the next master knows whose record to ask for. */
static void enrol(struct record_sync *sync, uint64_t guid)
{
	const struct fabric *fabric = sweep_view(sync->sweep)->fabric;
	uint32_t port = fabric_port_by_guid(fabric, guid);
	const struct record_item *known = known_manager(sync, guid);

	if (port == NO_INDEX || !fabric_lid_of(fabric, port) ||
	    (known && known->number == fabric_lid_of(fabric, port)))
		return;

	struct record draft = record_keeper_begin(sync->keeper);
	struct label name = port_label(fabric, port);

	record_put(&draft, &(struct record_item){ ITEM_MANAGER, .guid = guid,
						  .number = fabric_lid_of(fabric, port),
						  .text = name.text });
	record_keeper_apply(sync->keeper, &draft);
}

/* Asking */

struct mad_address record_sync_address(const struct record_sync *sync, uint32_t lid)
{
	const struct sweep_status *status = sweep_status(sync->sweep);
	struct mad_address address = { .lid = lid,
				       .qpn = 1,
				       .pkey_index = status->default_key_index,
				       .sl = status->master_sl };

	if (status->state == SM_MASTER)
		own_key_index(sweep_attr_cache(sync->sweep), sweep_view(sync->sweep), PKEY_DEFAULT,
			      &address.pkey_index);
	return address;
}

static void ask(struct record_sync *sync, struct record_peer *peer)
{
	bool is_eager = !peer->heard_us && now(sync) < peer->met_us + EAGER_US;
	uint64_t timeout_us =
		is_eager && !peer->reader.arriving.length ? EAGER_INTERVAL_US : TIMEOUT_US;
	uint8_t mad[MAD_SIZE];

	/*
	 * The request names our own digest, so that a peer with the same record answers "unchanged"
	 * instead of sending the text.
	 */
	if (!peer->digest || peer->digest == sync->keeper->digest)
		peer->reader.generation = sync->keeper->digest;
	pages_begin_request(mad, RECORD_ATTRIBUTE, peer->tid = ++sync->tid | RECORD_TIDS,
			    sync->config->sa_key);
	pages_ask(&peer->reader, mad + SA_DATA);
	put64(mad + SA_DATA + PAGE_NOTE, own_flags(sync));
	put64(mad + SA_DATA + SENDER_GUID, sync->keeper->own_guid);
	put64(mad + SA_DATA + SENDER_DIGEST, sync->keeper->digest);
	peer->is_asking = true;
	peer->must_ask = false;
	peer->asked_us = now(sync) + 1;
	peer->silent_since_us = peer->silent_since_us ?: peer->asked_us;
	peer->due_us = now(sync) + timeout_us;
	sync->io->send(sync->io, &(struct mad_packet){ record_sync_address(sync, peer->lid), mad,
						       MAD_SIZE, .timeout_ms = TIMEOUT_US / 1000 });
}

void record_sync_ask_all(struct record_sync *sync)
{
	for (size_t i = 0; i < sync->peer_count; i++)
		sync->peers[i].must_ask = true;
}

static bool has_stored(const struct record_sync *sync, const struct record_peer *peer)
{
	return peer && peer->digest == sync->keeper->digest && peer->flags & IS_STORED;
}

static bool is_shared_by_all(const struct record_sync *sync)
{
	const struct record *record = &sync->keeper->record;

	RECORD_FOREACH (at, record, ITEM_MANAGER, ANY_SCOPE)
		if (record->items[at].guid != sync->keeper->own_guid &&
		    !has_stored(sync, find_peer(sync, record->items[at].guid)))
			return false;
	return true;
}

/*
 * Returns the time at which we stop waiting for this peer to store the record, or 0 if we are not
 * waiting.
 */
static uint64_t lag_ends_us(const struct record_sync *sync, const struct record_peer *peer)
{
	if (has_stored(sync, peer) || peer->flags & CANNOT_STORE ||
	    !known_manager(sync, peer->guid))
		return 0;
	return MIN(sync->changed_us + PATIENCE_US,
		   peer->silent_since_us ? peer->silent_since_us + SILENCE_US : NO_DEADLINE);
}

static void note_own_change(struct record_sync *sync)
{
	if (sync->told_digest != sync->keeper->digest)
		sync->changed_us = now(sync);
	if (sync->told_digest != sync->keeper->digest || sync->told_flags != own_flags(sync))
		record_sync_ask_all(sync);
	sync->told_digest = sync->keeper->digest;
	sync->told_flags = own_flags(sync);
}

uint64_t record_sync_run(struct record_sync *sync)
{
	const struct view *view = sweep_view(sync->sweep);
	uint64_t deadline = NO_DEADLINE;

	follow_election(sync);
	if (sync->is_master && view->plan) {
		/* A view shows no LID for a port that is being renumbered. */
		sync->led_lid =
			fabric_lid_of(view->fabric, view->fabric->own_port) ?: sync->led_lid;
		enrol(sync, sync->keeper->own_guid);
	}
	note_own_change(sync);
	if (is_shared_by_all(sync))
		sync->keeper->shared_serial = sync->keeper->serial;
	for (struct record_peer *peer = sync->peers; peer < sync->peers + sync->peer_count;
	     peer++) {
		if (!peer->lid)
			continue;
		if (now(sync) >= peer->due_us || (peer->must_ask && !peer->is_asking))
			ask(sync, peer);
		deadline = MIN(deadline, peer->due_us);
		if (lag_ends_us(sync, peer) > now(sync))
			deadline = MIN(deadline, lag_ends_us(sync, peer));
	}
	return deadline;
}

/* Answers */

static bool is_unversioned(const struct record *record)
{
	return !record->writer_count ||
	       record->version[record->writer_count - 1].writer == WRITER_UNVERSIONED;
}

static bool decode(const struct blob *text, struct record *record)
{
	struct policy *policy = NULL;
	struct error err;

	if (record_decode((const char *)text->bytes, text->length, record, NULL, &err) == 0)
		policy = record_policy(record, &err);
	if (!policy) {
		log_warning("cannot read another manager's record: %s", err.text);
		record_release(record);
		return false;
	}
	policy_put(policy);
	return true;
}

/*
 * Merges or adopts the record that has arrived from the peer. Returns false if it cannot be
 * decoded.
 */
static bool take_peer_record(struct record_sync *sync, struct record_peer *peer)
{
	struct record_keeper *keeper = sync->keeper;
	struct record theirs;

	if (!decode(&peer->reader.arriving, &theirs))
		return false;

	enum record_order order = record_order(&theirs, &keeper->record);

	if (sync->is_master) {
		sync->met_unversioned |= is_unversioned(&theirs) && known_manager(sync, peer->guid);
		if (order == RECORD_NEWER || order == RECORD_DIVERGED)
			log_info("the manager with GUID 0x%016" PRIx64 " has edits that we lacked",
				 peer->guid);
		record_keeper_merge(keeper, &theirs);
		record_keeper_claim(keeper);
	} else if (order == RECORD_NEWER || order == RECORD_SAME) {
		record_keeper_replace(keeper, &theirs);
	}
	record_release(&theirs);
	return true;
}

static void take_answer(struct record_sync *sync, struct record_peer *peer, const uint8_t *page,
			size_t length)
{
	enum page_result result = pages_take(&peer->reader, page, length);

	if (result == PAGES_MALFORMED)
		return;
	peer->is_asking = peer->is_given_up = false;
	peer->silent_since_us = 0;
	peer->due_us = now(sync) + INTERVAL_US;
	peer->digest = get64(page + PAGE_GENERATION);
	peer->flags = get64(page + PAGE_NOTE);
	if (result == PAGES_UNFINISHED || result == PAGES_OUTDATED) {
		peer->must_ask = true;
		return;
	}

	bool is_read = result == PAGES_UNCHANGED || peer->digest == sync->keeper->digest ||
		       take_peer_record(sync, peer);

	blob_release(&peer->reader.arriving);
	if (!is_read) {
		peer->due_us = now(sync) + PATIENCE_US;
		return;
	}
	peer->reader.generation = peer->digest;
	peer->heard_us = peer->asked_us;
	if (sync->is_master)
		enrol(sync, peer->guid);
}

/* Requests */

/*
 * Returns the peer that sent the request, or NULL if the sender is not a recognised manager with
 * our SA key.
 */
static struct record_peer *sender_of(struct record_sync *sync, const struct mad_packet *packet)
{
	const struct sweep_status *status = sweep_status(sync->sweep);
	uint64_t guid = get64(packet->bytes + SA_DATA + SENDER_GUID);
	struct record_peer *peer = find_peer(sync, guid);

	if (get64(packet->bytes + SA_SM_KEY) != (sync->config->sa_key ?: WELL_KNOWN_KEY) ||
	    !find_manager(status, guid) || !packet->address.lid)
		return NULL;
	if (peer || sync->is_master)
		return peer && peer->lid == packet->address.lid ? peer : NULL;
	if (packet->address.lid == status->master_lid) {
		record_sync_release(sync);
		return add_peer(sync, guid, status->master_lid);
	}
	/*
	 * The sender may be a new master that has just set our MasterSMLID, so our own PortInfo is
	 * read again.
	 */
	if (now(sync) >= sync->next_port_poll_us) {
		sync->next_port_poll_us = now(sync) + EAGER_INTERVAL_US / 2;
		sweep_poll_own_port(sync->sweep);
	}
	return NULL;
}

static void serve(struct record_sync *sync, const struct mad_packet *packet)
{
	struct record_keeper *keeper = sync->keeper;
	struct record_peer *peer = sender_of(sync, packet);
	const uint8_t *request = packet->bytes + SA_DATA;
	struct query query = { sync->io, .packet = packet,
			       .pattern = { &layout, .record = request } };
	struct pages pages = { PROTOCOL_VERSION, keeper->text, keeper->length, keeper->digest,
			       own_flags(sync) };
	bool has_more;

	/*
	 * After a conflict, the peer replaces its record with our response. So we respond only once
	 * the `conflict-*` copy of its record is on our disk.
	 */
	if (!peer || keeper->unwritten_copies)
		return;
	peer->digest = get64(request + SENDER_DIGEST);
	peer->flags = get64(request + PAGE_NOTE);
	peer->must_ask |= !peer->heard_us || (peer->digest != peer->reader.generation &&
					      peer->digest != keeper->digest);
	record_keeper_show(keeper);
	query_finish(&query, pages_serve(&pages, &query, &has_more));
}

bool record_sync_receive(struct record_sync *sync, const struct mad_packet *packet)
{
	const uint8_t *mad = packet->bytes;

	if (get16(mad + MAD_ATTRIBUTE) != RECORD_ATTRIBUTE)
		return false;
	if (packet->timed_out || packet->length < SA_DATA + PAGE_HEADER_SIZE)
		return true;
	follow_election(sync);
	if (mad[MAD_METHOD] == UMAD_SA_METHOD_GET_TABLE && packet->length >= MAD_SIZE)
		serve(sync, packet);
	if (mad[MAD_METHOD] != UMAD_SA_METHOD_GET_TABLE_RESP || get16(mad + MAD_STATUS) != SA_OK)
		return true;
	for (struct record_peer *peer = sync->peers; peer < sync->peers + sync->peer_count; peer++)
		if (peer->is_asking && peer->tid == get32(mad + MAD_TID_LOW) &&
		    peer->lid == packet->address.lid)
			take_answer(sync, peer, mad + SA_DATA, packet->length - SA_DATA);
	return true;
}

/* Questions from other modules */

bool record_sync_is_copy(const struct record_sync *sync)
{
	return !sync->is_master && sync->peer_count && sync->peers->digest == sync->keeper->digest;
}

bool record_sync_awaits(struct record_sync *sync, uint64_t since_us, bool only_known)
{
	follow_election(sync);
	for (const struct record_peer *peer = sync->peers; peer < sync->peers + sync->peer_count;
	     peer++)
		if (peer->heard_us <= since_us && !peer->is_given_up &&
		    (!only_known || known_manager(sync, peer->guid)))
			return true;
	return false;
}

void record_sync_give_up(struct record_sync *sync, uint64_t since_us)
{
	for (size_t i = 0; i < sync->peer_count; i++)
		sync->peers[i].is_given_up |= sync->peers[i].heard_us <= since_us;
}

bool record_sync_has_led(const struct record_sync *sync, uint32_t lid)
{
	for (size_t i = 0; i < sync->peer_count; i++)
		if ((uint16_t)(sync->peers[i].flags >> LED_LID_SHIFT) == lid)
			return true;
	return false;
}

const struct record_item *record_sync_unheard(const struct record_sync *sync, uint64_t since_us)
{
	const struct record *record = &sync->keeper->record;

	RECORD_FOREACH (at, record, ITEM_MANAGER, ANY_SCOPE) {
		const struct record_item *known = &record->items[at];
		const struct record_peer *peer = find_peer(sync, known->guid);

		if (known->guid != sync->keeper->own_guid && (!peer || peer->heard_us <= since_us))
			return known;
	}
	return NULL;
}

bool record_sync_lags(const struct record_sync *sync)
{
	for (size_t i = 0; i < sync->peer_count; i++)
		if (!has_stored(sync, &sync->peers[i]) &&
		    (sync->told_digest != sync->keeper->digest ||
		     now(sync) < lag_ends_us(sync, &sync->peers[i])))
			return true;
	return false;
}

static void add_name(char **names, const char *name)
{
	char *longer = xasprintf("%s%s%s", *names ?: "", *names ? ", " : "", name);

	free(*names);
	*names = longer;
}

char *record_sync_lacking(const struct record_sync *sync)
{
	const struct sweep_status *status = sweep_status(sync->sweep);
	const struct fabric *fabric = sweep_view(sync->sweep)->fabric;
	const struct record *record = &sync->keeper->record;
	char *names = NULL;

	RECORD_FOREACH (at, record, ITEM_MANAGER, ANY_SCOPE) {
		const struct record_item *known = &record->items[at];

		if (known->guid != sync->keeper->own_guid &&
		    !has_stored(sync, find_peer(sync, known->guid)))
			add_name(&names, known->text ?: "?");
	}
	for (const struct manager_info *at = status->managers;
	     at < status->managers + status->manager_count; at++)
		if (!known_manager(sync, at->guid) && at->port < fabric->port_count)
			add_name(&names, port_label(fabric, at->port).text);
	return names;
}
