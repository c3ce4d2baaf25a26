#include "config/partitions_yaml.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "config/policy_builder.h"
#include "util/alloc.h"

/* The state of the reader. The last three members belong to the partition that is being read. */
struct reader {
	const struct config *config;
	struct policy_builder builder;
	struct policy_builder_partition *entry;
	/*
	 * The broadcast group. It is set even without `ipoib`, as it holds the other groups'
	 * defaults.
	 */
	struct partition_group broadcast;
	enum membership membership;
};

static int read_mtu_and_rate(struct field mtu, struct field rate, struct partition_group *group,
			     struct error *err)
{
	struct option_spec mtus = { .kind = OPTION_CHOICE, .choices = option_mtus };
	struct option_spec rates = { .kind = OPTION_CHOICE, .choices = option_rates };
	uint32_t bytes = group->mtu;

	if (field_value(mtu, mtus, &bytes, err) < 0)
		return -EINVAL;
	group->mtu = bytes;
	return field_value(rate, rates, &group->rate_mbps, err);
}

static int read_group(struct reader *reader, const struct yaml_item *item, struct error *err)
{
	enum { MGID, MTU, RATE, SL, QKEY, TRAFFIC_CLASS, FLOW_LABEL };
	struct field fields[] = {
		{ .key = "mgid" },	 { .key = "mtu" },  { .key = "rate" },
		{ .key = "sl" },	 { .key = "qkey" }, { .key = "traffic_class" },
		{ .key = "flow_label" },
	};
	struct partition_group group = reader->broadcast;

	group.qkey = 0;
	if (fields_read(item, fields, ARRAY_SIZE(fields), err) < 0 ||
	    field_require(item, fields[MGID], err) < 0 ||
	    field_expect(fields[MGID], SHAPE_TEXT, err) < 0 ||
	    read_mtu_and_rate(fields[MTU], fields[RATE], &group, err) < 0 ||
	    field_byte(fields[SL], QOS_SLS - 1, &group.sl, err) < 0 ||
	    field_number(fields[QKEY], UINT32_MAX, &group.qkey, err) < 0 ||
	    field_byte(fields[TRAFFIC_CLASS], UINT8_MAX, &group.traffic_class, err) < 0 ||
	    field_number(fields[FLOW_LABEL], GROUP_FLOW_LABEL_MAX, &group.flow_label, err) < 0)
		return -EINVAL;
	if (group_parse_mgid(&group, fields[MGID].value->text, err) < 0 ||
	    group_complete(&group, &reader->broadcast, err) < 0)
		return item_place_error(item, err);
	if (!group.scope)
		return item_refuse(item, err, "the MGID's scope, its fourth digit, cannot be 0");
	if (partition_find_group(&reader->entry->partition, group.mgid))
		return item_refuse(item, err, "the partition already has this group");
	if (policy_builder_add_group(&reader->builder, reader->entry, &group, err) < 0)
		return item_place_error(item, err);
	return 0;
}

static int read_groups(struct reader *reader, struct field groups, struct error *err)
{
	int rc = field_expect(groups, SHAPE_LIST, err);

	for (size_t i = 0; rc == 0 && groups.value && i < groups.value->count; i++)
		rc = read_group(reader, &groups.value->children[i], err);
	return rc;
}

static int read_member(void *context, const char *word, struct error *err)
{
	struct reader *reader = context;

	return policy_builder_parse_member(&reader->builder, reader->entry, word,
					   reader->membership, reader->config->names, err);
}

static int read_members(struct reader *reader, struct field membership, struct field members,
			struct error *err)
{
	reader->membership = MEMBER_LIMITED;
	if (field_expect(membership, SHAPE_TEXT, err) < 0)
		return -EINVAL;
	if (membership.value &&
	    membership_parse(membership.value->text, &reader->membership, err) < 0)
		return item_place_error(membership.value, err);
	return field_words(members, read_member, reader, err);
}

static int open_partition(struct reader *reader, const struct yaml_item *item, struct field name,
			  struct field pkey, struct error *err)
{
	uint16_t number = PKEY_DEFAULT;

	if (field_require(item, name, err) < 0 || field_expect(name, SHAPE_TEXT, err) < 0 ||
	    field_expect(pkey, SHAPE_TEXT, err) < 0)
		return -EINVAL;
	if (partition_check_name(name.value->text, err) < 0)
		return item_place_error(name.value, err);
	if (strcasecmp(name.value->text, POLICY_DEFAULT_NAME) != 0 &&
	    field_require(item, pkey, err) < 0)
		return -EINVAL;
	if (pkey.value && partition_parse_pkey(pkey.value->text, &number, err) < 0)
		return item_place_error(pkey.value, err);
	reader->entry =
		policy_builder_add(&reader->builder, name.value->text, number, item->line, err);
	return reader->entry ? 0 : item_place_error(item, err);
}

