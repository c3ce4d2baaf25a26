/*
 * The control socket's connections.
 *
 * A client waits for one thing at a time: a request, its turn, its command's end, or room to send.
 * Nothing more is read from it or made for it meanwhile, so it costs one request, one reply and
 * one piece of output at most. Each pass of the event loop gives one client one turn, in which a
 * request is started and a piece is made, so busy clients cannot crowd the fabric's events out.
 */
#include "daemon/control/control.h"

#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/control/commands.h"
#include "daemon/control/listener.h"
#include "daemon/loop.h"
#include "util/alloc.h"

static const struct timeval next_pass = { 0 }, one_second = { .tv_sec = 1 },
			    idle_time = { .tv_sec = CONTROL_IDLE_SECONDS };

struct client {
	struct control *control;
	TAILQ_ENTRY(client) in_all, in_queue;
	bool queued;
	int fd;
	uid_t uid;
	struct event *event;

	char input[CONTROL_MAX_REQUEST];
	size_t input_length;
	bool input_ended;

	struct call call;
	uint64_t call_number; /* Larger for later calls. */
	unsigned waited_seconds;
	bool replying; /* The call's reply has pieces left. */
	struct evbuffer *output;
};

TAILQ_HEAD(client_list, client);

struct control {
	struct control_host *host;
	struct listener listener;
	struct event *accept, *accept_again, *turn;
	struct client_list all, queue;
	uint64_t calls;
};

static void proceed(struct client *client);

static void drop(struct client *client)
{
	TAILQ_REMOVE(&client->control->all, client, in_all);
	if (client->queued)
		TAILQ_REMOVE(&client->control->queue, client, in_queue);
	command_end_wait(&client->call);
	reply_release(&client->call.reply);
	evbuffer_free(client->output);
	loop_free(client->event);
	close(client->fd);
	free(client);
}

static void await(struct client *client, short what, const struct timeval *limit,
		  event_callback_fn then)
{
	loop_free(client->event);
	client->event = loop_new(client->control->host->base, client->fd, what, then, client);
	event_add(client->event, limit);
}

static void await_turn(struct client *client)
{
	struct control *control = client->control;

	if (TAILQ_EMPTY(&control->queue))
		evtimer_add(control->turn, &next_pass);
	TAILQ_INSERT_TAIL(&control->queue, client, in_queue);
	client->queued = true;
}

static bool is_transient(int cause)
{
	return cause == EAGAIN || cause == EINTR;
}

/* Returns false if the client has gone. */
static bool send_some(int fd, struct evbuffer *output)
{
	ssize_t sent =
		send(fd, evbuffer_pullup(output, -1), evbuffer_get_length(output), MSG_NOSIGNAL);

	return sent < 0 ? is_transient(errno) : evbuffer_drain(output, sent) == 0;
}

static void on_writable(evutil_socket_t fd, short what, void *arg)
{
	struct client *client = arg;

	if (what & EV_WRITE && send_some(fd, client->output))
		proceed(client);
	else
		drop(client);
}

static void on_readable(evutil_socket_t fd, short what, void *arg)
{
	struct client *client = arg;

	if (!(what & EV_READ)) {
		drop(client);
		return;
	}

	ssize_t got = recv(fd, client->input + client->input_length,
			   sizeof(client->input) - client->input_length, 0);

	if (got < 0 && !is_transient(errno)) {
		drop(client);
		return;
	}
	if (got > 0)
		client->input_length += got;
	client->input_ended = got == 0;
	proceed(client);
}

static void end_wait(struct client *client)
{
	command_end_wait(&client->call);
	event_del(client->event);
	await_turn(client);
}

/* To a reader, a client that has left looks like one that has only finished sending. */
static void on_second_waited(evutil_socket_t fd, short what, void *arg)
{
	struct client *client = arg;
	struct pollfd hangup = { .fd = client->fd };

	if (poll(&hangup, 1, 0) > 0) {
		drop(client);
	} else if (++client->waited_seconds < CONTROL_WAIT_SECONDS) {
		proceed(client);
	} else {
		reply_refuse(&client->call.reply, "not finished after %d seconds; see the status",
			     CONTROL_WAIT_SECONDS);
		end_wait(client);
	}
}

/* Of the first line, with its newline; 0 if more must be read first. */
static size_t request_length(const struct client *client)
{
	const char *newline = memchr(client->input, '\n', client->input_length);

	if (newline)
		return newline + 1 - client->input;
	if (client->input_ended || client->input_length == sizeof(client->input))
		return client->input_length;
	return 0;
}

/* Waits for whatever the client needs next. May drop it. */
static void proceed(struct client *client)
{
	if (evbuffer_get_length(client->output))
		await(client, EV_WRITE, &idle_time, on_writable);
	else if (client->call.finish)
		await(client, 0, &one_second, on_second_waited);
	else if (client->replying || request_length(client))
		await_turn(client);
	else if (client->input_ended)
		drop(client);
	else
		await(client, EV_READ, &idle_time, on_readable);
}

/*
 * An old view can pin a whole set of forwarding tables. When clients of the newcomer's kind hold
 * too many, those with the oldest go.
 */
