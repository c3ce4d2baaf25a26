#include "sa/inform/notices.h"

#include <stdlib.h>

#include "mad/io.h"
#include "sa/pkey_checks.h"
#include "util/alloc.h"

enum { TYPE_SUBNET_MANAGEMENT = 3, PRODUCER_CLASS_MANAGER = 4, LAST_TRAP_OF_MANAGER = 69 };

void notices_release(struct notices *notices)
{
	for (size_t i = 0; i < notices->capacity; i++)
		free(notices->ring[i].keys);
	free(notices->ring);
	guid_map_clear(&notices->readers);
	guid_map_clear(&notices->traps_by_endpoint);
}

void notices_count_reader(struct notices *notices, uint16_t trap_number, int change)
{
	guid_map_count(&notices->readers, trap_number, change);
}

static bool has_readers(const struct notices *notices, uint16_t trap_number)
{
	return guid_map_get(&notices->readers, trap_number) != NO_INDEX ||
	       guid_map_get(&notices->readers, ANY_TRAP) != NO_INDEX;
}

/* Adds a notice to the ring, and returns its zeroed bytes. */
static uint8_t *append(struct notices *notices, uint32_t endpoint, const uint16_t *keys,
		       size_t count)
{
	size_t index = notices->end++ % NOTICES_KEPT;

	GROW(notices->ring, notices->capacity, index + 1);
	free(notices->ring[index].keys);
	notices->ring[index] = (struct notice){ .endpoint = endpoint,
						.keys = xmemdup(keys, count, sizeof(*keys)),
						.key_count = count };
	return notices->ring[index].bytes;
}

static uint8_t *append_for_endpoint(struct notices *notices, const struct view *view,
				    uint32_t endpoint)
{
	const uint16_t *keys;
	size_t count = pkey_tables_keys(view->pkey_tables, endpoint, &keys);

	return append(notices, endpoint, keys, count);
}

static void issue(const struct notices *notices, uint8_t *bytes, uint16_t trap_number)
{
	put32(bytes + NOTICE_KIND, PRODUCER_CLASS_MANAGER);
	bytes[NOTICE_KIND] = NOTICE_IS_GENERIC | TYPE_SUBNET_MANAGEMENT;
	put16(bytes + NOTICE_TRAP_NUMBER, trap_number);
	put16(bytes + NOTICE_ISSUER_LID, notices->own_lid);
	gid_put(bytes + NOTICE_ISSUER_GID, notices->subnet_prefix, notices->own_guid);
}

void notices_add_endpoint(struct notices *notices, uint16_t trap_number, const struct view *view,
			  uint32_t endpoint, uint64_t guid)
{
	if (!has_readers(notices, trap_number))
		return;

	uint8_t *bytes = append_for_endpoint(notices, view, endpoint);

	issue(notices, bytes, trap_number);
	gid_put(bytes + NOTICE_SUBJECT_GID, notices->subnet_prefix, guid);
}

void notices_add_group(struct notices *notices, uint16_t trap_number,
		       const struct group_params *params)
{
	if (!has_readers(notices, trap_number))
		return;

	uint8_t *bytes = append(notices, NO_INDEX, &(uint16_t){ params->pkey | PKEY_FULL }, 1);

	issue(notices, bytes, trap_number);
	memcpy(bytes + NOTICE_SUBJECT_GID, params->mgid, GID_SIZE);
}

static bool is_within_rate(struct notices *notices, uint32_t endpoint, uint64_t now_us)
{
	if (now_us / SECONDS(1) != notices->second)
		guid_map_clear(&notices->traps_by_endpoint);
	notices->second = now_us / SECONDS(1);
	return guid_map_count(&notices->traps_by_endpoint, endpoint, 1) <=
	       MAX_TRAPS_OF_PORT_PER_SECOND;
}

void notices_add_trap(struct notices *notices, const struct view *view, uint32_t endpoint,
		      const uint8_t trap[NOTICE_ISSUER_GID], uint64_t now_us)
{
	const struct endpoint *sender = &view->fabric->endpoints[endpoint];
	uint16_t number = get16(trap + NOTICE_TRAP_NUMBER);
	bool is_generic = trap[NOTICE_KIND] & NOTICE_IS_GENERIC;

	if (is_generic && number >= UMAD_SM_GID_IN_SERVICE_TRAP && number <= LAST_TRAP_OF_MANAGER)
		return;
	if (!has_readers(notices, number) || !is_within_rate(notices, endpoint, now_us))
		return;

	uint8_t *bytes = append_for_endpoint(notices, view, endpoint);

	memcpy(bytes, trap, NOTICE_ISSUER_GID);
	put16(bytes + NOTICE_ISSUER_LID, sender->lid);
	gid_put(bytes + NOTICE_ISSUER_GID, notices->subnet_prefix, sender->guid);
	/* Trap 256 shows the rejected M_Key, which may be our previous or our next key. */
	if (is_generic && number == UMAD_SM_BAD_MKEY_TRAP)
		put64(bytes + NOTICE_M_KEY, 0);
}

bool notice_is_visible(const struct notice *notice, const struct view *view, uint32_t endpoint)
{
	for (uint32_t i = 0; i < notice->key_count; i++) {
		uint16_t own = pkey_tables_find(view->pkey_tables, endpoint, notice->keys[i]);

		if (own && (own | notice->keys[i]) & PKEY_FULL)
			return true;
	}
	return endpoint == notice->endpoint;
}
