/*
 * A definition consists of a header on one line, a ":", members and multicast groups on any number
 * of lines, and a ";". A member ends at a comma or at the end of the line. A group has commas
 * between its flags, so it ends only at the end of the line or at the ";".
 */
#include "config/opensm/partitions_conf.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "config/number.h"
#include "config/options.h"
#include "config/policy_builder.h"
#include "config/qos.h"
#include "config/quote.h"
#include "config/text_file.h"
#include "util/alloc.h"
#include "util/log.h"

#define DEFINITION_FORM "a definition is NAME=PKEY, FLAGS : MEMBERS ;"

/* The first P_Key that OpenSM generates for a partition that states none. */
enum { PKEY_GENERATED = 1 };

/* The flags of a multicast group: rate=, mtu=, scope= and the like. */
struct group_flags {
	struct partition_group group;
	uint16_t scopes; /* A bit for each scope= that was given. */
	bool has_sl;
};

struct definition {
	struct policy_builder_partition *entry; /* NULL between definitions. */
	size_t line;
	struct group_flags flags;
	enum membership membership;
	bool ipoib, index0;
};

struct parser {
	const char *path;
	struct policy_builder builder;
	struct definition now;
	struct partition_group defaults;
	struct guid_map name_by_pkey; /* Maps a P_Key to an index into `names`. */
	char **names;
	size_t name_count, name_capacity;
	bool has_generated_pkey;
};

/* NAME or NAME=VALUE. */
struct item {
	const char *name, *value;
};

/* Takes the text up to the next comma. `*rest` is NULL after the last item. */
static struct item next_item(char **rest)
{
	char *value = strsep(rest, ",");
	const char *name = text_trim(strsep(&value, "="));

	return (struct item){ name, value ? text_trim(value) : NULL };
}

enum flag { RATE, MTU, SL, SCOPE, QKEY, TRAFFIC_CLASS, FLOW_LABEL, FLAGS };

static const struct {
	const char *name;
	uint32_t min, max;
} flag_specs[FLAGS] = {
	[RATE] = { "rate", RATE_CODE_MIN, RATE_CODE_MAX },
	[MTU] = { "mtu", 1, 5 },
	[SL] = { "sl", 0, QOS_SLS - 1 },
	[SCOPE] = { "scope", 1, GROUP_SCOPE_MAX },
	[QKEY] = { "Q_Key", 0, UINT32_MAX },
	[TRAFFIC_CLASS] = { "TClass", 0, UINT8_MAX },
	[FLOW_LABEL] = { "FlowLabel", 0, GROUP_FLOW_LABEL_MAX },
};

static void set_flag(struct group_flags *flags, enum flag flag, uint32_t number)
{
	switch (flag) {
	case RATE:
		flags->group.rate_mbps = option_value_of_code(option_rates, number);
		break;
	case MTU:
		flags->group.mtu = option_value_of_code(option_mtus, number);
		break;
	case SL:
		flags->group.sl = number;
		flags->has_sl = true;
		break;
	case SCOPE:
		flags->scopes |= 1U << number;
		break;
	case QKEY:
		flags->group.qkey = number;
		break;
	case TRAFFIC_CLASS:
		flags->group.traffic_class = number;
		break;
	default:
		flags->group.flow_label = number;
	}
}

/*
 * `value` is NULL if the flag had no "=". Returns 0, -ENOENT if `name` is not a group flag, or
 * -EINVAL for a bad value. Both failures put the cause in `err`.
 */
static int group_flags_parse(struct group_flags *flags, const char *name, const char *value,
			     struct error *err)
{
	enum flag flag = RATE;
	uint32_t number;

	while (flag < FLAGS && strcasecmp(flag_specs[flag].name, name) != 0)
		flag++;
	if (flag == FLAGS)
		return error_set(err, -ENOENT,
				 "unknown flag %s; expected rate, mtu, sl, scope, Q_Key, TClass, "
				 "FlowLabel",
				 quote(name).text);
	if (number_read_within(value ?: "", flag_specs[flag].min, flag_specs[flag].max, &number,
			       err) < 0)
		return error_set(err, -EINVAL, "%s cannot be %s; expected %s%s",
				 flag_specs[flag].name, quote(value ?: "").text,
				 flag == RATE || flag == MTU ? "an InfiniBand code: " : "",
				 err->text);
	set_flag(flags, flag, number);
	return 0;
}

static int parse_membership(const char *text, enum membership *membership, struct error *err)
{
	/*
	 * The example in opensm(8) writes "limi". This one abbreviation is safe to accept, because
	 * limited membership grants the least.
	 */
	if (strlen(text) >= strlen("limi") && !strncasecmp(text, "limited", strlen(text)))
		text = "limited";
	if (membership_parse(text, membership, err) < 0)
		return -EINVAL;
	if (*membership != MEMBER_LIMITED && strcmp(text, "full") != 0 && strcmp(text, "both") != 0)
		return error_set(err, -EINVAL,
				 "OpenSM takes %s for limited; write it in lower case",
				 quote(text).text);
	return 0;
}

