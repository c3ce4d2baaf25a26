#include "daemon/partitions/policy_json.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "config/partition.h"
#include "config/quote.h"
#include "util/alloc.h"
#include "util/text.h"

enum { FORMAT_VERSION = 1, MAX_NIBBLE = 15, MAX_MTU = 4096 };

#define GROUP_FORMAT "{s:s, s:I, s:I, s:I, s:I, s:I, s:I, s:I}"
#define PARTITION_FORMAT "{s:s, s:I, s:s, s:I, s:b, s:b, s:o, s:o}"

const char *const origin_words[] = { "implied", "file", "run-time" };

/* Only a lack of memory fails here; see util/alloc.h. */
static void append(json_t *list, json_t *item)
{
	if (json_array_append_new(list, item))
		abort();
}

json_t *members_encode(const struct partition *partition)
{
	json_t *members = json_array();

	for (size_t i = 0; i < partition->member_count; i++) {
		char *word = member_format(&partition->members[i]);

		append(members, json_string(word));
		free(word);
	}
	return members;
}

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

/* The caller frees what `partition` then points to, also after a failure. */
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
	while (strcmp(origin, origin_words[partition->origin]) != 0)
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

struct policy *policy_decode(const char *text, struct error *err)
{
	json_error_t why;
	json_t *root = json_loads(text, JSON_REJECT_DUPLICATES, &why);
	json_int_t version = json_integer_value(json_object_get(root, "version"));
	struct policy *policy = NULL;

	if (!root)
		error_format(err, "it is not JSON: %s", quote(why.text).text);
	else if (version > FORMAT_VERSION)
		error_format(err, "it is from a newer release of weft");
	else if (version != FORMAT_VERSION)
		error_format(err, "it has no version");
	else
		policy = decode_partitions(json_object_get(root, "partitions"), err);
	json_decref(root);
	return policy;
}
