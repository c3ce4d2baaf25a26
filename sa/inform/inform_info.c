#include "sa/inform/inform_info.h"

#include "sa/pkey_checks.h"
#include "sa/sync/rows.h"
#include "util/bitset.h"

#define IDENTITY_COMPONENTS                                                                      \
	(COMPONENT(INFORM_GID) | COMPONENT(INFORM_LID_BEGIN) | COMPONENT(INFORM_LID_END) |       \
	 COMPONENT(INFORM_IS_GENERIC) | COMPONENT(INFORM_TYPE) | COMPONENT(INFORM_TRAP_NUMBER) | \
	 COMPONENT(INFORM_QPN) | COMPONENT(INFORM_PRODUCER))

static uint32_t get(const uint8_t *record, enum inform_field field)
{
	return sa_field_get(&inform_record_layout, record, field);
}

static void put(uint8_t *record, enum inform_field field, uint32_t value)
{
	sa_field_put(&inform_record_layout, record, field, value);
}

/* The GID that the subscription names, or NULL if it selects by LID range. */
static const uint8_t *wanted_gid(const uint8_t *record)
{
	const uint8_t *gid = record + sa_field_at(&inform_record_layout, INFORM_GID);

	return get64(gid) || get64(gid + 8) ? gid : NULL;
}

static struct subscription *first_of(const struct subscriptions *subscriptions, uint64_t port_guid)
{
	return (struct subscription *)owned_table_of(&subscriptions->table, port_guid);
}

static struct subscription *next_of(const struct subscription *subscription)
{
	return (struct subscription *)subscription->entry.next_of_owner;
}

static struct subscription *find(const struct subscriptions *subscriptions, uint64_t port_guid,
				 const uint8_t *record)
{
	struct pattern same = { &inform_record_layout, record, .mask = IDENTITY_COMPONENTS };
	struct subscription *at = first_of(subscriptions, port_guid);

	while (at && pattern_mismatch(&same, at->record) != NO_FIELD)
		at = next_of(at);
	return at;
}

/*
 * Chooses the Enum of a new subscription; NO_INDEX if the port has used all. A program that crashes
 * leaves its subscriptions behind and comes back with another QP, so a subscription whose Reports
 * go unanswered is removed to make room.
 */
static uint32_t claim_enum(struct subscriptions *subscriptions, uint64_t port_guid)
{
	uint64_t used[BITSET_WORDS(MAX_SUBSCRIPTIONS_OF_PORT)] = { 0 };
	struct subscription *unresponsive = NULL;

	for (struct subscription *at = first_of(subscriptions, port_guid); at; at = next_of(at)) {
		bitset_add(used, get(at->record, INFORM_ENUM));
		if (at->is_unresponsive)
			unresponsive = at;
	}
	for (uint32_t number = 0; number < MAX_SUBSCRIPTIONS_OF_PORT; number++)
		if (!bitset_has(used, number))
			return number;
	if (!unresponsive)
		return NO_INDEX;

	uint32_t number = get(unresponsive->record, INFORM_ENUM);

	subscriptions_remove(subscriptions, unresponsive);
	return number;
}

struct subscription *subscriptions_add(struct subscriptions *subscriptions, struct owner owner,
				       const uint8_t *record, const struct subscriber *subscriber)
{
	struct subscription *subscription = find(subscriptions, owner.guid, record);

	if (!subscription) {
		uint32_t number = claim_enum(subscriptions, owner.guid);

		if (number == NO_INDEX || subscriptions->table.count >= MAX_SUBSCRIPTIONS)
			return NULL;
		subscription = owned_table_add(&subscriptions->table, owner, sizeof(*subscription));
		memcpy(subscription->record, record, INFORM_RECORD_SIZE);
		put(subscription->record, INFORM_ENUM, number);
		subscription->next_notice = subscriptions->notices->end;
		notices_count_reader(subscriptions->notices, get(record, INFORM_TRAP_NUMBER), 1);
	}
	subscription->subscriber = *subscriber;
	subscription->is_unresponsive = false;
	row_put_subscription(subscriptions->journal, owner.guid, subscription->record, subscriber);
	return subscription;
}

void subscriptions_remove(struct subscriptions *subscriptions, struct subscription *subscription)
{
	notices_count_reader(subscriptions->notices, get(subscription->record, INFORM_TRAP_NUMBER),
			     -1);
	row_put_subscription(subscriptions->journal, subscription->entry.owner.guid,
			     subscription->record, NULL);
	owned_table_remove(&subscriptions->table, &subscription->entry);
}

static bool may_ask_for(const struct query *query, const uint8_t *record)
{
	const uint8_t *gid = wanted_gid(record);
	uint32_t endpoint;

	if (!query->trusted && get(record, INFORM_IS_GENERIC) &&
	    trap_is_about_keys(get(record, INFORM_TRAP_NUMBER)))
		return false;
	return !gid || gid_is_multicast(gid) ||
	       (query_endpoint_by_gid(query, gid, &endpoint) == SA_OK &&
		endpoints_share_partition(query->view, query->requester, endpoint));
}

