#include "sa/image_source.h"

#include <stdlib.h>
#include <sys/param.h>

#include "sa/mcmember.h"
#include "sa/trust.h"
#include "util/alloc.h"

/* An image serves for so long; and while it is being paged through, for the longer time. */
#define FRESH_US MILLISECONDS(500)
#define PINNED_US SECONDS(60)

const struct sa_layout image_layout = { .attribute = IMAGE_ATTRIBUTE, .size = PAGE_HEADER_SIZE };

void image_source_release(struct image_source *source)
{
	policy_put(source->encoded);
	free(source->policy_text);
	free(source->image.bytes);
	free(source->drains_text);
}

/* Zeroed, and good until the next call. */
static uint8_t *extend(struct blob *image, size_t length)
{
	GROW(image->bytes, image->capacity, image->length + length);
	image->length += length;
	return memset(image->bytes + image->length - length, 0, length);
}

static void put_text(struct blob *image, const char *text)
{
	size_t length = strlen(text);

	memcpy(extend(image, length), (const uint8_t *)text, length);
}

static void put_group(struct blob *image, const struct group *group, uint64_t prefix)
{
	uint8_t record[MCMEMBER_RECORD_SIZE], gid[GID_SIZE];

	mcmember_put_group(record, &group->params, group->slot);
	for (uint32_t i = 0; i < MAX(group->member_count, 1); i++) {
		if (group->member_count) {
			gid_put(gid, prefix, group->members[i].guid);
			mcmember_put_member(record, gid, &group->members[i]);
		}
		memcpy(extend(image, sizeof(record)), record, sizeof(record));
	}
}

static void put_members(struct blob *image, const struct query *query)
{
	for (uint32_t slot = 0; slot < query->groups->slot_end; slot++)
		for (const struct group *group = query->groups->slots[slot];
		     group && image->length <= IMAGE_MAX_BYTES; group = group->next_in_slot)
			put_group(image, group, query->config->subnet_prefix);
}

static void put_aliases(struct blob *image, const struct aliases *aliases)
{
	for (size_t i = 0; i < aliases->count; i++) {
		const struct port_aliases *port = &aliases->ports[i];

		for (uint32_t index = 1; index < port->count; index++) {
			if (!port->guids[index])
				continue;

			uint8_t *record = extend(image, ALIAS_SIZE);

			put64(record + ALIAS_PORT, port->port_guid);
			put64(record + ALIAS_GUID, port->guids[index]);
			put16(record + ALIAS_INDEX, index);
		}
	}
}

static void put_services(struct blob *image, const struct holdings *table)
{
	for (size_t i = 0; i < table->count; i++) {
		const struct registration *service = (const struct registration *)table->all[i];
		uint8_t *record = extend(image, LEASE_SIZE);

		memcpy(record, service->record, SERVICE_RECORD_SIZE);
		memset(record + sa_field_at(&service_layout, SERVICE_KEY), 0, SERVICE_KEY_SIZE);
		put64(record + LEASE_PORT, service->holding.owner.guid);
		put64(record + LEASE_END, service->ends_us);
	}
}

/* An index means nothing at another port, so the key that it stands for is sent. */
static uint16_t own_key_at(const struct query *query, uint16_t index)
{
	uint16_t block[32];

	if (!query->recall->get(query->recall, query->view->fabric->own_port,
				UMAD_SM_ATTR_PKEY_TABLE, index / ARRAY_SIZE(block),
				(uint8_t *)block))
		return PKEY_DEFAULT;
	return be16toh(block[index % ARRAY_SIZE(block)]);
}

static void put_subscriptions(struct blob *image, const struct subscriptions *subscriptions,
			      const struct query *query)
{
	for (size_t i = 0; i < subscriptions->table.count; i++) {
		const struct subscription *subscription = subscription_at(subscriptions, i);
		const struct mad_address *address = &subscription->address;
		uint8_t *record = extend(image, READER_SIZE);

		memcpy(record, subscription->record, INFORM_RECORD_SIZE);
		put16(record + READER_LID, address->lid);
		put16(record + READER_PKEY, own_key_at(query, address->pkey_index));
		put32(record + READER_FLOW_LABEL, address->flow_label);
		record[READER_SL] = address->sl;
		record[READER_HAS_GRH] = address->has_grh;
		record[READER_HOP_LIMIT] = address->hop_limit;
		record[READER_TRAFFIC_CLASS] = address->traffic_class;
		record[READER_TRUSTED] = subscription->trusted;
		memcpy(record + READER_GID, address->gid, GID_SIZE);
	}
}

static void encode(struct image_source *source, struct policy *policy)
{
	if (policy == source->encoded)
		return;
	policy_put(source->encoded);
	free(source->policy_text);
	source->encoded = policy_get(policy);
	source->policy_serial++;
	source->policy_text =
		policy->is_defined && source->encode_policy ? source->encode_policy(policy) : NULL;
}

