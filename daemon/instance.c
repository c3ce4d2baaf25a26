#include "daemon/instance.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "config/instance_name.h"
#include "config/quote.h"
#include "util/alloc.h"
#include "util/log.h"

#define FLAG "--instance"

static char *beside(const char *path, const char *prefix, const char *name, const char *suffix)
{
	return xasprintf("%.*s%s%s%s", (int)(basename(path) - path), path, prefix, name, suffix);
}

int instance_init(struct instance *instance, struct flags *flags, struct error *err)
{
	instance->port = instance_port(flags->instance);
	/* The name is also used in paths, so it must not be "" or "..", or contain a slash. */
	if (!isalpha((unsigned char)*instance->port) || strchr(instance->port, '/'))
		return error_set(err, -EINVAL, FLAG ": %s is not a port, such as mlx5_0:1",
				 quote(flags->instance).text);
	instance->config_path = beside(flags->source.path, "", instance->port, ".yaml");
	flags->source.preferred_path = instance->config_path;
	flags_override(flags, "port", instance->port, FLAG);
	/* The common settings file may have a `guid` that is meant for the plain daemon. */
	if (!flags_set(flags, "guid"))
		flags_override(flags, "guid", "0", FLAG);

	struct config *plain = config_load(&flags->source, err);

	if (!plain)
		return -EINVAL;
	instance->plain_state_dir = xstrdup(plain->state_dir);
	instance->state_dir = xasprintf("%s/%s", plain->state_dir, instance->port);
	/*
	 * The socket uses the name as it was given, because the unit's ExecReload= only knows that
	 * form.
	 */
	instance->socket =
		beside(plain->socket, INSTANCE_SOCKET_PREFIX, flags->instance, SOCKET_SUFFIX);
	config_destroy(plain);
	flags_override(flags, "state_dir", instance->state_dir, FLAG);
	flags_override(flags, "socket", instance->socket, FLAG);
	return 0;
}

void instance_log(const struct instance *instance)
{
	bool has_own_file = !access(instance->config_path, F_OK);

	log_info("instance %s: %s %s", instance->port,
		 has_own_file ? "settings are from" : "the common settings apply, as there is no",
		 instance->config_path);
}

void instance_release(struct instance *instance)
{
	free(instance->port);
	free(instance->config_path);
	free(instance->socket);
	free(instance->state_dir);
	free(instance->plain_state_dir);
}
