#include "ctl/request.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"

/* A command may wait minutes for a sweep, but not to hear which port another daemon has. */
enum { CHOOSING_PATIENCE_S = 10 };

static int find(struct daemons *daemons, const struct socket_choice *socket,
		unsigned timeout_seconds, struct error *err)
{
	return daemons_find(daemons, &socket->wish, MIN(timeout_seconds, CHOOSING_PATIENCE_S), err);
}

static int expect_one(struct daemons *daemons, struct error *err)
{
	if (daemons->count == 1)
		return 0;
	error_format(err, "%zu daemons are running", daemons->count);
	daemons_offer(daemons, err);
	return -ENOTUNIQ;
}

const char *socket_choose(struct socket_choice *socket, unsigned timeout_seconds, struct error *err)
{
	struct daemons daemons;

	if (socket->chosen || find(&daemons, socket, timeout_seconds, err) < 0)
		return socket->chosen;
	if (expect_one(&daemons, err) == 0)
		socket->chosen = xstrdup(daemons.list[0].socket);
	daemons_release(&daemons);
	return socket->chosen;
}

json_t *request_send(struct socket_choice *socket, unsigned timeout_seconds, char *const *words,
		     size_t count, struct error *err)
{
	const char *path = socket_choose(socket, timeout_seconds, err);

	return path ? connection_ask(path, timeout_seconds, words, count, err) : NULL;
}

json_t *request_stream(struct socket_choice *socket, unsigned timeout_seconds, char *command,
		       const struct item_taker *taker, struct error *err)
{
	const char *path = socket_choose(socket, timeout_seconds, err);

	return path ? connection_stream(path, timeout_seconds, command, taker, err) : NULL;
}

int socket_local_port(const struct socket_choice *socket, unsigned timeout_seconds,
		      struct cell *port, struct error *err)
{
	struct daemons daemons;

	*port = (struct cell){ "" };
	if (find(&daemons, socket, timeout_seconds, err) < 0)
		return 0;

	int rc = expect_one(&daemons, err);

	if (rc == 0 && strcmp(daemons.list[0].socket, socket->wish.path) != 0)
		*port = cell_printf("%s", daemons_port(&daemons, 0) ?: "");
	daemons_release(&daemons);
	return rc;
}
