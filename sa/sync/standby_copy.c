#include "sa/sync/standby_copy.h"

#include <stdlib.h>
#include <sys/param.h>

#include "config/settings.h"
#include "fabric/journal.h"
#include "mad/sa_fabric.h"
#include "sa/sync/hidden_groups.h"
#include "util/alloc.h"
#include "util/log.h"

#define COLD "standby-cold"
#define PASS_PAUSE_US SECONDS(1)

enum { IMAGE_TIMEOUT_MS = 1000, TABLE_TIMEOUT_MS = 10000, MAX_FAILURES = 3 };
/*
 * After each answer the standby pauses for 1 us per 8 bytes, which keeps it at half the rate that a
 * weft master allows one port. After each pass over all tables it pauses for a second, plus 1 us
 * per 2 bytes of that pass.
 */
enum { PAGE_BYTES_PER_US = 8, PASS_BYTES_PER_US = 2 };
enum { STANDBY_COPY_TIDS = 1 << 30 }; /* daemon/record/record_sync.c uses the higher TIDs. */
enum { RMPP_SEGMENT = 28, MAX_PROBE_DOUBLINGS = 10 };
enum {
	STEP_IMAGE,
	STEP_MEMBERS,
	STEP_GUIDS,
	STEP_SUBSCRIPTIONS,
	STEP_SERVICES,
	STEP_PATHS,
	STEP_COUNT
};

static const struct table {
	const struct sa_layout *layout;
	enum section section;
} tables[STEP_COUNT] = {
	[STEP_MEMBERS] = { &mcmember_layout, SECTION_MEMBERS },
	[STEP_GUIDS] = { &guid_record_layout, SECTION_GUID_RECORDS },
	[STEP_SUBSCRIPTIONS] = { &inform_record_layout, SECTION_INFORM_RECORDS },
	[STEP_SERVICES] = { &service_layout, SECTION_SERVICE_RECORDS },
	[STEP_PATHS] = { &path_layout, SECTION_GROUP_PATHS },
};

static void drop_arriving(struct standby_copy *standby_copy)
{
	blob_release(&standby_copy->image.arriving);
	blob_release(&standby_copy->paths);
}

static void empty_copy(struct standby_copy *standby_copy)
{
	for (int section = 0; section < SECTION_COUNT; section++)
		blob_release(&standby_copy->copy.sections[section]);
	standby_copy->image.generation = 0;
	standby_copy->has_copy = standby_copy->is_current = standby_copy->is_from_weft = false;
	standby_copy->is_from_old_release = standby_copy->has_old_texts = false;
}

void standby_copy_reset(struct standby_copy *standby_copy)
{
	empty_copy(standby_copy);
	drop_arriving(standby_copy);
	blob_release(&standby_copy->unasked);
	problems_clear(standby_copy->problems, COLD, 0);
	*standby_copy = (struct standby_copy){ standby_copy->io, standby_copy->problems,
					       .tid = standby_copy->tid };
}

/* Passes */

static uint64_t now(const struct standby_copy *standby_copy)
{
	return standby_copy->io->now_us(standby_copy->io);
}

static void end_pass(struct standby_copy *standby_copy)
{
	standby_copy->failed_passes = standby_copy->failure ? standby_copy->failed_passes + 1 : 0;
	if (standby_copy->failed_passes >= MAX_FAILURES)
		problems_raise(standby_copy->problems, COLD, 0,
			       "the master's tables cannot all be copied: %s",
			       standby_copy->failure);
	else
		problems_clear(standby_copy->problems, COLD, 0);
	if (!standby_copy->failure && !standby_copy->is_announced && !standby_copy->is_unready)
		log_info("copied the master's tables; ready to take over");
	standby_copy->is_announced |= !standby_copy->failure && !standby_copy->is_unready;
	standby_copy->due_us =
		now(standby_copy) + PASS_PAUSE_US + standby_copy->pass_bytes / PASS_BYTES_PER_US;
	standby_copy->step =
		standby_copy->due_us >= standby_copy->probe_us ? STEP_IMAGE : STEP_MEMBERS;
	standby_copy->pass_bytes = 0;
	standby_copy->failure = NULL;
	standby_copy->must_ask_paths = false;
	blob_release(&standby_copy->unasked);
}

static void next_table(struct standby_copy *standby_copy)
{
	if (++standby_copy->step == (standby_copy->must_ask_paths ? STEP_COUNT : STEP_PATHS))
		end_pass(standby_copy);
}

