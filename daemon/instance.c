#include "daemon/instance.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "config/instance_name.h"
#include "config/quote.h"
#include "mad/umad/umad_select.h"
#include "store/database.h"
#include "store/directory.h"
#include "store/port_mark.h"
#include "store/relocation.h"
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
	/* It names files too, so it can be neither "" nor "..". */
	if (!isalpha((unsigned char)*instance->port) || strchr(instance->port, '/'))
		return error_set(err, -EINVAL, FLAG ": %s is not a port, such as mlx5_0:1",
				 quote(flags->instance).text);
	instance->config_path = beside(flags->source.path, "", instance->port, ".yaml");
	flags->source.preferred_path = instance->config_path;
	flags_override(flags, "port", instance->port, FLAG);
	/* A file that all instances read may still have a plain daemon's choice of port. */
	if (!flags_set(flags, "guid"))
		flags_override(flags, "guid", "0", FLAG);

	struct config *plain = config_load(&flags->source, err);

	if (!plain)
		return -EINVAL;
	instance->plain_state_dir = xstrdup(plain->state_dir);
	instance->state_dir = xasprintf("%s/%s", plain->state_dir, instance->port);
	/* By the name as typed, which is all that the unit's ExecReload= knows. */
	instance->socket =
		beside(plain->socket, INSTANCE_SOCKET_PREFIX, flags->instance, SOCKET_SUFFIX);
	config_destroy(plain);
	flags_override(flags, "state_dir", instance->state_dir, FLAG);
	flags_override(flags, "socket", instance->socket, FLAG);
	return 0;
}

/* The device may not have come yet, or may have another name by now. */
static bool is_own(const struct instance *instance, const struct port_mark *mark)
{
	struct port_choice choice;
	struct error absent;

	return !strcmp(mark->name, instance->port) ||
	       (port_select(&(struct port_wish){ .name = instance->port }, &choice, &absent) == 0 &&
		choice.guid == mark->guid);
}

static int move_in(const struct instance *instance, struct error *err)
{
	int rc = state_relocate(instance->plain_state_dir, instance->state_dir, err);

	if (rc == -EBUSY)
		return error_set(err, rc,
				 "another weftd has the state of %s, in %s; stop it first "
				 "(systemctl disable --now weftd)",
				 instance->port, instance->plain_state_dir);
	if (rc == 0)
		log_info("moved the state of %s from %s to %s", instance->port,
			 instance->plain_state_dir, instance->state_dir);
	return rc;
}

/* Such as an import's. While a daemon that still waits for a port has it, it is that one's. */
static bool has_unclaimed_state(const char *directory)
{
	char *database = xasprintf("%s/" DATABASE_FILE, directory);
	struct state_directory locked;
	struct error busy;
	bool is_unclaimed =
		!access(database, F_OK) && state_directory_open(&locked, directory, &busy) == 0;

	if (is_unclaimed)
		state_directory_close(&locked);
	free(database);
	return is_unclaimed;
}

int instance_settle(const struct instance *instance, struct error *err)
{
	bool has_own_file = !access(instance->config_path, F_OK);

	log_info("instance %s: %s %s", instance->port,
		 has_own_file ? "settings are from" : "the common settings apply, as there is no",
		 instance->config_path);
	if (!access(instance->state_dir, F_OK))
		return 0;

	struct port_mark mark = port_mark_read(instance->plain_state_dir);

	if (mark.guid)
		return is_own(instance, &mark) ? move_in(instance, err) : 0;
	if (!has_unclaimed_state(instance->plain_state_dir))
		return 0;
	return error_set(err, -EEXIST,
			 "%s has state that no port has used yet. Create %s and, if that state is "
			 "for %s, move its files there",
			 instance->plain_state_dir, instance->state_dir, instance->port);
}

void instance_release(struct instance *instance)
{
	free(instance->port);
	free(instance->config_path);
	free(instance->socket);
	free(instance->state_dir);
	free(instance->plain_state_dir);
}
