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
#define ROUND_PAUSE_US SECONDS(1)

enum { IMAGE_TIMEOUT_MS = 1000, TABLE_TIMEOUT_MS = 10000, PATIENCE = 3 };
/* Pages come at half of what our master allows one port; whole rounds far more slowly. */
enum { PAGE_BYTES_PER_US = 8, ROUND_BYTES_PER_US = 2 };
enum { MIRROR_TIDS = 1 << 30 }; /* The exchange of records has the higher ones. */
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

static void drop_arriving(struct mirror *mirror)
{
	blob_release(&mirror->image.arriving);
	blob_release(&mirror->paths);
}

static void empty_copy(struct mirror *mirror)
{
	for (int section = 0; section < SECTION_COUNT; section++)
		blob_release(&mirror->copy.sections[section]);
	mirror->image.generation = 0;
	mirror->has_copy = mirror->is_from_weft = false;
	mirror->is_from_old_release = mirror->has_old_texts = false;
}

void mirror_reset(struct mirror *mirror)
{
	empty_copy(mirror);
	drop_arriving(mirror);
	blob_release(&mirror->unasked);
	problems_clear(mirror->problems, COLD, 0);
	*mirror = (struct mirror){ mirror->io, mirror->problems, .tid = mirror->tid };
}

/* Rounds */

static uint64_t now(const struct mirror *mirror)
{
	return mirror->io->now_us(mirror->io);
}

static void end_round(struct mirror *mirror)
{
	mirror->failed_rounds = mirror->failure ? mirror->failed_rounds + 1 : 0;
	if (mirror->failed_rounds >= PATIENCE)
		problems_raise(mirror->problems, COLD, 0,
			       "the master's tables cannot all be copied: %s", mirror->failure);
	else
		problems_clear(mirror->problems, COLD, 0);
	if (!mirror->failure && !mirror->is_announced && !mirror->is_unready)
		log_info("copied the master's tables; ready to take over");
	mirror->is_announced |= !mirror->failure && !mirror->is_unready;
	mirror->due_us = now(mirror) + ROUND_PAUSE_US + mirror->round_bytes / ROUND_BYTES_PER_US;
	mirror->step = mirror->due_us >= mirror->probe_us ? STEP_IMAGE : STEP_MEMBERS;
	mirror->round_bytes = 0;
	mirror->failure = NULL;
	mirror->owes_paths = false;
	blob_release(&mirror->unasked);
}

static void next_table(struct mirror *mirror)
{
	if (++mirror->step == (mirror->owes_paths ? STEP_COUNT : STEP_PATHS))
		end_round(mirror);
}

static void fail(struct mirror *mirror, const char *why)
{
	drop_arriving(mirror);
	if (mirror->step == STEP_IMAGE &&
	    (!mirror->image.generation || mirror->missed_images >= PATIENCE)) {
		/* OpenSM logs every attribute and group that it lacks, so ask ever more rarely. */
		mirror->owes_paths = true;
		mirror->probe_us = now(mirror) +
				   (SECONDS(1) << MIN(mirror->missed_images, MAX_PROBE_DOUBLINGS));
		mirror->missed_images++;
		mirror->step = STEP_MEMBERS;
		return;
	}
	mirror->missed_images += mirror->step == STEP_IMAGE;
	mirror->failure = mirror->failure ?: why;
	if (mirror->step > STEP_MEMBERS)
		next_table(mirror);
	else
		end_round(mirror);
}

static void fail_in_silence(struct mirror *mirror)
{
	bool is_mute = mirror->step == STEP_MEMBERS;

	/* One that answers nothing may be a weft master that is not ready yet. */
	if (is_mute)
		mirror->probe_us = 0;
	fail(mirror, "it does not answer, has another sa_key, or sends a table of over 16 MiB");
}

static void finish_paths(struct mirror *mirror)
{
	struct blob *paths = &mirror->copy.sections[SECTION_GROUP_PATHS];

	blob_release(paths);
	*paths = mirror->paths;
	mirror->paths = (struct blob){ 0 };
	end_round(mirror);
}

static void begin_paths(struct mirror *mirror, const struct policy *policy)
{
	mirror->unasked = hidden_groups_expected(policy, &mirror->copy.sections[SECTION_MEMBERS]);
	if (!mirror->unasked.length)
		finish_paths(mirror);
}

static const uint8_t *next_unasked(const struct mirror *mirror)
{
	return mirror->unasked.bytes + mirror->unasked.length - GID_SIZE;
}

static uint16_t attribute_of(const struct mirror *mirror)
{
	return mirror->step == STEP_IMAGE ? IMAGE_ATTRIBUTE
					  : tables[mirror->step].layout->attribute;
}

