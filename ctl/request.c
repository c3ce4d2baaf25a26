#include "ctl/request.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"

/*
 * A command may wait minutes for a sweep, but should not wait that long for some other daemon to
 * say which port it runs on.
 */
enum { CHOOSING_PATIENCE_S = 10 };

static int find(struct daemons *daemons, const struct socket_choice *socket,
		unsigned timeout_seconds, struct error *err)
{
	return daemons_find(daemons, &socket->filter, MIN(timeout_seconds, CHOOSING_PATIENCE_S),
			    err);
}

static int expect_one(struct daemons *daemons, struct error *err)
{
	if (daemons->count == 1)
		return 0;
	error_format(err, "%zu daemons are running", daemons->count);
	daemons_append_choices(daemons, err);
	return -ENOTUNIQ;
}

json_t *socket_choose(struct socket_choice *socket, unsigned timeout_seconds)
{
	struct daemons daemons;
	struct error err;

	if (socket->chosen)
		return NULL;
	if (find(&daemons, socket, timeout_seconds, &err) < 0)
		return error_json(ERROR_NO_DAEMON, err.text);
	if (expect_one(&daemons, &err) == 0)
		socket->chosen = xstrdup(daemons.list[0].socket);
	daemons_release(&daemons);
	return socket->chosen ? NULL : error_json(ERROR_AMBIGUOUS, err.text);
}

json_t *request_send(struct socket_choice *socket, unsigned timeout_seconds, const char *command,
		     const json_t *args)
{
	return socket_choose(socket, timeout_seconds)
		       ?: connection_ask(socket->chosen, timeout_seconds, command, args);
}

json_t *request_stream(struct socket_choice *socket, unsigned timeout_seconds, const char *command,
		       const struct item_taker *taker)
{
	return socket_choose(socket, timeout_seconds)
		       ?: connection_stream(socket->chosen, timeout_seconds, command, taker);
}

int socket_local_port(const struct socket_choice *socket, unsigned timeout_seconds,
		      struct cell *port, struct error *err)
{
	struct daemons daemons;

	*port = (struct cell){ "" };
	if (find(&daemons, socket, timeout_seconds, err) < 0)
		return 0;

	int rc = expect_one(&daemons, err);

	if (rc == 0 && strcmp(daemons.list[0].socket, socket->filter.path) != 0)
		*port = cell_printf("%s", daemons_port(&daemons, 0) ?: "");
	daemons_release(&daemons);
	return rc;
}