static int parse_header_flag(struct definition *now, struct item flag, struct error *err)
{
	bool *named = !strcasecmp(flag.name, "ipoib")	? &now->ipoib
		      : !strcasecmp(flag.name, "indx0") ? &now->index0
							: NULL;

	if (named) {
		*named = true;
		return flag.value ? error_set(err, -EINVAL, "%s takes no value", flag.name) : 0;
	}
	if (!strcmp(flag.name, "defmember"))
		return parse_membership(flag.value ?: "", &now->membership, err);
	if (!strcasecmp(flag.name, "defmember"))
		return error_set(err, -EINVAL, "OpenSM ignores %s; write it in lower case",
				 flag.name);

	int rc = group_flags_parse(&now->flags, flag.name, flag.value, err);

	return rc == -ENOENT ? error_set(err, -EINVAL, "%s, ipoib, defmember or indx0", err->text)
			     : rc;
}

static int check_name(const char *name, struct error *err)
{
	bool is_plain = strlen(name) <= PARTITION_MAX_NAME_BYTES;

	for (const char *c = name; *c; c++)
		is_plain &= isprint((unsigned char)*c) != 0;
	if (!is_plain)
		return error_set(err, -EINVAL,
				 "%s cannot name a partition; expected up to %d characters of "
				 "printable ASCII",
				 quote(name).text, PARTITION_MAX_NAME_BYTES);
	return 0;
}

/* Returns the name that the file has given to this P_Key so far, or "". */
static const char *given_name(const struct parser *parser, uint16_t pkey)
{
	uint32_t at = guid_map_get(&parser->name_by_pkey, pkey);

	return at == NO_INDEX ? "" : parser->names[at];
}

/*
 * Chooses a P_Key for a partition that states none. OpenSM numbers such partitions in the order of
 * the file, so editing the file can give one tenant's P_Key to another. We therefore allow only one
 * such partition besides Default. It gets OpenSM's first number, which no reordering can change.
 */
static int choose_pkey(struct parser *parser, const char *name, uint16_t *pkey, struct error *err)
{
	const char *owner = given_name(parser, PKEY_GENERATED);

	*pkey = strcasecmp(name, POLICY_DEFAULT_NAME) ? PKEY_GENERATED : PKEY_DEFAULT;
	if (*pkey == PKEY_DEFAULT ||
	    (parser->has_generated_pkey && *name && !strcasecmp(name, owner)))
		return 0;
	/* A name that contains 0x or punctuation probably has a mistyped "=" before its P_Key. */
	if (strcasestr(name, "0x") || (*name && partition_check_name(name, err) < 0))
		return error_set(err, -EINVAL, "%s has no P_Key; " DEFINITION_FORM,
				 quote(name).text);

	const struct policy_builder_partition *same_name =
		policy_builder_find_name(&parser->builder, name);

	if (!same_name && !policy_builder_find(&parser->builder, PKEY_GENERATED)) {
		parser->has_generated_pkey = true;
		return 0;
	}
	while (policy_builder_find(&parser->builder, *pkey))
		++*pkey;
	return error_set(err, -EINVAL,
			 "%s needs a P_Key, since one that is left out would change as the file is "
			 "edited; here OpenSM would take it as %s=0x%04x",
			 quote(name).text, name, same_name ? same_name->partition.pkey : *pkey);
}

/*
 * OpenSM lets partitions share a name, but a policy needs unique names. A later partition with a
 * name that is taken gets its P_Key appended.
 */
static struct policy_builder_partition *add_partition(struct parser *parser, const char *name,
						      uint16_t pkey, struct error *err)
{
	bool is_taken = strcasecmp(name, POLICY_DEFAULT_NAME) != 0 &&
			policy_builder_find_name(&parser->builder, name);
	char *unique = is_taken		      ? xasprintf("%s.%04x", name, pkey)
		       : *name		      ? xstrdup(name)
		       : pkey == PKEY_DEFAULT ? xstrdup(POLICY_DEFAULT_NAME)
					      : xasprintf("%04x", pkey);
	struct policy_builder_partition *entry =
		policy_builder_add(&parser->builder, unique, pkey, parser->now.line, err);

	free(unique);
	if (entry && pkey == PKEY_DEFAULT) {
		member_list_add(&entry->list,
				(struct partition_member){ .kind = MEMBER_ALL,
							   .membership = MEMBER_LIMITED });
		member_list_add(&entry->list,
				(struct partition_member){ .kind = MEMBER_SELF,
							   .membership = MEMBER_FULL });
	}
	return entry;
}

