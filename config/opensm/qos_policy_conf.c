/*
 * The file consists of nested blocks, each from NAME to end-NAME. A block holds "field: value"
 * lines, except that qos-ulps holds one rule on each line.
 */
#include "config/opensm/qos_policy_conf.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "config/opensm/opensm_conf.h"
#include "config/policy.h"
#include "config/qos.h"
#include "config/quote.h"
#include "config/text_file.h"
#include "util/alloc.h"

/*
 * The service ID of an upper-layer protocol (ULP) is one of these bases plus a port number (OpenSM,
 * osm_qos_policy.h).
 */
enum { SDP_SERVICES = 0x10000, RDMA_CM_SERVICES = 0x1060000, RDS_PORT = 18634, ISER_PORT = 3260 };

struct parser {
	struct qos_policy *policy;
	const struct block *block; /* The innermost open block; NULL between sections. */
	size_t line;
};

/* Values */

static int read_sl(const char *text, int *sl, struct error *err)
{
	uint64_t number;

	if (!opensm_number_read(text, &number) || number >= QOS_SLS)
		return error_set(err, -EINVAL, "an SL cannot be %s; expected 0 to 15",
				 quote(text).text);
	*sl = (int)number;
	return 0;
}

static void add_range(struct qos_rule *rule, uint64_t a, uint64_t b)
{
	GROW(rule->ranges, rule->range_capacity, rule->range_count + 1);
	rule->ranges[rule->range_count++] = (struct qos_id_range){ MIN(a, b), MAX(a, b) };
}

static bool take_mark(const char **text, char mark)
{
	*text += strspn(*text, " \t");
	if (**text != mark)
		return false;
	++*text;
	return true;
}

static bool take_range(const char **text, uint64_t *first, uint64_t *last)
{
	if (!opensm_number_take(text, first))
		return false;
	*last = *first;
	return !take_mark(text, '-') || opensm_number_take(text, last);
}

/* If `base` is not 0, the text lists a ULP's port numbers, which are added to `base`. */
static int read_ranges(struct qos_rule *rule, unsigned criterion, uint64_t base, const char *text,
		       struct error *err)
{
	uint64_t mask = criterion == BY_PKEY ? PKEY_DEFAULT : UINT64_MAX, first, last;
	const char *rest = text;

	rule->criteria |= criterion;
	while (take_range(&rest, &first, &last) && (!base || MAX(first, last) <= UINT16_MAX)) {
		if (rule->range_count == QOS_POLICY_MAX_ITEMS)
			return error_set(err, -EFBIG, "the rule has more than %d ranges",
					 QOS_POLICY_MAX_ITEMS);
		add_range(rule, base + (first & mask), base + (last & mask));
		if (take_mark(&rest, ','))
			continue;
		if (!*rest)
			return 0;
		break;
	}
	return error_set(err, -EINVAL, "%s is not a list of %s or ranges, such as 1,4-7",
			 quote(text).text, base ? "port numbers" : "numbers");
}

static void set_name(char **name, char *text)
{
	text += *text == '"';
	free(*name);
	*name = xstrdup(strsep(&text, "\""));
}

/* Levels and rules */

static int open_level(struct parser *parser, struct error *err)
{
	struct qos_policy *policy = parser->policy;

	if (policy->level_count == QOS_POLICY_MAX_ITEMS)
		return error_set(err, -EFBIG, "there are more than %d levels",
				 QOS_POLICY_MAX_ITEMS);
	GROW(policy->levels, policy->level_capacity, policy->level_count + 1);
	policy->levels[policy->level_count++] = (struct qos_level){ parser->line, .sl = -1 };
	return 0;
}

static int read_level_field(struct parser *parser, char *field, char *value, struct error *err)
{
	struct qos_level *level = &parser->policy->levels[parser->policy->level_count - 1];

	if (!strcasecmp(field, "sl"))
		return read_sl(value, &level->sl, err);
	if (!strcasecmp(field, "name"))
		set_name(&level->name, value);
	else if (strcasecmp(field, "use") != 0)
		level->has_limits = true;
	return 0;
}