static void ask(struct mirror *mirror, uint64_t sa_key)
{
	uint8_t mad[MAD_SIZE];
	/* At first, silence more likely means a weft master that is not ready than a long table. */
	bool is_brief = mirror->step == STEP_IMAGE ||
			(!mirror->has_copy && mirror->failed_rounds < PATIENCE);
	struct mad_packet packet = {
		.address = mirror->master,
		.bytes = mad,
		.length = sizeof(mad),
		.timeout_ms = is_brief ? IMAGE_TIMEOUT_MS : TABLE_TIMEOUT_MS,
	};

	mirror->tid = (mirror->tid + 1) % MIRROR_TIDS;
	pages_begin_request(mad, attribute_of(mirror), mirror->tid, sa_key);
	if (mirror->step == STEP_IMAGE) {
		pages_ask(&mirror->image, mad + SA_DATA);
	} else if (mirror->step == STEP_PATHS) {
		put64(mad + SA_COMPONENT_MASK, COMPONENT(PATH_DGID));
		memcpy(mad + SA_DATA + sa_field_at(&path_layout, PATH_DGID), next_unasked(mirror),
		       GID_SIZE);
	}
	/* A request that cannot be sent, or whose answer is shed, ends by this deadline. */
	mirror->is_asking = true;
	mirror->due_us = now(mirror) + MILLISECONDS(packet.timeout_ms) + ROUND_PAUSE_US;
	mirror->io->send(mirror->io, &packet);
}

uint64_t mirror_run(struct mirror *mirror, const struct mad_address *master, uint64_t sa_key,
		    const struct policy *policy)
{
	if (master->lid != mirror->master.lid) {
		drop_arriving(mirror);
		blob_release(&mirror->unasked);
		mirror->image.version = IMAGE_VERSION;
		mirror->step = STEP_IMAGE;
		mirror->is_asking = mirror->is_announced = mirror->owes_paths = false;
		mirror->due_us = mirror->probe_us = mirror->missed_images = 0;
	}
	mirror->master = *master;
	if (!master->lid)
		return NO_DEADLINE;
	if (mirror->is_asking && now(mirror) >= mirror->due_us) {
		mirror->is_asking = false;
		fail_in_silence(mirror);
	}
	if (mirror->step == STEP_PATHS && !mirror->unasked.length)
		begin_paths(mirror, policy);
	if (now(mirror) >= mirror->due_us)
		ask(mirror, sa_key);
	return mirror->due_us;
}

/* Images */

static bool blobs_equal(const struct blob *a, const struct blob *b)
{
	return a->length == b->length && (!a->length || !memcmp(a->bytes, b->bytes, a->length));
}

static bool take_old_image(struct mirror *mirror)
{
	const struct blob *image = &mirror->image.arriving;
	struct blob *sections = mirror->copy.sections, parts[OLD_IMAGE_SECTIONS];
	size_t at = 0;

	for (struct blob *part = parts; part < parts + OLD_IMAGE_SECTIONS; part++) {
		size_t start = at + sizeof(uint32_t);

		if (start > image->length || get32(image->bytes + at) > image->length - start)
			return false;
		*part = (struct blob){ image->bytes + start, .length = get32(image->bytes + at) };
		at = start + part->length;
	}

	bool has_news = mirror->has_old_texts || !mirror->is_from_old_release ||
			!blobs_equal(&parts[SECTION_OLD_POLICY], &sections[SECTION_OLD_POLICY]) ||
			!blobs_equal(&parts[SECTION_OLD_DRAINS], &sections[SECTION_OLD_DRAINS]);

	empty_copy(mirror);
	for (int section = 0; section < OLD_IMAGE_SECTIONS; section++)
		blob_append(&sections[section], parts[section].bytes, parts[section].length);
	mirror->is_from_old_release = true;
	mirror->has_old_texts = has_news;
	mirror->has_services = sections[SECTION_OLD_SERVICES].length;
	return true;
}

static void take_image(struct mirror *mirror)
{
	struct blob *image = &mirror->image.arriving;
	const struct journal rows = { image->bytes, .size = image->length };
	struct row row;

	empty_copy(mirror);
	mirror->has_services = false;
	for (size_t at = 0; journal_next(&rows, &at, &row);)
		mirror->has_services |= row.kind == ROW_SERVICE;
	mirror->copy.sections[SECTION_ROWS] = *image;
	*image = (struct blob){ 0 };
}

/* An image holds no ServiceKey, so the standard table is read for those. */
static void finish_image(struct mirror *mirror, const uint8_t *header)
{
	drop_arriving(mirror);
	mirror->image.generation = get64(header + PAGE_GENERATION);
	mirror->has_copy = mirror->is_from_weft = true;
	mirror->copy.clock_lead_us = get64(header + PAGE_NOTE) - now(mirror);
	mirror->probe_us = mirror->missed_images = 0;
	if (mirror->has_services)
		mirror->step = STEP_SERVICES;
	else
		end_round(mirror);
}

static const char *take_page(struct mirror *mirror, const uint8_t *page, size_t length)
{
	switch (pages_take(&mirror->image, page, length)) {
	case PAGES_MALFORMED:
		return "its answer is malformed";
	case PAGES_OUTDATED:
		mirror->failure = "they change while they are read";
		end_round(mirror);
		return NULL;
	case PAGES_UNFINISHED:
		return NULL;
	case PAGES_COMPLETE:
		if (mirror->image.version == IMAGE_VERSION)
			take_image(mirror);
		else if (!take_old_image(mirror))
			return "its answer is damaged";
		break;
	case PAGES_UNCHANGED:
		break;
	}
	finish_image(mirror, page);
	return NULL;
}