static int open_partition(struct parser *parser, struct item head, struct error *err)
{
	uint16_t pkey;

	if (!head.value && isdigit((unsigned char)*head.name))
		head = (struct item){ "", head.name };
	if (check_name(head.name, err) < 0 ||
	    (head.value ? partition_parse_pkey(head.value, &pkey, err)
			: choose_pkey(parser, head.name, &pkey, err)) < 0)
		return -EINVAL;

	struct policy_builder_partition *entry = policy_builder_find(&parser->builder, pkey);
	const char *earlier = given_name(parser, pkey);
	bool is_generated = pkey == PKEY_GENERATED && parser->has_generated_pkey;
	bool is_second_name = entry && (is_generated || (*earlier && *head.name)) &&
			      strcasecmp(earlier, head.name) != 0;

	/* Any other P_Key under two names may be a typing error that joins two tenants. */
	if (is_second_name && pkey == PKEY_DEFAULT)
		log_warning("%s:%zu: %s has the default partition's P_Key, so it adds to %s",
			    parser->path, parser->now.line, quote(head.name).text,
			    entry->partition.name);
	else if (is_second_name)
		return error_set(err, -EINVAL, "P_Key 0x%04x already belongs to %s, on line %zu%s",
				 pkey, entry->partition.name, entry->line,
				 is_generated ? ", which gives none of its own" : "");
	if (*head.name && !*earlier) {
		GROW(parser->names, parser->name_capacity, parser->name_count + 1);
		parser->names[parser->name_count] = xstrdup(head.name);
		guid_map_set(&parser->name_by_pkey, pkey, parser->name_count++);
	}
	parser->now.entry = entry ?: add_partition(parser, head.name, pkey, err);
	return parser->now.entry ? 0 : -EINVAL;
}

static int add_in_scopes(struct parser *parser, struct partition_group group, unsigned scopes,
			 struct error *err)
{
	for (unsigned scope = 0; scope <= GROUP_SCOPE_MAX; scope++) {
		group_set_scope(&group, scope);
		if (scopes >> scope & 1 &&
		    policy_builder_add_group(&parser->builder, parser->now.entry, &group, err) < 0)
			return -EINVAL;
	}
	return 0;
}

static struct partition_group broadcast_of(const struct definition *now)
{
	const struct partition_group *given = &now->flags.group;
	struct partition_group group = partition_broadcast_group(
		now->entry->partition.pkey, given->mtu, given->rate_mbps, given->sl);

	group.qkey = given->qkey ?: group.qkey;
	group.traffic_class = given->traffic_class;
	group.flow_label = given->flow_label;
	return group;
}

/*
 * The link-local broadcast group is always created, whatever scope= says. OpenSM does the same, and
 * it is the group that hosts join.
 */
static int add_broadcast(struct parser *parser, struct error *err)
{
	struct partition *partition = &parser->now.entry->partition;
	struct partition_group group = broadcast_of(&parser->now);

	if (add_in_scopes(parser, group, parser->now.flags.scopes | 1U << GROUP_SCOPE_LINK_LOCAL,
			  err) < 0)
		return -EINVAL;

	struct partition_group *found = partition_find_group(partition, group.mgid);
	struct partition_group first = *found;

	/*
	 * A later definition of the partition may repeat "ipoib", but not with another MTU or rate.
	 */
	if ((group.mtu != first.mtu && group.mtu != parser->defaults.mtu) ||
	    (group.rate_mbps != first.rate_mbps && group.rate_mbps != parser->defaults.rate_mbps))
		return error_set(err, -EINVAL,
				 "an earlier definition gave the broadcast group of %s another mtu "
				 "or rate",
				 partition->name);
	*found = partition->groups[0];
	partition->groups[0] = first;
	partition->ipoib = true;
	return 0;
}

static int parse_header(struct parser *parser, char *text, size_t line, struct error *err)
{
	struct definition *now = &parser->now;
	struct item head = next_item(&text);

	*now = (struct definition){ .line = line,
				    .flags.group = parser->defaults,
				    .membership = MEMBER_LIMITED };
	while (text) {
		struct item flag = next_item(&text);

		if ((*flag.name || flag.value) && parse_header_flag(now, flag, err) < 0)
			return -EINVAL;
	}
	if (open_partition(parser, head, err) < 0)
		return -EINVAL;
	if (now->flags.has_sl)
		now->entry->partition.sl = now->flags.group.sl;
	return now->ipoib ? add_broadcast(parser, err) : 0;
}

/*
 * As in OpenSM, a group inherits every flag of the header except TClass, and the scope digit in its
 * MGID is ignored.
 */
