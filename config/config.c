#include "config/config.h"

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "config/number.h"
#include "config/opensm/engine_alias.h"
#include "config/opensm/partitions_conf.h"
#include "config/option_value.h"
#include "config/options.h"
#include "config/partition.h"
#include "config/partitions_yaml.h"
#include "config/qos_yaml.h"
#include "config/quote.h"
#include "config/yaml_fields.h"
#include "config/yaml_file.h"
#include "util/alloc.h"
#include "util/log.h"
#include "util/quantity.h"

/* Indices into document.fields. The fields from SECTIONS on are those of option_specs[]. */
enum { PARTITIONS, QOS, ALLOWED_MANAGERS, SECTIONS };

struct document {
	const char *path; /* The file that was read, or NULL. */
	struct yaml_item root;
	struct field *fields;
};

static void apply_defaults(struct config *config, const char *const *engines)
{
	OPTIONS_FOREACH (option) {
		const char *text = option->initial ? option->initial : engines[0];
		struct error err;

		if (option_value_parse(config, option, text, engines, &err) < 0)
			abort();
	}
}

static bool names_partitions_file(const struct option_spec *option)
{
	return option->offset == offsetof(struct config, partitions_file);
}

static bool may_skip_file(const struct config_source *source, int rc)
{
	return source->path_is_optional &&
	       (rc == -ENOENT || (rc == -EACCES && source->is_emulated_host));
}

static int read_document(struct document *document, const struct config_source *source,
			 struct error *err)
{
	size_t count = SECTIONS;

	OPTIONS_FOREACH (option)
		count++;
	document->fields = xcalloc(count, sizeof(*document->fields));
	document->fields[PARTITIONS].key = "partitions";
	document->fields[QOS].key = "qos";
	document->fields[ALLOWED_MANAGERS].key = "allowed_managers";
	for (size_t i = SECTIONS; i < count; i++)
		document->fields[i].key = option_specs[i - SECTIONS].key;

	int rc = source->preferred_path
			 ? yaml_file_read(source->preferred_path, &document->root, err)
			 : -ENOENT;

	document->path = rc == -ENOENT ? source->path : source->preferred_path;
	if (rc == -ENOENT)
		rc = source->path ? yaml_file_read(source->path, &document->root, err) : 0;
	if (rc < 0)
		return may_skip_file(source, rc) ? 0 : rc;
	return fields_read(&document->root, document->fields, count, err);
}

static uint64_t bit_of(const struct option_spec *option)
{
	assert(option - option_specs < 64);
	return UINT64_C(1) << (option - option_specs);
}

bool config_gives(const struct config *config, const char *key)
{
	return config->given & bit_of(option_find(key));
}

static int apply_fields(struct config *config, const struct field *fields,
			const char *const *engines, struct error *err)
{
	OPTIONS_FOREACH (option) {
		struct field field = fields[SECTIONS + (option - option_specs)];

		if (!field.value)
			continue;
		/*
		 * A list or mapping is no value for an option. A blank `partitions_file:` is
		 * refused too: read as "no partitions", it would open the subnet.
		 */
		if ((!field.value->text || names_partitions_file(option)) &&
		    field_expect(field, SHAPE_TEXT, err) < 0)
			return -EINVAL;
		if (option_value_parse(config, option, field.value->text, engines, err) < 0)
			return item_place_error(field.value, err);
		config->given |= bit_of(option);
	}
	return 0;
}

static int add_manager(void *context, const char *word, struct error *err)
{
	struct config *config = context;
	uint64_t guid;

	if (!number_read_hex64(word, 1, &guid) || !guid)
		return error_set(
			err, -EINVAL,
			"%s is not a port GUID; expected 0x and up to 16 hexadecimal digits",
			quote(word).text);
	if (config->allowed_manager_count == CONFIG_MAX_ALLOWED_MANAGERS)
		return error_set(err, -EINVAL, "there are more than %d allowed managers",
				 CONFIG_MAX_ALLOWED_MANAGERS);
	config->allowed_managers = xreallocarray(config->allowed_managers,
						 config->allowed_manager_count + 1, sizeof(guid));
	config->allowed_managers[config->allowed_manager_count++] = guid;
	return 0;
}

static int read_managers(struct config *config, struct field field, struct error *err)
{
	config->gives_allowed_managers = field.value;
	if (field.value && field.value->text && !strcasecmp(field.value->text, "any"))
		return 0;
	if (field_words(field, add_manager, config, err) < 0)
		return -EINVAL;
	if (field.value && !config->allowed_manager_count)
		return item_refuse(field.value, err,
				   "allowed_managers is empty; to allow any manager, write any");
	return 0;
}