static int close_level(struct parser *parser, struct error *err)
{
	const struct qos_level *level = &parser->policy->levels[parser->policy->level_count - 1];

	return level->name && level->sl >= 0 ? 0
					     : error_set(err, -EINVAL, "a level needs name and sl");
}

static int open_rule(struct parser *parser, struct error *err)
{
	struct qos_policy *policy = parser->policy;

	if (policy->rule_count == QOS_POLICY_MAX_ITEMS)
		return error_set(err, -EFBIG, "there are more than %d rules", QOS_POLICY_MAX_ITEMS);
	GROW(policy->rules, policy->rule_capacity, policy->rule_count + 1);
	policy->rules[policy->rule_count++].line = parser->line;
	return 0;
}

static struct qos_rule *last_rule(const struct parser *parser)
{
	return &parser->policy->rules[parser->policy->rule_count - 1];
}

static int read_rule_field(struct parser *parser, char *field, char *value, struct error *err)
{
	struct qos_rule *rule = last_rule(parser);

	if (!strcasecmp(field, "service-id"))
		return read_ranges(rule, BY_SERVICE, 0, value, err);
	if (!strcasecmp(field, "pkey"))
		return read_ranges(rule, BY_PKEY, 0, value, err);
	if (!strcasecmp(field, "qos-level-name"))
		set_name(&rule->level, value);
	else if (!strcasecmp(field, "source") || !strcasecmp(field, "destination"))
		rule->criteria |= BY_PORT;
	else if (!strcasecmp(field, "qos-class"))
		rule->criteria |= BY_CLASS;
	else if (strcasecmp(field, "use") != 0)
		return error_set(err, -EINVAL, "a rule has no field %s", quote(field).text);
	return 0;
}

static int close_rule(struct parser *parser, struct error *err)
{
	return last_rule(parser)->level ? 0
					: error_set(err, -EINVAL, "a rule needs qos-level-name");
}

/* qos-ulps */

static const struct ulp {
	const char *name, *qualifier; /* Numbers follow the qualifier, if there is one. */
	unsigned criterion;
	uint64_t first, last; /* With a qualifier, `first` is the base of port numbers. */
} ulps[] = {
	{ "sdp", "", BY_SERVICE, SDP_SERVICES, SDP_SERVICES + UINT16_MAX },
	{ "rds", "", BY_SERVICE, RDMA_CM_SERVICES + RDS_PORT, RDMA_CM_SERVICES + RDS_PORT },
	{ "iser", "", BY_SERVICE, RDMA_CM_SERVICES + ISER_PORT, RDMA_CM_SERVICES + ISER_PORT },
	{ "ipoib", "", BY_PKEY, PKEY_DEFAULT, PKEY_DEFAULT },
	{ "sdp", "port-num", BY_SERVICE, .first = SDP_SERVICES },
	{ "rds", "port-num", BY_SERVICE, .first = RDMA_CM_SERVICES },
	{ "iser", "port-num", BY_SERVICE, .first = RDMA_CM_SERVICES },
	{ "ipoib", "pkey", .criterion = BY_PKEY },
	{ "srp", "target-port-guid", .criterion = BY_PORT },
	{ "any", "service-id", .criterion = BY_SERVICE },
	{ "any", "pkey", .criterion = BY_PKEY },
	{ "any", "target-port-guid", .criterion = BY_PORT },
	{ "any", "source-port-guid", .criterion = BY_PORT },
	{ "any", "source-target-port-guid", .criterion = BY_PORT },
};

static int read_ulp_match(struct qos_rule *rule, char *match, struct error *err)
{
	const char *name = text_trim(strsep(&match, ",")), *rest = match ? text_trim(match) : "";

	for (const struct ulp *ulp = ulps; ulp < ulps + ARRAY_SIZE(ulps); ulp++) {
		size_t length = strlen(ulp->qualifier);

		if (strcasecmp(ulp->name, name) != 0 ||
		    strncasecmp(ulp->qualifier, rest, MAX(length, 1)) != 0)
			continue;
		if (length)
			return read_ranges(rule, ulp->criterion, ulp->first, rest + length, err);
		rule->criteria = ulp->criterion;
		add_range(rule, ulp->first, ulp->last);
		return 0;
	}
	return error_set(err, -EINVAL, "OpenSM has no such rule for %s", quote(name).text);
}

