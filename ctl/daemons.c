#include "ctl/daemons.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "config/instance_name.h"
#include "ctl/connection.h"
#include "ctl/table.h"
#include "util/alloc.h"

/* Takes ownership of `socket`. */
static void add(struct daemons *daemons, char *socket)
{
	const char *file = basename(socket);
	size_t prefix = strlen(INSTANCE_SOCKET_PREFIX);
	char *instance = NULL;

	if (!fnmatch(INSTANCE_SOCKET_PREFIX "?*" SOCKET_SUFFIX, file, 0)) {
		instance = instance_port(file + prefix);
		instance[strlen(instance) - strlen(SOCKET_SUFFIX)] = '\0';
	}
	GROW(daemons->list, daemons->capacity, daemons->count + 1);
	daemons->list[daemons->count++] = (struct daemon){ socket, instance, NULL };
}

static int is_ours(const struct dirent *entry)
{
	return !fnmatch("weftd*" SOCKET_SUFFIX, entry->d_name, 0);
}

/* Returns false if `directory` cannot be listed. */
static bool add_listening(struct daemons *daemons, const char *directory)
{
	struct dirent **entries;
	int count = scandir(directory, &entries, is_ours, versionsort);

	if (count < 0)
		return false;
	for (int i = 0; i < count; i++) {
		char *socket = xasprintf("%s/%s", directory, entries[i]->d_name);

		if (connection_is_refused(socket))
			free(socket);
		else
			add(daemons, socket);
		free(entries[i]);
	}
	free(entries);
	return true;
}

json_t *daemons_status(struct daemons *daemons, size_t index)
{
	struct daemon *daemon = &daemons->list[index];

	if (!daemon->status)
		daemon->status =
			connection_ask(daemon->socket, daemons->timeout_seconds, "status", NULL);
	return daemon->status;
}

static const char *port_in_use(struct daemons *daemons, size_t index)
{
	return json_string_value(field(daemons_status(daemons, index), "port"));
}

const char *daemons_port(struct daemons *daemons, size_t index)
{
	return daemons->list[index].instance ?: port_in_use(daemons, index);
}

void daemons_append_choices(struct daemons *daemons, struct error *err)
{
	for (size_t i = 0; i < daemons->count; i++) {
		const char *port = daemons_port(daemons, i);
		const char *separator = i + 1 < daemons->count ? ", " : " or ";

		error_format(err, "%s%s%s %s", err->text, i ? separator : "; choose with ",
			     port ? "--port" : "--socket", port ?: daemons->list[i].socket);
	}
}

/* A device's name alone matches all of its ports. `port` may be NULL. */
static bool covers(const char *filter, const char *port)
{
	size_t length = strlen(filter);

	return port && !strncmp(filter, port, length) && (!port[length] || port[length] == ':');
}

static bool has_instance(const struct daemons *daemons, const char *port)
{
	for (size_t i = 0; i < daemons->count; i++)
		if (daemons->list[i].instance && !strcmp(daemons->list[i].instance, port))
			return true;
	return false;
}

static void release(struct daemon *daemon)
{
	free(daemon->socket);
	free(daemon->instance);
	json_decref(daemon->status);
}

/*
 * Keeps only the daemons on `port`. If `port` is exactly an instance's name, no daemon is asked for
 * its status, so a hung daemon on another port causes no delay.
 */
static int keep_those_on(struct daemons *daemons, const char *port, struct error *err)
{
	bool by_name_alone = strchr(port, ':') && has_instance(daemons, port);
	size_t kept = 0;

	for (size_t i = 0; i < daemons->count; i++) {
		struct daemon daemon;

		if (!covers(port, daemons->list[i].instance) &&
		    (by_name_alone || !covers(port, port_in_use(daemons, i))))
			continue;
		daemon = daemons->list[i];
		daemons->list[i] = daemons->list[kept];
		daemons->list[kept++] = daemon;
	}
	if (kept) {
		while (daemons->count > kept)
			release(&daemons->list[--daemons->count]);
		return 0;
	}
	error_format(err, "no daemon is running on port %s", port);
	daemons_append_choices(daemons, err);
	/*
	 * A daemon that has no instance name and did not answer may be the one on that port, so
	 * report its error instead.
	 */
	for (size_t i = 0; i < daemons->count; i++)
		if (!daemons->list[i].instance && field(daemons->list[i].status, "error"))
			error_format(err, "%s", cell_at(daemons->list[i].status, "error").text);
	return -ENOENT;
}

int daemons_find(struct daemons *daemons, const struct daemon_filter *filter,
		 unsigned timeout_seconds, struct error *err)
{
	*daemons = (struct daemons){ .timeout_seconds = timeout_seconds };

	/*
	 * A path that is not a directory is taken for a socket. If it is neither, connecting gives
	 * the error.
	 */
	bool is_socket = !add_listening(daemons, filter->path);
	int rc = 0;

	if (is_socket)
		add(daemons, xstrdup(filter->path));
	if (!daemons->count)
		return error_set(err, -ENOENT,
				 "weftd is not running: nothing listens in %s. " CONNECTION_ADVICE,
				 filter->path);
	if (filter->port && !(is_socket && filter->socket_overrules_port))
		rc = keep_those_on(daemons, filter->port, err);
	if (rc < 0)
		daemons_release(daemons);
	return rc;
}

void daemons_release(struct daemons *daemons)
{
	while (daemons->count)
		release(&daemons->list[--daemons->count]);
	free(daemons->list);
}