static void fail(struct standby_copy *standby_copy, const char *why)
{
	drop_arriving(standby_copy);
	if (standby_copy->step == STEP_IMAGE &&
	    (!standby_copy->image.generation || standby_copy->missed_images >= MAX_FAILURES)) {
		/*
		 * OpenSM logs an error for each unknown attribute and group, so ask ever more
		 * rarely.
		 */
		standby_copy->must_ask_paths = true;
		standby_copy->probe_us =
			now(standby_copy) +
			(SECONDS(1) << MIN(standby_copy->missed_images, MAX_PROBE_DOUBLINGS));
		standby_copy->missed_images++;
		standby_copy->step = STEP_MEMBERS;
		return;
	}
	standby_copy->is_current &= standby_copy->step > STEP_MEMBERS;
	standby_copy->missed_images += standby_copy->step == STEP_IMAGE;
	standby_copy->failure = standby_copy->failure ?: why;
	if (standby_copy->step > STEP_MEMBERS)
		next_table(standby_copy);
	else
		end_pass(standby_copy);
}

static void fail_in_silence(struct standby_copy *standby_copy)
{
	bool got_no_answer = standby_copy->step == STEP_MEMBERS;

	/* A weft master that is not ready answers nothing, so try the image again next time. */
	if (got_no_answer)
		standby_copy->probe_us = 0;
	fail(standby_copy,
	     "it does not answer, has another sa_key, or sends a table of over 16 MiB");
}

static void finish_paths(struct standby_copy *standby_copy)
{
	struct blob *paths = &standby_copy->copy.sections[SECTION_GROUP_PATHS];

	blob_release(paths);
	*paths = standby_copy->paths;
	standby_copy->paths = (struct blob){ 0 };
	end_pass(standby_copy);
}

static void begin_paths(struct standby_copy *standby_copy, const struct policy *policy)
{
	standby_copy->unasked =
		hidden_groups_expected(policy, &standby_copy->copy.sections[SECTION_MEMBERS]);
	if (!standby_copy->unasked.length)
		finish_paths(standby_copy);
}

static const uint8_t *next_unasked(const struct standby_copy *standby_copy)
{
	return standby_copy->unasked.bytes + standby_copy->unasked.length - GID_SIZE;
}

static uint16_t attribute_of(const struct standby_copy *standby_copy)
{
	return standby_copy->step == STEP_IMAGE ? IMAGE_ATTRIBUTE
						: tables[standby_copy->step].layout->attribute;
}

static void ask(struct standby_copy *standby_copy, uint64_t sa_key)
{
	uint8_t mad[MAD_SIZE];
	/*
	 * Use the short timeout at first: silence then more likely means a weft master that is not
	 * ready than a long table.
	 */
	bool is_brief = standby_copy->step == STEP_IMAGE ||
			(!standby_copy->has_copy && standby_copy->failed_passes < MAX_FAILURES);
	struct mad_packet packet = {
		.address = standby_copy->master,
		.bytes = mad,
		.length = sizeof(mad),
		.timeout_ms = is_brief ? IMAGE_TIMEOUT_MS : TABLE_TIMEOUT_MS,
	};

	standby_copy->tid = (standby_copy->tid + 1) % STANDBY_COPY_TIDS;
	pages_begin_request(mad, attribute_of(standby_copy), standby_copy->tid, sa_key);
	if (standby_copy->step == STEP_IMAGE) {
		pages_ask(&standby_copy->image, mad + SA_DATA);
	} else if (standby_copy->step == STEP_PATHS) {
		put64(mad + SA_COMPONENT_MASK, COMPONENT(PATH_DGID));
		memcpy(mad + SA_DATA + sa_field_at(&path_layout, PATH_DGID),
		       next_unasked(standby_copy), GID_SIZE);
	}
	/* This deadline also ends a request that cannot be sent, or whose answer is dropped. */
	standby_copy->is_asking = true;
	standby_copy->due_us = now(standby_copy) + MILLISECONDS(packet.timeout_ms) + PASS_PAUSE_US;
	standby_copy->io->send(standby_copy->io, &packet);
}

uint64_t standby_copy_run(struct standby_copy *standby_copy, const struct mad_address *master,
			  uint64_t sa_key, const struct policy *policy)
{
	if (master->lid != standby_copy->master.lid) {
		drop_arriving(standby_copy);
		blob_release(&standby_copy->unasked);
		standby_copy->image.version = IMAGE_VERSION;
		standby_copy->step = STEP_IMAGE;
		standby_copy->is_current = false;
		standby_copy->is_asking = standby_copy->is_announced =
			standby_copy->must_ask_paths = false;
		standby_copy->due_us = standby_copy->probe_us = standby_copy->missed_images = 0;
	}
	standby_copy->master = *master;
	if (!master->lid)
		return NO_DEADLINE;
	if (standby_copy->is_asking && now(standby_copy) >= standby_copy->due_us) {
		standby_copy->is_asking = false;
		fail_in_silence(standby_copy);
	}
	if (standby_copy->step == STEP_PATHS && !standby_copy->unasked.length)
		begin_paths(standby_copy, policy);
	if (now(standby_copy) >= standby_copy->due_us)
		ask(standby_copy, sa_key);
	return standby_copy->due_us;
}