static int parse_group(struct parser *parser, const char *mgid, char *rest, struct error *err)
{
	struct partition_group broadcast = broadcast_of(&parser->now);
	struct group_flags flags = parser->now.flags;

	flags.group.traffic_class = 0;
	if (group_parse_mgid(&flags.group, mgid, err) < 0)
		return -EINVAL;
	while (rest) {
		struct item flag = next_item(&rest);

		if ((*flag.name || flag.value) &&
		    group_flags_parse(&flags, flag.name, flag.value, err) < 0)
			return error_set(err, -EINVAL, "%s; a group takes the rest of its line",
					 err->text);
	}
	if (group_complete(&flags.group, &broadcast, err) < 0)
		return -EINVAL;
	return add_in_scopes(parser, flags.group, flags.scopes ?: 1U << GROUP_SCOPE_LINK_LOCAL,
			     err);
}

static int parse_member(struct parser *parser, struct item item, struct error *err)
{
	struct policy_builder_partition *entry = parser->now.entry;
	enum membership membership = parser->now.membership;
	struct partition_member member = { .kind = member_kind_of(item.name) };

	if ((!*item.name || !strcasecmp(item.name, "NONE")) && !item.value)
		return 0;
	if (member.kind == MEMBER_GUID && (!number_read(item.name, &member.guid) || !member.guid))
		return error_set(err, -EINVAL,
				 "%s is not a port GUID, ALL, ALL_CAS, ALL_SWITCHES, ALL_ROUTERS, "
				 "SELF or mgid",
				 quote(item.name).text);
	if (item.value && parse_membership(item.value, &membership, err) < 0)
		return -EINVAL;
	/*
	 * OpenSM applies indx0 to the members of one definition, but a policy has one index0 for
	 * the whole partition. So all definitions with members must agree.
	 */
	if (entry->has_listed_members && entry->partition.index0 != parser->now.index0)
		return error_set(
			err, -EINVAL,
			"indx0 must be on all or none of the definitions that give %s members",
			entry->partition.name);
	entry->has_listed_members = true;
	entry->partition.index0 = parser->now.index0;
	member.membership = membership;
	return policy_builder_add_member(&parser->builder, entry, member, err);
}

static int parse_body(struct parser *parser, char *text, struct error *err)
{
	bool may_be_header = strchr(text, ':') && !strcasestr(text, "mgid");

	while (text) {
		struct item item = next_item(&text);

		if (!strcasecmp(item.name, "mgid"))
			return parse_group(parser, item.value ?: "", text, err);
		if (parse_member(parser, item, err) == 0)
			continue;
		if (may_be_header)
			error_format(err,
				     "%s; is the \";\" missing from the definition on line %zu?",
				     err->text, parser->now.line);
		return -EINVAL;
	}
	return 0;
}

static int read_line(void *context, char *line, size_t number, struct error *err)
{
	struct parser *parser = context;

	while (line && *line) {
		char *text = text_trim(strsep(&line, ";"));

		if (!parser->now.entry && !strchr(text, ':'))
			return error_set(err, -EINVAL, "found %s with no \":\"; " DEFINITION_FORM,
					 quote(*text ? text : ";").text);
		if (!parser->now.entry && parse_header(parser, strsep(&text, ":"), number, err) < 0)
			return -EINVAL;
		if (parse_body(parser, text, err) < 0)
			return -EINVAL;
		if (line)
			parser->now.entry = NULL;
	}
	return 0;
}

static int read_file(struct parser *parser, const char *path, struct error *err)
{
	if (text_file_read_lines(path, read_line, parser, err) < 0)
		return -EINVAL;
	if (parser->now.entry)
		return error_set(err, -EINVAL,
				 "%s:%zu: this definition has no \";\" at its end; add one, unless "
				 "the file is cut off",
				 path, parser->now.line);
	if (!parser->builder.count)
		return error_set(err, -EINVAL,
				 "%s:1: the file defines no partition; to open the subnet, write "
				 "\"Default=0x7fff, ipoib : ALL=full ;\"",
				 path);
	if (!policy_builder_find(&parser->builder, PKEY_DEFAULT) &&
	    !add_partition(parser, "", PKEY_DEFAULT, err))
		return error_set(err, -EINVAL, "%s:%zu: %s", path, parser->now.line, err->text);
	return 0;
}

struct policy *partitions_conf_load(const char *path, uint16_t mtu, uint32_t rate_mbps,
				    struct error *err)
{
	struct parser parser = { .path = path, .defaults = { .mtu = mtu, .rate_mbps = rate_mbps } };
	struct policy *policy = read_file(&parser, path, err) < 0
					? NULL
					: policy_builder_to_policy(&parser.builder, err);

	for (size_t i = 0; i < parser.name_count; i++)
		free(parser.names[i]);
	free(parser.names);
	guid_map_clear(&parser.name_by_pkey);
	policy_builder_release(&parser.builder);
	return policy;
}