int subscriptions_set(struct subscriptions *subscriptions, struct query *query)
{
	struct owner owner = owner_of(query->view->fabric, query->requester);
	const struct mad_address *address = &query->packet->address;
	uint8_t record[INFORM_RECORD_SIZE] = { 0 };

	gid_put(record, query->config->subnet_prefix, owner.guid);
	memcpy(record + INFORM_INFO_AT, query->pattern.record, INFORM_INFO_SIZE);
	if (get(record, INFORM_SUBSCRIBE) > 1 || get(record, INFORM_IS_GENERIC) > 1)
		return SA_INVALID_REQUEST;
	/* Reports go to the QP that subscribed. Any QP of the port may cancel a subscription. */
	if (get(record, INFORM_SUBSCRIBE) || !get(record, INFORM_QPN))
		put(record, INFORM_QPN, address->qpn);
	if (get(record, INFORM_SUBSCRIBE)) {
		struct subscriber subscriber = {
			*address, own_key_at(query->attr_cache, query->view, address->pkey_index),
			query->trusted
		};

		if (!may_ask_for(query, record))
			return SA_INVALID_REQUEST;
		if (!subscriptions_add(subscriptions, owner, record, &subscriber))
			return SA_NO_RESOURCES;
	} else {
		struct subscription *subscription = find(subscriptions, owner.guid, record);

		if (!subscription)
			return SA_INVALID_REQUEST;
		subscriptions_remove(subscriptions, subscription);
	}
	return query_add(query, query->pattern.record);
}

/* Another port's subscription may name a third port, which the requester must not learn of. */
static bool is_visible(const struct query *query, const struct subscription *subscription)
{
	uint32_t endpoint = subscription->entry.owner.endpoint;

	return endpoints_share_partition(query->view, query->requester, endpoint) &&
	       (query->trusted || endpoint == query->requester ||
		!wanted_gid(subscription->record));
}

int subscriptions_find(const struct subscriptions *subscriptions, struct query *query)
{
	int status = SA_OK;

	query->steps += subscriptions->table.count;
	for (size_t i = 0; i < subscriptions->table.count && status == SA_OK; i++) {
		const struct subscription *subscription = subscription_at(subscriptions, i);
		uint8_t record[INFORM_RECORD_SIZE];

		memcpy(record, subscription->record, sizeof(record));
		if (!query->trusted)
			put(record, INFORM_QPN, 0);
		if (pattern_mismatch(&query->pattern, record) == NO_FIELD &&
		    is_visible(query, subscription))
			status = query_add(query, record);
	}
	return status;
}

void subscriptions_prune(struct subscriptions *subscriptions, const struct view *view)
{
	for (size_t i = subscriptions->table.count; i--;) {
		struct subscription *subscription = subscription_at(subscriptions, i);
		const struct owner *owner = &subscription->entry.owner;

		if (!owner_lasts(owner, view->fabric) ||
		    view_endpoint_by_lid(view, subscription->subscriber.address.lid) !=
			    owner->endpoint)
			subscriptions_remove(subscriptions, subscription);
	}
}

static bool accepts(const uint8_t *record, enum inform_field field, uint32_t any, uint32_t value)
{
	return get(record, field) == any || get(record, field) == value;
}

/* A subscription's GID matches a notice's issuer or, in traps 64 to 67, its subject. */
static bool accepts_source(const uint8_t *record, const uint8_t *notice)
{
	const uint8_t *gid = wanted_gid(record);
	uint32_t begin = get(record, INFORM_LID_BEGIN), end = get(record, INFORM_LID_END);
	uint16_t lid = get16(notice + NOTICE_ISSUER_LID),
		 number = get16(notice + NOTICE_TRAP_NUMBER);

	if (!gid)
		return begin == PERMISSIVE_LID || (lid >= begin && lid <= (end ? end : begin));
	return !memcmp(gid, notice + NOTICE_ISSUER_GID, GID_SIZE) ||
	       (number >= UMAD_SM_GID_IN_SERVICE_TRAP && number <= UMAD_SM_MGID_DESTROYED_TRAP &&
		!memcmp(gid, notice + NOTICE_SUBJECT_GID, GID_SIZE));
}

bool subscription_takes(const struct subscription *subscription, const struct notice *notice,
			const struct view *view)
{
	const uint8_t *record = subscription->record, *bytes = notice->bytes;
	uint16_t number = get16(bytes + NOTICE_TRAP_NUMBER);
	bool is_generic = bytes[NOTICE_KIND] & NOTICE_IS_GENERIC;

	return accepts(record, INFORM_TRAP_NUMBER, ANY_TRAP, number) &&
	       get(record, INFORM_IS_GENERIC) == is_generic &&
	       accepts(record, INFORM_TYPE, ANY_TYPE, bytes[NOTICE_KIND] & ~NOTICE_IS_GENERIC) &&
	       accepts(record, INFORM_PRODUCER, ANY_PRODUCER,
		       get32(bytes + NOTICE_KIND) & ANY_PRODUCER) &&
	       accepts_source(record, bytes) &&
	       (subscription->subscriber.trusted || !is_generic || !trap_is_about_keys(number)) &&
	       notice_is_visible(notice, view, subscription->entry.owner.endpoint);
}