/* Images */

static bool blobs_equal(const struct blob *a, const struct blob *b)
{
	return a->length == b->length && (!a->length || !memcmp(a->bytes, b->bytes, a->length));
}

static bool take_old_image(struct standby_copy *standby_copy)
{
	const struct blob *image = &standby_copy->image.arriving;
	struct blob *sections = standby_copy->copy.sections, parts[OLD_IMAGE_SECTIONS];
	size_t at = 0;

	for (struct blob *part = parts; part < parts + OLD_IMAGE_SECTIONS; part++) {
		size_t start = at + sizeof(uint32_t);

		if (start > image->length || get32(image->bytes + at) > image->length - start)
			return false;
		*part = (struct blob){ image->bytes + start, .length = get32(image->bytes + at) };
		at = start + part->length;
	}

	bool has_changed =
		standby_copy->has_old_texts || !standby_copy->is_from_old_release ||
		!blobs_equal(&parts[SECTION_OLD_POLICY], &sections[SECTION_OLD_POLICY]) ||
		!blobs_equal(&parts[SECTION_OLD_DRAINS], &sections[SECTION_OLD_DRAINS]);

	empty_copy(standby_copy);
	for (int section = 0; section < OLD_IMAGE_SECTIONS; section++)
		blob_append(&sections[section], parts[section].bytes, parts[section].length);
	standby_copy->is_from_old_release = true;
	standby_copy->has_old_texts = has_changed;
	standby_copy->has_services = sections[SECTION_OLD_SERVICES].length;
	return true;
}

static void take_image(struct standby_copy *standby_copy)
{
	struct blob *image = &standby_copy->image.arriving;
	const struct journal rows = { image->bytes, .size = image->length };
	struct row row;

	empty_copy(standby_copy);
	standby_copy->has_services = false;
	for (size_t at = 0; journal_next(&rows, &at, &row);)
		standby_copy->has_services |= row.kind == ROW_SERVICE;
	standby_copy->copy.sections[SECTION_ROWS] = *image;
	*image = (struct blob){ 0 };
}

/* An image holds no ServiceKey, so the standard ServiceRecords are read as well. */
static void finish_image(struct standby_copy *standby_copy, const uint8_t *header)
{
	drop_arriving(standby_copy);
	standby_copy->image.generation = get64(header + PAGE_GENERATION);
	standby_copy->has_copy = standby_copy->is_current = standby_copy->is_from_weft = true;
	standby_copy->copy.clock_lead_us = get64(header + PAGE_NOTE) - now(standby_copy);
	standby_copy->probe_us = standby_copy->missed_images = 0;
	if (standby_copy->has_services)
		standby_copy->step = STEP_SERVICES;
	else
		end_pass(standby_copy);
}

static const char *take_page(struct standby_copy *standby_copy, const uint8_t *page, size_t length)
{
	switch (pages_take(&standby_copy->image, page, length)) {
	case PAGES_MALFORMED:
		return "its answer is malformed";
	case PAGES_OUTDATED:
		standby_copy->failure = "they change while they are read";
		end_pass(standby_copy);
		return NULL;
	case PAGES_UNFINISHED:
		return NULL;
	case PAGES_COMPLETE:
		if (standby_copy->image.version == IMAGE_VERSION)
			take_image(standby_copy);
		else if (!take_old_image(standby_copy))
			return "its answer is damaged";
		break;
	case PAGES_UNCHANGED:
		break;
	}
	finish_image(standby_copy, page);
	return NULL;
}

/* Standard tables */

static const char *take_table(struct standby_copy *standby_copy, const struct mad_packet *packet)
{
	const struct table *table = &tables[standby_copy->step];
	size_t stride = (size_t)get16(packet->bytes + SA_ATTRIBUTE_OFFSET) * 8;
	struct blob *records = &standby_copy->copy.sections[table->section];

	if (stride && stride < table->layout->size)
		return "its answer is malformed";
	/*
	 * A table that RMPP reassembled has segment number 1. A full MAD without it was cut short.
	 */
	if (stride && get32(packet->bytes + RMPP_SEGMENT) != 1 && packet->length <= MAD_SIZE &&
	    packet->length + stride > MAD_SIZE)
		return "without RMPP, they arrive cut short";
	if (standby_copy->step == STEP_MEMBERS && standby_copy->is_from_weft)
		empty_copy(standby_copy);
	blob_release(records);
	for (size_t at = SA_DATA; stride && at + stride <= packet->length; at += stride)
		blob_append(records, packet->bytes + at, table->layout->size);
	standby_copy->has_copy = true;
	standby_copy->is_current |= standby_copy->step == STEP_MEMBERS;
	if (standby_copy->step == STEP_SERVICES)
		standby_copy->copy.service_records_us = now(standby_copy);
	next_table(standby_copy);
	return NULL;
}