static int read_broadcast(struct reader *reader, struct field mtu, struct field rate,
			  struct error *err)
{
	const struct partition *partition = &reader->entry->partition;
	struct field given = mtu.value ? mtu : rate;

	reader->broadcast = partition_broadcast_group(partition->pkey, reader->config->ipoib_mtu,
						      reader->config->ipoib_rate, partition->sl);
	if (given.value && !partition->ipoib)
		return item_refuse(given.value, err,
				   "%s is for the IPoIB broadcast group, and needs \"ipoib: true\"",
				   given.key);
	return read_mtu_and_rate(mtu, rate, &reader->broadcast, err);
}

static int read_partition(struct reader *reader, const struct yaml_item *item, struct error *err)
{
	enum { NAME, PKEY, IPOIB, MTU, RATE, SL, INDEX0, MEMBERSHIP, MEMBERS, GROUPS };
	struct field fields[] = {
		{ .key = "name" },   { .key = "pkey" },	      { .key = "ipoib" },
		{ .key = "mtu" },    { .key = "rate" },	      { .key = "sl" },
		{ .key = "index0" }, { .key = "membership" }, { .key = "members" },
		{ .key = "groups" },
	};

	if (fields_read(item, fields, ARRAY_SIZE(fields), err) < 0 ||
	    open_partition(reader, item, fields[NAME], fields[PKEY], err) < 0)
		return -EINVAL;

	struct partition *partition = &reader->entry->partition;

	if (field_bool(fields[IPOIB], &partition->ipoib, err) < 0 ||
	    field_bool(fields[INDEX0], &partition->index0, err) < 0 ||
	    field_byte(fields[SL], QOS_SLS - 1, &partition->sl, err) < 0 ||
	    read_broadcast(reader, fields[MTU], fields[RATE], err) < 0 ||
	    read_members(reader, fields[MEMBERSHIP], fields[MEMBERS], err) < 0)
		return -EINVAL;
	if (partition->ipoib &&
	    policy_builder_add_group(&reader->builder, reader->entry, &reader->broadcast, err) < 0)
		return item_place_error(item, err);
	return read_groups(reader, fields[GROUPS], err);
}

static int read_section(struct reader *reader, struct field section, struct error *err)
{
	if (section.value->shape != SHAPE_TEXT && !section.value->count)
		return item_refuse(section.value, err,
				   "partitions is empty; to open the subnet, give it "
				   "\"- {name: Default, ipoib: true, members: [all=full]}\"");

	int rc = field_expect(section, SHAPE_LIST, err);

	for (size_t i = 0; rc == 0 && i < section.value->count; i++)
		rc = read_partition(reader, &section.value->children[i], err);
	return rc;
}

struct policy *partitions_yaml_read(struct field section, const struct config *config,
				    struct error *err)
{
	struct reader reader = { .config = config };
	struct policy *policy = read_section(&reader, section, err) < 0
					? NULL
					: policy_builder_to_policy(&reader.builder, err);

	policy_builder_release(&reader.builder);
	return policy;
}

static void print_group(const struct partition_group *group, FILE *out)
{
	char mgid[INET6_ADDRSTRLEN];

	fprintf(out,
		"      - {mgid: \"%s\", mtu: %u, rate: %s, sl: %u, qkey: %#x, traffic_class: %u, "
		"flow_label: %u}\n",
		inet_ntop(AF_INET6, group->mgid, mgid, sizeof(mgid)), group->mtu,
		option_word_of(option_rates, group->rate_mbps), group->sl, group->qkey,
		group->traffic_class, group->flow_label);
}

static void print_partition(const struct partition *partition, FILE *out)
{
	size_t first_extra = partition->ipoib;

	fprintf(out, "  - name: \"%s\"\n    pkey: 0x%04x\n    ipoib: %s\n", partition->name,
		partition->pkey, partition->ipoib ? "true" : "false");
	if (partition->ipoib)
		fprintf(out, "    mtu: %u\n    rate: %s\n", partition->groups->mtu,
			option_word_of(option_rates, partition->groups->rate_mbps));
	fprintf(out, "    sl: %u\n    index0: %s\n    members:%s\n", partition->sl,
		partition->index0 ? "true" : "false", partition->member_count ? "" : " []");
	for (size_t i = 0; i < partition->member_count; i++) {
		char *word = member_format(&partition->members[i]);

		fprintf(out, "      - %s\n", word);
		free(word);
	}
	if (partition->group_count > first_extra)
		fputs("    groups:\n", out);
	for (size_t i = first_extra; i < partition->group_count; i++)
		print_group(&partition->groups[i], out);
}

void partitions_yaml_print(const struct policy *policy, FILE *out)
{
	fputs("partitions:\n", out);
	for (size_t i = 0; i < policy->count; i++)
		if (policy->partitions[i].origin != ORIGIN_IMPLIED)
			print_partition(&policy->partitions[i], out);
}