static int apply_overrides(struct config *config, const struct config_source *source,
			   struct error *err)
{
	for (size_t i = 0; i < source->override_count; i++) {
		const struct config_override *override = &source->overrides[i];
		const struct option_spec *option = option_find(override->key);

		assert(option);
		/* An unset shell variable, as in -P "$FILE", must not open the subnet. */
		if (!*override->value && names_partitions_file(option))
			return error_set(err, -EINVAL, "%s: the file's name is empty",
					 override->flag);
		if (option_value_parse(config, option, override->value, source->engines, err) < 0)
			return error_set(err, -EINVAL, "%s: %s", override->flag, err->text);
		config->given |= bit_of(option);
	}
	return 0;
}

/*
 * If no partitions are defined, every port is a full member of the default partition, with IPoIB.
 */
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

/*
 * Applies qos.partitions. A policy is otherwise immutable, but may be changed here because nothing
 * else refers to it yet. The partitions' multicast groups keep their own SLs.
 */
static void give_partitions_sls(struct policy *policy, const struct qos *qos)
{
	for (size_t i = 0; i < policy->count; i++) {
		struct partition *partition = &policy->partitions[i];

		for (size_t k = qos->partition_count; k--;)
			if (partition->pkey >= qos->partitions[k].first_id &&
			    partition->pkey <= qos->partitions[k].last_id)
				partition->sl = qos->partitions[k].sl;
	}
}

static int load_policy(struct config *config, struct field section, struct error *err)
{
	if (*config->node_name_map) {
		config->names = name_map_load(config->node_name_map, err);
		if (!config->names)
			return -EINVAL;
	}
	if (section.value && *config->partitions_file)
		return item_refuse(
			section.value - 1, err,
			"partitions cannot be used together with partitions_file or --partitions");
	if (section.value && config->qos.partition_count)
		return item_refuse(section.value - 1, err,
				   "partitions cannot be used together with partitions under qos; "
				   "give each partition its sl");
	if (section.value)
		config->policy = partitions_yaml_read(section, config, err);
	else if (*config->partitions_file)
		config->policy = partitions_conf_load(config->partitions_file, config->ipoib_mtu,
						      config->ipoib_rate, err);
	else
		config->policy = implied_policy(config, err);
	if (!config->policy)
		return -EINVAL;
	give_partitions_sls(config->policy, &config->qos);
	return 0;
}

static void replace_engine_alias(struct config *config, const char *const *engines)
{
	const struct engine_alias *alias = engine_alias_find(config->routing);

	while (*engines && strcmp(*engines, config->routing) != 0)
		engines++;
	if (!alias || *engines)
		return;

	char *sentence = engine_alias_explain(alias);

	log_info("routing: %s", sentence);
	free(sentence);
	free(config->routing);
	config->routing = xstrdup(alias->ours);
}

static void warn_of_readable_keys(const struct config *config, const char *path)
{
	struct stat status;

	if ((config->m_key || config->sm_key > WELL_KNOWN_KEY || config->sa_key > WELL_KNOWN_KEY) &&
	    path && stat(path, &status) == 0 && status.st_mode & S_IROTH)
		log_warning("%s holds a key, and every user can read it; run chmod 600 on it",
			    path);
}

/*
 * A missing user is no error, since a directory service that is down must not keep the subnet from
 * coming up.
 */
static void find_scheduler_user(struct config *config)
{
	enum { ENTRY_BYTES = 16384 };
	const char *name = config->scheduler_user;
	struct passwd entry, *found = NULL;
	char strings[ENTRY_BYTES];
	uint64_t number;

	if (!*name)
		return;
	if (text_to_number(name, UINT32_MAX - 1, &number))
		config->scheduler_uid = number;
	else if (!getpwnam_r(name, &entry, strings, sizeof(strings), &found) && found)
		config->scheduler_uid = found->pw_uid;
	else if (strcmp(name, option_find("scheduler_user")->initial) != 0)
		log_warning("scheduler_user: there is no user %s, so only root can announce jobs",
			    quote(name).text);
}

struct config *config_load(const struct config_source *source, struct error *err)
{
	struct config *config = xcalloc(1, sizeof(*config));
	struct document document = { 0 };

