#include "tests/unit/config/config_rig.h"

#include <arpa/inet.h>
#include <stdlib.h>

#include "tests/unit/scratch.h"
#include "tests/unit/unit.h"
#include "util/alloc.h"

struct error conf_error;

void conf_write(const char *path, const char *text)
{
	scratch_write(path, text, strlen(text));
}

struct config *conf_try(const char *yaml)
{
	static const char *const engines[] = { "auto", NULL };

	conf_write("w.yaml", yaml);
	return config_load(&(struct config_source){ .path = "w.yaml", .engines = engines },
			   &conf_error);
}

struct config *conf_load(const char *yaml)
{
	struct config *config = conf_try(yaml);

	if (!config) {
		fail_msg("refused: %s", conf_error.text);
		abort();
	}
	return config;
}

void conf_assert_refused(const char *yaml, const char *message)
{
	if (conf_try(yaml))
		fail_msg("accepted, but expected: %s", message);
	assert_contains(conf_error.text, message);
}

char *conf_print(const struct config *config)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	config_print(config, out);
	fclose(out);
	return text;
}

void conf_assert_keys(const struct config *config, uint64_t port_guid, const char *keys)
{
	struct policy_subject subject = { port_guid, port_guid + 0x1000, port_guid >= 0xf0 ? 2 : 1,
					  port_guid == 1 };
	uint16_t found[16];
	size_t count = policy_keys(config->policy, &subject, found, ARRAY_SIZE(found));
	struct error list = { 0 };

	assert_in_range(count, 1, ARRAY_SIZE(found));
	for (size_t i = 0; i < count; i++)
		error_format(&list, "%s%s%04x", list.text, i ? " " : "", found[i]);
	assert_string_equal(list.text, keys);
}

void conf_assert_mgid(const struct partition_group *group, const char *mgid)
{
	char text[INET6_ADDRSTRLEN];

	assert_string_equal(inet_ntop(AF_INET6, group->mgid, text, sizeof(text)), mgid);
	assert_int_equal(group->scope, group->mgid[1] & 0xf);
}