/* A refusal is no failure. It means only that this group's MLID stays unknown. */
static void take_path(struct standby_copy *standby_copy, const struct mad_packet *packet)
{
	if (packet->length >= SA_DATA + PATH_RECORD_SIZE &&
	    get16(packet->bytes + MAD_STATUS) == SA_OK &&
	    !memcmp(packet->bytes + SA_DATA + sa_field_at(&path_layout, PATH_DGID),
		    next_unasked(standby_copy), GID_SIZE))
		blob_append(&standby_copy->paths, packet->bytes + SA_DATA, PATH_RECORD_SIZE);
	standby_copy->unasked.length -= GID_SIZE;
	if (!standby_copy->unasked.length)
		finish_paths(standby_copy);
}

/* Whether the master took us to be untrusted: it then lists groups without their members. */
static bool hides_members(const struct standby_copy *standby_copy, const struct mad_packet *packet)
{
	size_t stride = (size_t)get16(packet->bytes + SA_ATTRIBUTE_OFFSET) * 8;

	if (standby_copy->step != STEP_MEMBERS || stride < MCMEMBER_RECORD_SIZE ||
	    packet->length < SA_DATA + stride)
		return false;
	for (size_t at = SA_DATA; at + stride <= packet->length; at += stride)
		if (sa_field_get(&mcmember_layout, packet->bytes + at, MCMEMBER_JOIN_STATE))
			return false;
	return true;
}

static const char *take_answer(struct standby_copy *standby_copy, const struct mad_packet *packet)
{
	if (standby_copy->step == STEP_PATHS) {
		take_path(standby_copy, packet);
		return NULL;
	}
	if (packet->length < SA_DATA || get16(packet->bytes + MAD_STATUS) != SA_OK)
		return "it refuses; compare sa_key and allowed_managers";
	if (hides_members(standby_copy, packet))
		return "it shows no members; compare sa_key and allowed_managers";
	if (standby_copy->step == STEP_IMAGE)
		return take_page(standby_copy, packet->bytes + SA_DATA, packet->length - SA_DATA);
	return take_table(standby_copy, packet);
}

bool standby_copy_receive(struct standby_copy *standby_copy, const struct mad_packet *packet)
{
	const uint8_t *mad = packet->bytes;
	uint8_t method =
		packet->timed_out ? UMAD_SA_METHOD_GET_TABLE : UMAD_SA_METHOD_GET_TABLE_RESP;

	if (!standby_copy->is_asking || mad[MAD_METHOD] != method ||
	    get32(mad + MAD_TID_LOW) != standby_copy->tid ||
	    get16(mad + MAD_ATTRIBUTE) != attribute_of(standby_copy) ||
	    (!packet->timed_out && packet->address.lid != standby_copy->master.lid))
		return false;
	standby_copy->is_asking = false;
	standby_copy->pass_bytes += packet->length;
	standby_copy->due_us = now(standby_copy) + packet->length / PAGE_BYTES_PER_US;
	if (packet->timed_out) {
		fail_in_silence(standby_copy);
		return true;
	}

	/* The master speaks the other image version, perhaps because it was just upgraded. */
	if (standby_copy->step == STEP_IMAGE && get16(mad + MAD_STATUS) == SA_BAD_VERSION &&
	    standby_copy->missed_images++ < MAX_FAILURES) {
		drop_arriving(standby_copy);
		standby_copy->image.version = standby_copy->image.version == IMAGE_VERSION
						      ? OLD_IMAGE_VERSION
						      : IMAGE_VERSION;
		return true;
	}

	const char *failure = take_answer(standby_copy, packet);

	/* A weft master refuses us until its election has recognised us, so retry soon. */
	if (failure && standby_copy->step == STEP_IMAGE && !standby_copy->image.generation &&
	    standby_copy->missed_images < MAX_FAILURES &&
	    get16(mad + MAD_STATUS) == SA_INVALID_REQUEST) {
		drop_arriving(standby_copy);
		standby_copy->due_us += MILLISECONDS(50) << standby_copy->missed_images++;
	} else if (failure) {
		fail(standby_copy, failure);
	}
	return true;
}