void image_set_drains(struct image_source *source, const char *text)
{
	free(source->drains_text);
	source->drains_text = xstrdup(text);
	/* Standbys are then given a new image at once, and awaited, as for a new policy. */
	policy_put(source->encoded);
	source->encoded = NULL;
}

static void take_image(struct image_source *source, const struct sa_state *state,
		       const struct query *query)
{
	struct blob *image = &source->image;

	image->length = 0;
	for (int section = 0; section < IMAGE_SECTIONS; section++) {
		extend(image, sizeof(uint32_t));

		size_t start = image->length;

		if (section == SECTION_POLICY && source->policy_text)
			put_text(image, source->policy_text);
		else if (section == SECTION_DRAINS && source->drains_text)
			put_text(image, source->drains_text);
		else if (section == SECTION_MEMBERS)
			put_members(image, query);
		else if (section == SECTION_ALIASES)
			put_aliases(image, query->aliases);
		else if (section == SECTION_SERVICES)
			put_services(image, &state->registry.table);
		else if (section == SECTION_SUBSCRIPTIONS)
			put_subscriptions(image, &state->subscriptions, query);
		put32(image->bytes + start - sizeof(uint32_t), image->length - start);
	}
	source->generation = image_generation(image);
}

static bool needs_new_image(const struct image_source *source, uint64_t now_us)
{
	bool is_being_read = source->paged_us && now_us < source->paged_us + FRESH_US;

	return !source->generation ||
	       now_us >= source->taken_us + (is_being_read ? PINNED_US : FRESH_US);
}

static int add_page(const struct image_source *source, struct query *query, size_t offset,
		    size_t end)
{
	uint8_t header[PAGE_HEADER_SIZE];

	put32(header + PAGE_MAGIC, IMAGE_MAGIC);
	put32(header + PAGE_VERSION, IMAGE_VERSION);
	put64(header + PAGE_GENERATION, source->generation);
	put32(header + PAGE_OFFSET, offset);
	put32(header + PAGE_TOTAL, source->image.length);
	put64(header + PAGE_CLOCK, query->io->now_us(query->io));

	int status = query_add(query, header);

	for (; offset < end && status == SA_OK; offset += PAGE_HEADER_SIZE) {
		uint8_t record[PAGE_HEADER_SIZE] = { 0 };

		memcpy(record, source->image.bytes + offset, MIN(sizeof(record), end - offset));
		status = query_add(query, record);
	}
	return status;
}

/* A port that is new takes the place of the one that has been silent for longest. */
static struct image_reader *note_reader(struct image_source *source, uint32_t port, uint64_t now_us)
{
	struct image_reader *found = source->readers;

	for (size_t i = 1; i < MAX_IMAGE_READERS && found->port != port; i++)
		if (source->readers[i].port == port ||
		    source->readers[i].asked_us < found->asked_us)
			found = &source->readers[i];
	*found = (struct image_reader){ port, now_us,
					found->port == port ? found->policy_serial : 0 };
	return found;
}

bool image_is_awaited(const struct image_source *source, const struct policy *policy,
		      uint64_t now_us)
{
	/* Rounds come more slowly as images grow. */
	uint64_t patience_us = SECONDS(3) + source->image.length;

	for (size_t i = 0; i < MAX_IMAGE_READERS; i++) {
		const struct image_reader *reader = &source->readers[i];

		if (reader->asked_us && now_us < reader->asked_us + patience_us &&
		    (policy != source->encoded || reader->policy_serial != source->policy_serial))
			return true;
	}
	return false;
}

int image_serve(struct image_source *source, const struct sa_state *state, struct policy *policy,
		struct query *query)
{
	const uint8_t *request = query->pattern.record;
	uint64_t now_us = query->io->now_us(query->io);
	size_t offset = get32(request + PAGE_OFFSET);

	if (!query->trusted || !comes_from_manager(query) ||
	    get32(request + PAGE_MAGIC) != IMAGE_MAGIC)
		return SA_INVALID_REQUEST;
	if (get32(request + PAGE_VERSION) != IMAGE_VERSION)
		return SA_BAD_VERSION;
	if (!offset && (policy != source->encoded || needs_new_image(source, now_us))) {
		encode(source, policy);
		take_image(source, state, query);
		source->taken_us = now_us;
	}
	if (source->image.length > IMAGE_MAX_BYTES)
		return SA_NO_RESOURCES;

	bool is_current = get64(request + PAGE_GENERATION) == source->generation;
	struct image_reader *reader = note_reader(source, query->requester, now_us);

	if (!offset && is_current)
		reader->policy_serial = source->policy_serial;

	/* The header alone says "unchanged" to one who starts, and "start again" to others. */
	if (offset ? !is_current : is_current)
		return add_page(source, query, 0, 0);

	size_t end = MIN(offset + IMAGE_PAGE_BYTES, source->image.length);

	if (end == source->image.length)
		reader->policy_serial = source->policy_serial;
	source->paged_us = end < source->image.length ? now_us : 0;
	return add_page(source, query, offset, end);
}
