#include "config/config.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "config/options.h"
#include "config/partition.h"
#include "config/partitions_conf.h"
#include "config/quote.h"
#include "config/value.h"
#include "config/yaml_file.h"
#include "util/alloc.h"

static void apply_defaults(struct config *config, const char *const *engines)
{
	OPTIONS_FOREACH (option) {
		const char *text = option->initial ? option->initial : engines[0];
		struct error err;

		if (value_parse(config, option, text, engines, &err) < 0)
			abort();
	}
}

static bool names_partitions_file(const struct option_spec *option)
{
	return option->offset == offsetof(struct config, partitions_file);
}

static int refuse_at(const char *path, const struct yaml_text *place, struct error *err)
{
	return error_set(err, -EINVAL, "%s:%zu:%zu: %s", path, place->line, place->column,
			 err->text);
}

static int apply_pair(struct config *config, const struct config_source *source,
		      const struct yaml_pairs *pairs, size_t index, struct error *err)
{
	const struct yaml_pair *pair = &pairs->list[index];
	const struct option_spec *option = option_find(pair->key.text);

	if (!option) {
		error_format(err, "unknown key %s; the nearest is \"%s\"",
			     quote_name(pair->key.text).text, option_nearest_key(pair->key.text));
		return refuse_at(source->path, &pair->key, err);
	}
	for (const struct yaml_pair *earlier = pairs->list; earlier < pair; earlier++)
		if (option_find(earlier->key.text) == option) {
			error_format(err, "duplicate key \"%s\"; line %zu sets it too", option->key,
				     earlier->key.line);
			return refuse_at(source->path, &pair->key, err);
		}
	if (value_parse(config, option, pair->value.text, source->engines, err) < 0)
		return refuse_at(source->path, &pair->value, err);
	return 0;
}

static int apply_file(struct config *config, const struct config_source *source, struct error *err)
{
	struct yaml_pairs pairs = { 0 };
	int rc = yaml_file_read(source->path, &pairs, err);

	for (size_t i = 0; rc == 0 && i < pairs.count; i++)
		rc = apply_pair(config, source, &pairs, i, err);
	yaml_pairs_release(&pairs);
	return rc == -ENOENT && source->path_is_optional ? 0 : rc;
}

static int apply_overrides(struct config *config, const struct config_source *source,
			   struct error *err)
{
	for (size_t i = 0; i < source->override_count; i++) {
		const struct config_override *override = &source->overrides[i];
		const struct option_spec *option = option_find(override->key);

		assert(option);
		/* An unset shell variable must not open the subnet. */
		if (!*override->value && names_partitions_file(option))
			return error_set(err, -EINVAL, "%s: the file's name is empty",
					 override->flag);
		if (value_parse(config, option, override->value, source->engines, err) < 0)
			return error_set(err, -EINVAL, "%s: %s", override->flag, err->text);
	}
	return 0;
}

/* With nothing defined, every port is a full member of the default partition, which has IPoIB. */
static struct policy *implied_policy(const struct config *config, struct error *err)
{
	struct partition_member all = { .kind = MEMBER_ALL, .membership = MEMBER_FULL };
	struct partition_group broadcast =
		partition_broadcast_group(PKEY_DEFAULT, config->ipoib_mtu, config->ipoib_rate, 0);
	char name[] = POLICY_DEFAULT_NAME;
	struct partition only = { .name = name,
				  .pkey = PKEY_DEFAULT,
				  .origin = ORIGIN_IMPLIED,
				  .ipoib = true,
				  .members = &all,
				  .member_count = 1,
				  .groups = &broadcast,
				  .group_count = 1 };

	return policy_create(&only, 1, err);
}

static int load_policy(struct config *config, struct error *err)
{
	if (*config->node_name_map) {
		config->names = name_map_load(config->node_name_map, err);
		if (!config->names)
			return -EINVAL;
	}
	if (*config->partitions_file)
		config->policy = partitions_conf_load(config->partitions_file, config->ipoib_mtu,
						      config->ipoib_rate, err);
	else
		config->policy = implied_policy(config, err);
	return config->policy ? 0 : -EINVAL;
}

struct config *config_load(const struct config_source *source, struct error *err)
{
	struct config *config = xcalloc(1, sizeof(*config));

	apply_defaults(config, source->engines);
	if ((source->path && apply_file(config, source, err) < 0) ||
	    apply_overrides(config, source, err) < 0 || load_policy(config, err) < 0) {
		config_destroy(config);
		return NULL;
	}
	return config;
}

void config_destroy(struct config *config)
{
	if (!config)
		return;
	OPTIONS_FOREACH (option)
		value_release(config, option);
	policy_put(config->policy);
	name_map_destroy(config->names);
	free(config);
}

void config_print(const struct config *config, FILE *out)
{
	OPTIONS_FOREACH (option) {
		char *text = value_format(config, option);

		if (option->kind == OPTION_KEY)
			fprintf(out, "# %s is %s\n", option->key, text);
		else
			yaml_file_write_pair(out, option->key, text);
		free(text);
	}
}

int config_check_reload(const struct config *running, const struct config *next, struct error *err)
{
	OPTIONS_FOREACH (option) {
		char *from = value_format(running, option), *to = value_format(next, option);
		bool is_refused = option->needs_restart && strcmp(from, to) != 0;

		if (is_refused)
			error_format(err, "changing %s from %s to %s needs a restart", option->key,
				     quote(from).text, quote(to).text);
		free(from);
		free(to);
		if (is_refused)
			return -EINVAL;
	}
	return 0;
}