static int read_ulp(struct parser *parser, char *match, char *value, struct error *err)
{
	int sl = 0;

	if (!strcasecmp(match, "default"))
		return read_sl(value, &parser->policy->default_sl, err);
	if (read_sl(value, &sl, err) < 0 || open_rule(parser, err) < 0)
		return -EINVAL;
	last_rule(parser)->sl = sl;
	return read_ulp_match(last_rule(parser), match, err);
}

/* Blocks */

static const struct block {
	const char *name, *parent;
	bool is_skipped; /* Everything inside the block is ignored. */
	int (*read)(struct parser *parser, char *field, char *value, struct error *err);
	int (*open)(struct parser *parser, struct error *err);
	int (*close)(struct parser *parser, struct error *err);
} blocks[] = {
	{ "qos-ulps", "", .read = read_ulp },
	{ "qos-levels", .parent = "" },
	{ "qos-level", "qos-levels", false, read_level_field, open_level, close_level },
	{ "qos-match-rules", .parent = "" },
	{ "qos-match-rule", "qos-match-rules", false, read_rule_field, open_rule, close_rule },
	{ "port-groups", "", .is_skipped = true },
	{ "qos-setup", "", .is_skipped = true }, /* OpenSM reads it and does nothing with it. */
};

static const struct block *find_block(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		if (!strcasecmp(blocks[i].name, name))
			return &blocks[i];
	return NULL;
}

static int read_line(void *context, char *line, size_t number, struct error *err)
{
	struct parser *parser = context;
	const struct block *now = parser->block, *named = find_block(line);

	parser->line = number;
	if (now && !strncasecmp(line, "end-", 4) && find_block(line + 4) == now) {
		parser->block = find_block(now->parent);
		return now->close ? now->close(parser, err) : 0;
	}
	if (named && find_block(named->parent) == now) {
		parser->block = named;
		return named->open ? named->open(parser, err) : 0;
	}
	if (now && now->is_skipped)
		return 0;
	if (!now || !now->read || !strchr(line, ':'))
		return error_set(err, -EINVAL, "%s does not belong %s%s", quote(line).text,
				 now ? "in " : "outside a section", now ? now->name : "");

	char *field = text_trim(strsep(&line, ":"));

	return now->read(parser, field, text_trim(line), err);
}

static const struct qos_level *find_level(const struct qos_policy *policy, const char *name)
{
	for (size_t i = 0; i < policy->level_count; i++)
		if (!strcasecmp(policy->levels[i].name, name))
			return &policy->levels[i];
	return NULL;
}

static int apply_levels(const char *path, struct qos_policy *policy, struct error *err)
{
	const struct qos_level *level = find_level(policy, "default");

	if (level)
		policy->default_sl = level->sl;
	for (size_t i = 0; i < policy->rule_count; i++) {
		struct qos_rule *rule = &policy->rules[i];

		if (!rule->level)
			continue;
		level = find_level(policy, rule->level);
		if (!level)
			return error_set(err, -EINVAL, "%s:%zu: there is no level named %s", path,
					 rule->line, quote(rule->level).text);
		rule->sl = level->sl;
	}
	return 0;
}

int qos_policy_read(const char *path, struct qos_policy *policy, struct error *err)
{
	struct parser parser = { .policy = policy };

	policy->default_sl = -1;

	int rc = text_file_read_lines(path, read_line, &parser, err);

	if (rc == 0 && parser.block)
		return error_set(err, -EINVAL, "%s:%zu: end-%s is missing", path, parser.line,
				 parser.block->name);
	return rc ?: apply_levels(path, policy, err);
}

void qos_policy_release(struct qos_policy *policy)
{
	for (size_t i = 0; i < policy->rule_count; i++) {
		free(policy->rules[i].ranges);
		free(policy->rules[i].level);
	}
	for (size_t i = 0; i < policy->level_count; i++)
		free(policy->levels[i].name);
	free(policy->rules);
	free(policy->levels);
}
