#include "sa/mirror.h"

#include <stdlib.h>
#include <sys/param.h>

#include "config/settings.h"
#include "mad/sa_fabric.h"
#include "sa/hidden_groups.h"
#include "util/alloc.h"
#include "util/log.h"

#define COLD "standby-cold"
#define ROUND_PAUSE_US SECONDS(1)

enum { IMAGE_TIMEOUT_MS = 1000, TABLE_TIMEOUT_MS = 10000, PATIENCE = 3 };
/* Pages come at half of what our master allows one port; whole rounds far more slowly. */
enum { PAGE_BYTES_PER_US = 8, ROUND_BYTES_PER_US = 2 };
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

static void empty(struct blob *blob)
{
	free(blob->bytes);
	*blob = (struct blob){ 0 };
}

static void append(struct blob *blob, const uint8_t *bytes, size_t length)
{
	GROW(blob->bytes, blob->capacity, blob->length + length + 1);
	memcpy(blob->bytes + blob->length, bytes, length);
	blob->length += length;
}

static void empty_copy(struct mirror *mirror)
{
	for (int section = 0; section < SECTION_COUNT; section++)
		empty(&mirror->copy.sections[section]);
	mirror->generation = 0;
	mirror->has_copy = mirror->is_from_weft = false;
	mirror->policy_news = true;
}

void mirror_reset(struct mirror *mirror)
{
	empty_copy(mirror);
	empty(&mirror->arriving);
	empty(&mirror->unasked);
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
	if (!mirror->failure && !mirror->is_announced)
		log_info("copied the master's tables; ready to take over");
	mirror->is_announced |= !mirror->failure;
	mirror->due_us = now(mirror) + ROUND_PAUSE_US + mirror->round_bytes / ROUND_BYTES_PER_US;
	mirror->step = mirror->due_us >= mirror->probe_us ? STEP_IMAGE : STEP_MEMBERS;
	mirror->round_bytes = 0;
	mirror->failure = NULL;
	mirror->owes_paths = false;
	empty(&mirror->unasked);
}

static void next_table(struct mirror *mirror)
{
	if (++mirror->step == (mirror->owes_paths ? STEP_COUNT : STEP_PATHS))
		end_round(mirror);
}