/* Standard tables */

static const char *take_table(struct mirror *mirror, const struct mad_packet *packet)
{
	const struct table *table = &tables[mirror->step];
	size_t stride = (size_t)get16(packet->bytes + SA_ATTRIBUTE_OFFSET) * 8;
	struct blob *records = &mirror->copy.sections[table->section];

	if (stride && stride < table->layout->size)
		return "its answer is malformed";
	/* What has been through RMPP has the header of segment 1. */
	if (stride && get32(packet->bytes + RMPP_SEGMENT) != 1 && packet->length <= MAD_SIZE &&
	    packet->length + stride > MAD_SIZE)
		return "without RMPP, they arrive cut short";
	if (mirror->step == STEP_MEMBERS && mirror->is_from_weft)
		empty_copy(mirror);
	blob_release(records);
	for (size_t at = SA_DATA; stride && at + stride <= packet->length; at += stride)
		blob_append(records, packet->bytes + at, table->layout->size);
	mirror->has_copy = true;
	if (mirror->step == STEP_SERVICES)
		mirror->copy.service_records_us = now(mirror);
	next_table(mirror);
	return NULL;
}

/* A refusal says only that this group's MLID is not to be had. */
static void take_path(struct mirror *mirror, const struct mad_packet *packet)
{
	if (packet->length >= SA_DATA + PATH_RECORD_SIZE &&
	    get16(packet->bytes + MAD_STATUS) == SA_OK &&
	    !memcmp(packet->bytes + SA_DATA + sa_field_at(&path_layout, PATH_DGID),
		    next_unasked(mirror), GID_SIZE))
		blob_append(&mirror->paths, packet->bytes + SA_DATA, PATH_RECORD_SIZE);
	mirror->unasked.length -= GID_SIZE;
	if (!mirror->unasked.length)
		finish_paths(mirror);
}

/* An untrusted reader is shown groups without their members, which is not the truth. */
static bool hides_members(const struct mirror *mirror, const struct mad_packet *packet)
{
	size_t stride = (size_t)get16(packet->bytes + SA_ATTRIBUTE_OFFSET) * 8;

	if (mirror->step != STEP_MEMBERS || stride < MCMEMBER_RECORD_SIZE ||
	    packet->length < SA_DATA + stride)
		return false;
	for (size_t at = SA_DATA; at + stride <= packet->length; at += stride)
		if (sa_field_get(&mcmember_layout, packet->bytes + at, MCMEMBER_JOIN_STATE))
			return false;
	return true;
}

static const char *take_answer(struct mirror *mirror, const struct mad_packet *packet)
{
	if (mirror->step == STEP_PATHS) {
		take_path(mirror, packet);
		return NULL;
	}
	if (packet->length < SA_DATA || get16(packet->bytes + MAD_STATUS) != SA_OK)
		return "it refuses; compare sa_key and allowed_managers";
	if (hides_members(mirror, packet))
		return "it shows no members; compare sa_key and allowed_managers";
	if (mirror->step == STEP_IMAGE)
		return take_page(mirror, packet->bytes + SA_DATA, packet->length - SA_DATA);
	return take_table(mirror, packet);
}

bool mirror_receive(struct mirror *mirror, const struct mad_packet *packet)
{
	const uint8_t *mad = packet->bytes;
	uint8_t method =
		packet->timed_out ? UMAD_SA_METHOD_GET_TABLE : UMAD_SA_METHOD_GET_TABLE_RESP;

	if (!mirror->is_asking || mad[MAD_METHOD] != method ||
	    get32(mad + MAD_TID_LOW) != mirror->tid ||
	    get16(mad + MAD_ATTRIBUTE) != attribute_of(mirror) ||
	    (!packet->timed_out && packet->address.lid != mirror->master.lid))
		return false;
	mirror->is_asking = false;
	mirror->round_bytes += packet->length;
	mirror->due_us = now(mirror) + packet->length / PAGE_BYTES_PER_US;
	if (packet->timed_out) {
		fail_in_silence(mirror);
		return true;
	}

	/* The master is of the other release, or has just been upgraded. */
	if (mirror->step == STEP_IMAGE && get16(mad + MAD_STATUS) == SA_BAD_VERSION &&
	    mirror->missed_images++ < PATIENCE) {
		drop_arriving(mirror);
		mirror->image.version =
			mirror->image.version == IMAGE_VERSION ? OLD_IMAGE_VERSION : IMAGE_VERSION;
		return true;
	}

	const char *failure = take_answer(mirror, packet);

	/* A weft master refuses until its election has noticed us, which is soon. */
	if (failure && mirror->step == STEP_IMAGE && !mirror->image.generation &&
	    mirror->missed_images < PATIENCE && get16(mad + MAD_STATUS) == SA_INVALID_REQUEST) {
		drop_arriving(mirror);
		mirror->due_us += MILLISECONDS(50) << mirror->missed_images++;
	} else if (failure) {
		fail(mirror, failure);
	}
	return true;
}
