/*
 * A client waits for one thing at a time: for its request to arrive, for the call queue, or for
 * room in its socket. Meanwhile no more input is read and no more output is produced, so a client
 * costs at most one request, one reply and one piece of output.
 */
#include "daemon/control/control.h"

#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/control/listener.h"
#include "daemon/control/request_line.h"
#include "daemon/loop.h"
#include "util/alloc.h"

static const struct timeval one_second = { .tv_sec = 1 },
			    idle_time = { .tv_sec = CONTROL_IDLE_SECONDS };

struct client {
	struct control *control;
	TAILQ_ENTRY(client) in_all;
	int fd;
	uid_t uid;
	struct event *event;

	char *input;
	size_t input_length, input_capacity;
	bool input_ended;

	struct queued_call queued;
	bool is_replying; /* The reply has pieces that are not made yet. */
};

TAILQ_HEAD(client_list, client);

struct control {
	struct event_base *base;
	struct call_queue *calls;
	struct listener listener;
	struct event *accept, *accept_again;
	struct client_list all;
	char *own_user;
};

static void proceed(struct client *client);

static void drop(struct client *client)
{
	TAILQ_REMOVE(&client->control->all, client, in_all);
	call_queue_remove(client->control->calls, &client->queued);
	evbuffer_free(client->queued.output);
	loop_free(client->event);
	close(client->fd);
	free(client->input);
	free(client);
}

static void await(struct client *client, short what, const struct timeval *limit,
		  event_callback_fn then)
{
	loop_free(client->event);
	client->event = loop_new(client->control->base, client->fd, what, then, client);
	event_add(client->event, limit);
}

static bool is_transient(int cause)
{
	return cause == EAGAIN || cause == EINTR;
}

/* Sends as much as the socket takes. Returns false if the client has gone. */
static bool send_some(int fd, struct evbuffer *output)
{
	ssize_t sent =
		send(fd, evbuffer_pullup(output, -1), evbuffer_get_length(output), MSG_NOSIGNAL);

	return sent < 0 ? is_transient(errno) : evbuffer_drain(output, sent) == 0;
}

static void on_writable(evutil_socket_t fd, short what, void *arg)
{
	struct client *client = arg;

	if (what & EV_WRITE && send_some(fd, client->queued.output))
		proceed(client);
	else
		drop(client);
}

static size_t max_request(const struct client *client)
{
	return client->queued.caller.permissions == PERMISSION_READ ? CONTROL_MAX_REQUEST
								    : REQUEST_MAX_BYTES;
}

static void on_readable(evutil_socket_t fd, short what, void *arg)
{
	struct client *client = arg;

	if (!(what & EV_READ)) {
		drop(client);
		return;
	}

	GROW(client->input, client->input_capacity, client->input_length + 1);

	ssize_t got =
		recv(fd, client->input + client->input_length,
		     MIN(client->input_capacity, max_request(client)) - client->input_length, 0);

	if (got < 0 && !is_transient(errno)) {
		drop(client);
		return;
	}
	if (got > 0)
		client->input_length += got;
	client->input_ended = got == 0;
	proceed(client);
}

/* The length of the first line with its newline, or 0 if more must be read first. */
static size_t request_length(const struct client *client)
{
	const char *newline = memchr(client->input, '\n', client->input_length);

	if (newline)
		return newline + 1 - client->input;
	if (client->input_ended || client->input_length == max_request(client))
		return client->input_length;
	return 0;
}

static void consume(struct client *client, size_t length)
{
	client->input_length -= length;
	memmove(client->input, client->input + length, client->input_length);
}

static void skip_blank_lines(struct client *client)
{
	size_t end = 0;

	for (size_t i = 0; i < client->input_length; i++) {
		if (!client->input[i] || !strchr(" \t\r\n", client->input[i]))
			break;
		if (client->input[i] == '\n' ||
		    (client->input_ended && i + 1 == client->input_length))
			end = i + 1;
	}
	consume(client, end);
}

/* Waits for whatever the client needs next, or drops the client if it is done. */
static void proceed(struct client *client)
{
	skip_blank_lines(client);
	if (evbuffer_get_length(client->queued.output))
		await(client, EV_WRITE, &idle_time, on_writable);
	else if (client->is_replying || request_length(client))
		call_queue_add(client->control->calls, &client->queued);
	else if (client->input_ended)
		drop(client);
	else
		await(client, EV_READ, &idle_time, on_readable);
}

/* The callbacks of struct carrier */

static struct client *client_of(struct queued_call *queued)
{
	return CONTAINER_OF(queued, struct client, queued);
}

static void start_request(struct queued_call *queued)
{
	struct client *client = client_of(queued);
	size_t length = request_length(client);

	if (length == max_request(client) && client->input[length - 1] != '\n') {
		reply_refuse(&queued->call.reply, ERROR_LIMIT,
			     "the request is longer than %zu bytes", max_request(client));
		client->input_ended = true;
	} else {
		request_line_start(&queued->call, &queued->caller, client->input, length);
	}
	consume(client, length);
}