static void limit_views(const struct client *newcomer)
{
	struct client_list *all = &newcomer->control->all;
	struct client *holders[CONTROL_MAX_CLIENTS], *client;
	size_t count = 0, views = 0, oldest = 0;

	TAILQ_FOREACH (client, all, in_all) {
		const struct view *view = client->call.reply.view;
		size_t same = 0;

		if (!view || client->call.trusted != newcomer->call.trusted)
			continue;
		while (same < count && holders[same]->call.reply.view != view)
			same++;
		views += same == count;
		holders[count++] = client;
		if (client->call_number < holders[oldest]->call_number)
			oldest = count - 1;
	}
	if (views <= CONTROL_MAX_VIEWS)
		return;

	const struct view *stale = holders[oldest]->call.reply.view;

	for (size_t i = 0; i < count; i++)
		if (holders[i] != newcomer && holders[i]->call.reply.view == stale)
			drop(holders[i]);
}

static bool is_blank(const char *line, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (!line[i] || !strchr(" \t\r\n", line[i]))
			return false;
	return true;
}

static void start_request(struct client *client)
{
	size_t length = request_length(client);

	client->replying = true;
	client->waited_seconds = 0;
	client->call_number = ++client->control->calls;
	if (length == sizeof(client->input) && client->input[length - 1] != '\n') {
		reply_refuse(&client->call.reply, "the request is longer than %d bytes",
			     CONTROL_MAX_REQUEST);
		client->input_ended = true;
	} else if (is_blank(client->input, length)) {
		client->replying = false;
	} else {
		command_run(&client->call, client->input, length);
		limit_views(client);
	}
	client->input_length -= length;
	memmove(client->input, client->input + length, client->input_length);
}

static void on_turn(evutil_socket_t fd, short what, void *arg)
{
	struct control *control = arg;
	struct client *client = TAILQ_FIRST(&control->queue);

	if (!client)
		return;
	TAILQ_REMOVE(&control->queue, client, in_queue);
	client->queued = false;
	if (!TAILQ_EMPTY(&control->queue))
		evtimer_add(control->turn, &next_pass);

	if (!client->replying)
		start_request(client);
	if (client->replying && !client->call.finish &&
	    reply_write_piece(&client->call.reply, client->output)) {
		reply_release(&client->call.reply);
		client->replying = false;
	}
	proceed(client);
}

static bool is_trusted(uid_t uid)
{
	return uid == 0 || uid == geteuid();
}

static bool has_room(const struct control *control, uid_t uid)
{
	bool trusted = is_trusted(uid);
	unsigned of_kind = 0, of_user = 0;
	const struct client *client;

	TAILQ_FOREACH (client, &control->all, in_all) {
		of_kind += client->call.trusted == trusted;
		of_user += client->uid == uid;
	}
	return of_kind < CONTROL_MAX_CLIENTS && (trusted || of_user < CONTROL_MAX_CLIENTS_PER_USER);
}

static void admit(struct control *control, int fd, uid_t uid)
{
	struct client *client = xcalloc(1, sizeof(*client));

	client->control = control;
	client->fd = fd;
	client->uid = uid;
	client->call = (struct call){ .host = control->host, .trusted = is_trusted(uid) };
	client->output = evbuffer_new();
	assert(client->output);
	TAILQ_INSERT_TAIL(&control->all, client, in_all);
	proceed(client);
}

/* Takes one connection a pass. An evconnlistener would go on for as long as they come. */
static void on_connection(evutil_socket_t listening, short what, void *arg)
{
	static const char full[] = "{\"error\":\"too many clients; try again later\"}\n";
	struct control *control = arg;
	int fd = accept4(listening, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (fd < 0) {
		/* Short of descriptors or memory, the socket stays readable and we would spin. */
		if (!is_transient(errno) && errno != ECONNABORTED) {
			event_del(control->accept);
			evtimer_add(control->accept_again, &one_second);
		}
	} else if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size)) {
		close(fd);
	} else if (has_room(control, peer.uid)) {
		admit(control, fd, peer.uid);
	} else {
		send(fd, full, strlen(full), MSG_NOSIGNAL);
		close(fd);
	}
}

static void on_accept_again(evutil_socket_t fd, short what, void *arg)
{
	struct control *control = arg;

	event_add(control->accept, NULL);
}

struct control *control_open(struct control_host *host, const char *path, struct error *err)
{
	struct control *control = xcalloc(1, sizeof(*control));

	if (listener_open(&control->listener, path, err)) {
		free(control);
		return NULL;
	}
	control->host = host;
	TAILQ_INIT(&control->all);
	TAILQ_INIT(&control->queue);
	control->accept =
		loop_watch(host->base, control->listener.fd, EV_READ, on_connection, control);
	control->accept_again = loop_timer(host->base, on_accept_again, control);
	control->turn = loop_timer(host->base, on_turn, control);
	return control;
}

void control_poll(struct control *control)
{
	struct client *client;

	TAILQ_FOREACH (client, &control->all, in_all)
		if (client->call.finish && client->call.finish(&client->call))
			end_wait(client);
}

void control_close(struct control *control)
{
	if (!control)
		return;
	for (struct client *client = TAILQ_FIRST(&control->all), *next; client; client = next) {
		next = TAILQ_NEXT(client, in_all);
		drop(client);
	}
	loop_free(control->turn);
	loop_free(control->accept_again);
	loop_free(control->accept);
	listener_close(&control->listener);
	free(control);
}
