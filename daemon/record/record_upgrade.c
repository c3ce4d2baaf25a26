#include "daemon/record/record_upgrade.h"

#include <arpa/inet.h>
#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "config/number.h"
#include "config/partition.h"
#include "config/quote.h"
#include "daemon/record/record_policy.h"
#include "fabric/drains.h"
#include "util/alloc.h"
#include "util/log.h"
#include "util/text.h"

enum { PARTITIONS, DRAINS, SOURCE, DOCUMENT_COUNT };
enum { PARTITIONS_VERSION = 1, DRAINS_VERSION = 1 };
enum { MAX_NIBBLE = 15, MAX_MTU = 4096 };

#define GROUP_FORMAT "{s:s, s:I, s:I, s:I, s:I, s:I, s:I, s:I}"
#define PARTITION_FORMAT "{s:s, s:I, s:s, s:I, s:b, s:b, s:o, s:o}"

static const char *const names[] = { "partitions.json", "drains.json", "partitions-source" };
/* By enum partition_origin. */
static const char *const origins[] = { "implied", "file", "run-time" };

static bool within(json_int_t value, json_int_t max)
{
	return value >= 0 && value <= max;
}

static bool decode_group(json_t *object, struct partition_group *group)
{
	json_int_t qkey, flow_label, rate, mtu, sl, traffic_class, scope;
	const char *mgid;

	if (json_unpack_ex(object, NULL, JSON_STRICT, GROUP_FORMAT, "mgid", &mgid, "qkey", &qkey,
			   "flow_label", &flow_label, "rate_mbps", &rate, "mtu", &mtu, "sl", &sl,
			   "traffic_class", &traffic_class, "scope", &scope))
		return false;
	*group = (struct partition_group){ .qkey = qkey,
					   .flow_label = flow_label,
					   .rate_mbps = rate,
					   .mtu = mtu,
					   .sl = sl,
					   .traffic_class = traffic_class,
					   .scope = scope };
	return inet_pton(AF_INET6, mgid, group->mgid) == 1 && within(qkey, UINT32_MAX) &&
	       within(flow_label, GROUP_FLOW_LABEL_MAX) && within(rate, UINT32_MAX) &&
	       within(mtu, MAX_MTU) && within(sl, MAX_NIBBLE) && within(traffic_class, UINT8_MAX) &&
	       within(scope, MAX_NIBBLE);
}

static bool decode_lists(json_t *members, json_t *groups, struct partition *partition)
{
	bool is_sound = json_is_array(members) && json_is_array(groups);
	struct member_list list = { 0 };
	struct error ignored;

	partition->group_count = json_array_size(groups);
	partition->groups = xcalloc(partition->group_count, sizeof(*partition->groups));
	for (size_t i = 0; is_sound && i < json_array_size(members); i++) {
		const char *word = json_string_value(json_array_get(members, i));

		is_sound = word && member_parse(&list, word, MEMBER_LIMITED, NULL, &ignored) == 0;
	}
	partition->members = list.members;
	partition->member_count = list.count;
	for (size_t i = 0; is_sound && i < partition->group_count; i++)
		is_sound = decode_group(json_array_get(groups, i), &partition->groups[i]);
	return is_sound;
}

/* The caller frees the partition's name, members and groups, even after a failure. */
static bool decode_partition(json_t *object, struct partition *partition)
{
	const char *name, *origin;
	json_t *members, *groups;
	json_int_t pkey, sl;
	int ipoib, index0;

	if (json_unpack_ex(object, NULL, JSON_STRICT, PARTITION_FORMAT, "name", &name, "pkey",
			   &pkey, "origin", &origin, "sl", &sl, "ipoib", &ipoib, "index0", &index0,
			   "members", &members, "groups", &groups))
		return false;
	*partition = (struct partition){ xstrdup(name), pkey, .sl = sl, .ipoib = ipoib,
					 .index0 = index0 };
	while (strcmp(origin, origins[partition->origin]) != 0)
		if (partition->origin++ == ORIGIN_RUN_TIME)
			return false;
	return text_is_printable(name) && pkey && within(pkey, PKEY_DEFAULT) &&
	       within(sl, MAX_NIBBLE) && decode_lists(members, groups, partition) &&
	       (!ipoib || partition->group_count);
}

static struct policy *decode_partitions(json_t *list, struct error *err)
{
	size_t count = json_array_size(list), sound = 0;
	struct partition *partitions = xcalloc(count, sizeof(*partitions));
	struct policy *policy = NULL;

	while (sound < count && decode_partition(json_array_get(list, sound), &partitions[sound]))
		sound++;
	if (sound < count)
		error_format(err, "partition number %zu is malformed", sound + 1);
	else if (!count || partitions[0].pkey != PKEY_DEFAULT)
		error_format(err, "the default partition is missing");
	else
		policy = policy_create(partitions, count, err);
	for (size_t i = 0; i < count; i++) {
		free(partitions[i].name);
		free(partitions[i].members);
		free(partitions[i].groups);
	}
	free(partitions);
	return policy;
}