	apply_defaults(config, source->engines);
	if (read_document(&document, source, err) < 0 ||
	    apply_fields(config, document.fields, source->engines, err) < 0 ||
	    apply_overrides(config, source, err) < 0 ||
	    read_managers(config, document.fields[ALLOWED_MANAGERS], err) < 0 ||
	    qos_yaml_read(document.fields[QOS], &config->qos, err) < 0 ||
	    load_policy(config, document.fields[PARTITIONS], err) < 0) {
		config_destroy(config);
		config = NULL;
	} else {
		replace_engine_alias(config, source->engines);
		find_scheduler_user(config);
		warn_of_readable_keys(config, document.path);
	}
	yaml_item_release(&document.root);
	free(document.fields);
	return config;
}

struct config_keys config_keys_of(const struct config *config)
{
	struct config_keys keys = { config->m_key,
				    config->m_key_protection,
				    config->m_key_lease_s,
				    { .has_sm_key = config->sm_key != WELL_KNOWN_KEY,
				      .sa_key = config->sa_key,
				      .manager_count = config->allowed_manager_count } };

	if (keys.trust.has_sm_key)
		keys.trust.sm_key = config->sm_key;
	for (size_t i = 0; i < config->allowed_manager_count; i++)
		keys.trust.managers[i] = config->allowed_managers[i];
	return keys;
}

void config_keep_keys(struct config *config, const struct config_keys *keys)
{
	const struct manager_trust *trust = &keys->trust;

	if (!config_gives(config, "sm_key") && trust->has_sm_key)
		config->sm_key = trust->sm_key;
	if (!config_gives(config, "sa_key"))
		config->sa_key = trust->sa_key;
	if (!config->gives_allowed_managers && trust->manager_count) {
		config->allowed_manager_count = trust->manager_count;
		config->allowed_managers =
			xmemdup(trust->managers, trust->manager_count, sizeof(*trust->managers));
	}
	if (config_gives(config, "m_key") || !keys->m_key)
		return;
	config->m_key = keys->m_key;
	if (!config_gives(config, "m_key_protection"))
		config->m_key_protection = keys->protection;
	if (!config_gives(config, "m_key_lease_s"))
		config->m_key_lease_s = keys->lease_s;
}

#define KEPT(key, none) \
	"no " key " is configured, so the stored one is kept; to remove it, set `" key ": " none "`"

size_t config_kept_warnings(const struct config *config, const char *warnings[CONFIG_MAX_KEPT])
{
	size_t count = 0;

	if (!config_gives(config, "m_key") && config->m_key)
		warnings[count++] = KEPT("m_key", "0");
	if (!config_gives(config, "sm_key") && config->sm_key != WELL_KNOWN_KEY)
		warnings[count++] = KEPT("sm_key", "1");
	if (!config_gives(config, "sa_key") && config->sa_key)
		warnings[count++] = KEPT("sa_key", "0");
	if (!config->gives_allowed_managers && config->allowed_manager_count)
		warnings[count++] = KEPT("allowed_managers", "any");
	return count;
}

void config_destroy(struct config *config)
{
	if (!config)
		return;
	OPTIONS_FOREACH (option)
		option_value_release(config, option);
	if (config->expected_cabling)
		config->destroy_cabling(config->expected_cabling);
	if (config->external_engine)
		config->put_external_engine(config->external_engine);
	policy_put(config->policy);
	name_map_destroy(config->names);
	free(config->allowed_managers);
	free(config->qos.services);
	free(config->qos.partitions);
	free(config);
}

void config_print(const struct config *config, FILE *out)
{
	OPTIONS_FOREACH (option) {
		char *text = option_value_format(config, option);

		if (option->kind == OPTION_KEY)
			fprintf(out, "# %s is %s\n", option->key, text);
		else
			yaml_file_write_pair(out, option->key, text);
		free(text);
	}
	for (size_t i = 0; i < config->allowed_manager_count; i++)
		fprintf(out, "%s  - 0x%016" PRIx64 "\n", i ? "" : "allowed_managers:\n",
			config->allowed_managers[i]);
	qos_yaml_print(&config->qos, out);
	if (config->policy->is_defined && !*config->partitions_file)
		partitions_yaml_print(config->policy, out);
}

int config_check_reload(const struct config *running, const struct config *next, struct error *err)
{
	OPTIONS_FOREACH (option) {
		char *from = option_value_format(running, option),
		     *to = option_value_format(next, option);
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