static void fail(struct mirror *mirror, const char *why)
{
	empty(&mirror->arriving);
	if (mirror->step == STEP_IMAGE &&
	    (!mirror->generation || mirror->missed_images >= PATIENCE)) {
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

	empty(paths);
	*paths = mirror->arriving;
	mirror->arriving = (struct blob){ 0 };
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
	uint8_t mad[MAD_SIZE] = { UMAD_BASE_VERSION, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION,
				  UMAD_SA_METHOD_GET_TABLE };
	/* At first, silence more likely means a weft master that is not ready than a long table. */
	bool is_brief = mirror->step == STEP_IMAGE ||
			(!mirror->has_copy && mirror->failed_rounds < PATIENCE);
	struct mad_packet packet = {
		.address = { .lid = mirror->master_lid, .qpn = 1 },
		.bytes = mad,
		.length = sizeof(mad),
		.timeout_ms = is_brief ? IMAGE_TIMEOUT_MS : TABLE_TIMEOUT_MS,
	};

	put32(mad + MAD_TID_LOW, ++mirror->tid);
	put16(mad + MAD_ATTRIBUTE, attribute_of(mirror));
	put64(mad + SA_SM_KEY, sa_key ?: WELL_KNOWN_KEY);
	if (mirror->step == STEP_IMAGE) {
		put32(mad + SA_DATA + PAGE_MAGIC, IMAGE_MAGIC);
		put32(mad + SA_DATA + PAGE_VERSION, IMAGE_VERSION);
		put64(mad + SA_DATA + PAGE_GENERATION,
		      mirror->arriving.length ? mirror->arriving_generation : mirror->generation);
		put32(mad + SA_DATA + PAGE_OFFSET, mirror->arriving.length);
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

uint64_t mirror_run(struct mirror *mirror, uint32_t master_lid, uint64_t sa_key,
		    const struct policy *policy)
{
	if (master_lid != mirror->master_lid) {
		empty(&mirror->arriving);
		empty(&mirror->unasked);
		mirror->master_lid = master_lid;
		mirror->step = STEP_IMAGE;
		mirror->is_asking = mirror->is_announced = mirror->owes_paths = false;
		mirror->due_us = mirror->probe_us = mirror->missed_images = 0;
	}
	if (!master_lid)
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

static bool split_image(struct mirror *mirror)
{
	const struct blob *image = &mirror->arriving;
	size_t starts[IMAGE_SECTIONS], at = 0;

	for (int section = 0; section < IMAGE_SECTIONS; section++) {
		starts[section] = at + sizeof(uint32_t);
		if (starts[section] > image->length ||
		    get32(image->bytes + at) > image->length - starts[section])
			return false;
		at = starts[section] + get32(image->bytes + at);
	}
	empty_copy(mirror);
	for (int section = 0; section < IMAGE_SECTIONS; section++) {
		const uint8_t *start = image->bytes + starts[section];

		append(&mirror->copy.sections[section], start, get32(start - sizeof(uint32_t)));
	}
	mirror->generation = mirror->arriving_generation;
	mirror->has_copy = mirror->is_from_weft = true;
	return true;
}

/* An image holds no ServiceKey, so the standard table is read for those. */
static void finish_image(struct mirror *mirror, const uint8_t *header)
{
	empty(&mirror->arriving);
	mirror->copy.clock_lead_us = get64(header + PAGE_CLOCK) - now(mirror);
	mirror->probe_us = mirror->missed_images = 0;
	if (mirror->copy.sections[SECTION_SERVICES].length)
		mirror->step = STEP_SERVICES;
	else
		end_round(mirror);
}

/* Without RMPP only the start of a page arrives, and the next request goes on from there. */
static const char *take_page(struct mirror *mirror, const uint8_t *page, size_t length)
{
	struct blob *image = &mirror->arriving;

	if (length < PAGE_HEADER_SIZE || get32(page + PAGE_MAGIC) != IMAGE_MAGIC ||
	    get32(page + PAGE_VERSION) != IMAGE_VERSION)
		return "its answer is in an unknown format";

	uint64_t generation = get64(page + PAGE_GENERATION);
	size_t total = get32(page + PAGE_TOTAL);

	if (!image->length && generation && generation == mirror->generation) {
		finish_image(mirror, page);
		return NULL;
	}
	if (image->length && generation != mirror->arriving_generation) {
		empty(image);
		mirror->failure = "they change while they are read";
		end_round(mirror);
		return NULL;
	}
	if (total > IMAGE_MAX_BYTES || total <= image->length || length == PAGE_HEADER_SIZE ||
	    get32(page + PAGE_OFFSET) != image->length)
		return "its answer is malformed";
	mirror->arriving_generation = generation;
	append(image, page + PAGE_HEADER_SIZE,
	       MIN(length - PAGE_HEADER_SIZE, total - image->length));
	if (image->length < total)
		return NULL;
	if (image_generation(image) != generation || !split_image(mirror))
		return "its answer is damaged";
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
	empty(records);
	for (size_t at = SA_DATA; stride && at + stride <= packet->length; at += stride)
		append(records, packet->bytes + at, table->layout->size);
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
		append(&mirror->arriving, packet->bytes + SA_DATA, PATH_RECORD_SIZE);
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
	    (!packet->timed_out && packet->address.lid != mirror->master_lid))
		return false;
	mirror->is_asking = false;
	mirror->round_bytes += packet->length;
	mirror->due_us = now(mirror) + packet->length / PAGE_BYTES_PER_US;
	if (packet->timed_out) {
		fail_in_silence(mirror);
		return true;
	}

	const char *failure = take_answer(mirror, packet);

	/* A weft master refuses until its election has noticed us, which is soon. */
	if (failure && mirror->step == STEP_IMAGE && !mirror->generation &&
	    mirror->missed_images < PATIENCE && get16(mad + MAD_STATUS) == SA_INVALID_REQUEST) {
		empty(&mirror->arriving);
		mirror->due_us += MILLISECONDS(50) << mirror->missed_images++;
	} else if (failure) {
		fail(mirror, failure);
	}
	return true;
}