static struct policy *decode_policy(const char *text, struct error *err)
{
	json_error_t why;
	json_t *root = json_loads(text, JSON_REJECT_DUPLICATES, &why);
	json_int_t version = json_integer_value(json_object_get(root, "version"));
	struct policy *policy = NULL;

	if (!root)
		error_format(err, "it is not JSON: %s", quote(why.text).text);
	else if (version > PARTITIONS_VERSION)
		error_format(err, "it is from a newer release of weft");
	else if (version != PARTITIONS_VERSION)
		error_format(err, "it has no version");
	else
		policy = decode_partitions(json_object_get(root, "partitions"), err);
	json_decref(root);
	return policy;
}

static int take_partitions(struct record *record, const char *text, struct error *err)
{
	struct policy *policy = decode_policy(text, err);

	if (!policy)
		return -EBADMSG;
	policy->is_defined = true; /* Release 0.1.0 stored only defined policies. */
	record_set_policy(record, policy);
	policy_put(policy);
	return 0;
}

static bool take_drain(struct record *record, json_t *object, uint32_t position)
{
	struct record_item item = { ITEM_DRAIN, .position = position };
	const char *guid;
	json_int_t number;

	if (json_unpack(object, "{s:s, s:I, s:s}", "guid", &guid, "port", &number, "name",
			&item.text) ||
	    !number_read_hex64(guid, GUID_DIGITS, &item.guid) || number < 0 ||
	    number > NODE_MAX_PORTS || !text_is_printable(item.text))
		return false;
	item.scope = number;
	record_put(record, &item);
	return true;
}

static int take_drain_list(struct record *record, json_t *document, struct error *err)
{
	json_t *list = json_object_get(document, "drains");
	json_int_t version = json_integer_value(json_object_get(document, "version"));

	if (version != DRAINS_VERSION || !json_is_array(list))
		return error_set(err, -EBADMSG, "it lacks its version or its list");
	if (json_array_size(list) > MAX_DRAINS)
		return error_set(err, -EBADMSG, "it has more than %d drains", MAX_DRAINS);
	for (size_t i = 0; i < json_array_size(list); i++)
		if (!take_drain(record, json_array_get(list, i), i))
			return error_set(err, -EBADMSG, "drain %zu has a bad guid, port or name",
					 i + 1);
	record_end(record);
	return 0;
}

static int take_drains(struct record *record, const char *text, struct error *err)
{
	json_error_t why;
	json_t *document = json_loads(text, JSON_REJECT_DUPLICATES, &why);
	int rc = document ? take_drain_list(record, document, err)
			  : error_set(err, -EBADMSG, "line %d is not JSON", why.line);

	json_decref(document);
	return rc;
}

static struct record begin(void)
{
	return record_begin(&(struct record){ 0 }, WRITER_UNVERSIONED);
}

int record_upgrade_decode(const char *partitions, const char *drains, struct record *record,
			  struct error *err)
{
	*record = begin();

	int rc = *partitions ? take_partitions(record, partitions, err) : 0;

	if (rc == 0 && *drains)
		rc = take_drains(record, drains, err);
	if (rc < 0)
		record_release(record);
	return rc;
}

static int load_document(struct store *store, unsigned which, struct record *record,
			 struct error *err)
{
	char *text;
	int rc = store_read(store, names[which], &text, err);

	if (text)
		rc = (which == PARTITIONS ? take_partitions : take_drains)(record, text, err);
	free(text);
	if (rc == 0)
		return 0;

	char *path = store_path(store, names[which]);

	if (which == PARTITIONS)
		error_format(err,
			     "cannot read the partitions that were last enforced, so the fabric is "
			     "left as it is: %s. Restore %s, or move it away to go on with only "
			     "those that are configured",
			     err->text, path);
	else
		error_format(err,
			     "%s cannot be used: %s; restore it, or move it away to end all drains",
			     path, err->text);
	free(path);
	return rc;
}

int record_upgrade_load(struct store *store, struct record *record, bool *overrides_file,
			struct error *err)
{
	struct error ignored;
	char *source;

	store_read(store, names[SOURCE], &source, &ignored);
	*overrides_file = source && !strcmp(source, "master\n");
	free(source);
	record_release(record);
	*record = begin();
	return load_document(store, PARTITIONS, record, err)
		       ?: load_document(store, DRAINS, record, err);
}

void record_upgrade_retire(struct store *store)
{
	for (size_t i = 0; i < DOCUMENT_COUNT; i++) {
		char *from = store_path(store, names[i]), *to = xasprintf("%s.0.1.0", from);

		if (rename(from, to) == 0)
			log_info("%s is now part of the record, and is kept as %s", names[i], to);
		free(from);
		free(to);
	}
}