static void send_piece(struct queued_call *queued, bool is_last)
{
	client_of(queued)->is_replying = !is_last;
	proceed(client_of(queued));
}

/*
 * This uses POLLHUP, because recv() returns 0 also for a client that has only shut down its sending
 * side and still waits for the reply.
 */
static bool has_hung_up(struct queued_call *queued)
{
	struct pollfd hangup = { .fd = client_of(queued)->fd };

	return poll(&hangup, 1, 0) > 0;
}

static void drop_queued(struct queued_call *queued)
{
	drop(client_of(queued));
}

static const struct carrier carrier = { start_request, send_piece, has_hung_up, drop_queued };

/* New connections */

static bool is_privileged(uid_t uid)
{
	return uid == 0 || uid == geteuid();
}

static unsigned permissions_of(const struct control *control, uid_t uid)
{
	if (is_privileged(uid))
		return PERMISSIONS_ALL;
	return uid == manager_config(call_queue_host(control->calls)->manager)->scheduler_uid
		       ? PERMISSION_READ | PERMISSION_JOBS
		       : PERMISSION_READ;
}

static bool has_room(const struct control *control, uid_t uid)
{
	unsigned permissions = permissions_of(control, uid), of_kind = 0, of_user = 0;
	const struct client *client;

	TAILQ_FOREACH (client, &control->all, in_all) {
		of_kind += client->queued.caller.permissions == permissions;
		of_user += client->uid == uid;
	}
	if (permissions == PERMISSION_READ)
		return of_kind < CONTROL_MAX_CLIENTS && of_user < CONTROL_MAX_CLIENTS_PER_USER;
	return of_kind < (is_privileged(uid) ? CONTROL_MAX_CLIENTS : CONTROL_MAX_SCHEDULER_CLIENTS);
}

static void admit(struct control *control, int fd, uid_t uid)
{
	struct client *client = xcalloc(1, sizeof(*client));

	client->control = control;
	client->fd = fd;
	client->uid = uid;
	GROW(client->input, client->input_capacity, CONTROL_MAX_REQUEST);
	client->queued = (struct queued_call){
		&carrier,
		{ permissions_of(control, uid), "root or the daemon's user",
		  !uid		       ? "root"
		  : is_privileged(uid) ? control->own_user
				       : NULL },
		.output = evbuffer_new(),
	};
	assert(client->queued.output);
	TAILQ_INSERT_TAIL(&control->all, client, in_all);
	proceed(client);
}

static void turn_away(int fd)
{
	json_t *error = error_json(ERROR_LIMIT, "too many clients; try again later");
	char *text = json_dumps(error, JSON_COMPACT), *line = xasprintf("%s\n", text);

	send(fd, line, strlen(line), MSG_NOSIGNAL);
	close(fd);
	free(line);
	free(text);
	json_decref(error);
}

/*
 * Accepts one connection in each pass of the loop. libevent's evconnlistener is not used, because
 * it keeps accepting for as long as connections arrive, which would stall the loop.
 */
static void on_connection(evutil_socket_t listening, short what, void *arg)
{
	struct control *control = arg;
	int fd = accept4(listening, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (fd < 0) {
		/*
		 * When accept4() fails for lack of descriptors or memory, the socket stays
		 * readable. Pause for a second, or the loop would spin.
		 */
		if (!is_transient(errno) && errno != ECONNABORTED) {
			event_del(control->accept);
			evtimer_add(control->accept_again, &one_second);
		}
	} else if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size)) {
		close(fd);
	} else if (has_room(control, peer.uid)) {
		admit(control, fd, peer.uid);
	} else {
		turn_away(fd);
	}
}

static void on_accept_again(evutil_socket_t fd, short what, void *arg)
{
	struct control *control = arg;

	event_add(control->accept, NULL);
}

/*
 * Only root and the daemon's user can change anything, so the audit trail needs no other name. It
 * is looked up once, because a directory service could stall the loop.
 */
static char *own_user_name(void)
{
	const struct passwd *user = getpwuid(geteuid());

	return user ? xstrdup(user->pw_name) : xasprintf("uid %u", geteuid());
}

struct control *control_open(struct event_base *base, struct call_queue *calls, const char *path,
			     struct error *err)
{
	struct control *control = xcalloc(1, sizeof(*control));

	if (listener_open(&control->listener, path, err)) {
		free(control);
		return NULL;
	}
	control->base = base;
	control->calls = calls;
	control->own_user = own_user_name();
	TAILQ_INIT(&control->all);
	control->accept = loop_watch(base, control->listener.fd, EV_READ, on_connection, control);
	control->accept_again = loop_timer(base, on_accept_again, control);
	return control;
}

void control_close(struct control *control)
{
	if (!control)
		return;
	for (struct client *client = TAILQ_FIRST(&control->all), *next; client; client = next) {
		next = TAILQ_NEXT(client, in_all);
		drop(client);
	}
	loop_free(control->accept_again);
	loop_free(control->accept);
	listener_close(&control->listener);
	free(control->own_user);
	free(control);
}
