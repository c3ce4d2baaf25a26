#include "sim/program/server.h"

#include <errno.h>
#include <event2/event.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "sim/program/commands.h"
#include "sim/program/protocol.h"
#include "sim/program/raw_ports.h"
#include "sim/program/umad_device.h"
#include "util/alloc.h"
#include "util/log.h"

enum {
	INBOX_SIZE = 64,
	SPIN_NS = 20000, /* Poll for timers nearer than this, since a sleep would overshoot them. */
	SPARE_FDS = 2 * INBOX_SIZE + 32,
};

struct client {
	LIST_ENTRY(client) link;
	struct server *server;
	int fd;
	struct event *readable, *writable;
	bool full; /* The socket is full, so nothing is sent until `writable` fires. */
	struct open_device *device; /* NULL until the client opens a device. */
};

struct server {
	struct emulation *emulation;
	struct event_base *base;
	LIST_HEAD(, client) clients;
	struct raw_ports *raw_ports;
	unsigned client_count, max_clients;
	uint64_t start_ns;
	bool stopping;
	struct log_limit warnings;
};

struct inbox {
	struct mmsghdr headers[INBOX_SIZE];
	struct iovec parts[INBOX_SIZE];
	_Alignas(struct cmsghdr) char controls[INBOX_SIZE][sizeof(union call_control)];
	union {
		struct call call;
		uint8_t umad[SHORT_MESSAGE_MAX];
	} messages[INBOX_SIZE];
};

static uint64_t elapsed_ns(const struct server *server)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return SIM_S(now.tv_sec) + now.tv_nsec - server->start_ns;
}

static void catch_up(struct server *server)
{
	sim_clock_run_until(sim_clock(server->emulation->sim), elapsed_ns(server));
}

static bool may_warn(struct server *server)
{
	return log_limit_allows(&server->warnings, elapsed_ns(server) / 1000);
}

static void flush_clients(struct server *server)
{
	struct client *client;

	LIST_FOREACH(client, &server->clients, link)
	{
		if (!client->device || client->full || device_flush(client->device))
			continue;
		client->full = true;
		event_add(client->writable, NULL);
	}
}

/*
 * A program that has closed a device expects its issm and its methods to be free at once. Its next
 * request comes on another connection, and may be read before the close, so look for closed
 * connections first. A connection that still has writes to be read is left for the event loop.
 */
static void release_closed_devices(const struct client *asking)
{
	struct client *client;
	char byte;

	LIST_FOREACH(client, &asking->server->clients, link)
	{
		if (client == asking || !client->device ||
		    recv(client->fd, &byte, 1, MSG_PEEK | MSG_DONTWAIT) != 0)
			continue;
		device_close(client->device);
		client->device = NULL;
	}
}

static int text_body(char *text, size_t size)
{
	int body = body_create(&(struct iovec){ text, size }, 1);

	free(text);
	return body;
}

static int look_up(struct client *client, const char *words, size_t size, struct device_file *file,
		   int *answer)
{
	size_t host_size = strlen(words) + 1, text_size;
	char *text;
	FILE *out = host_size < size ? open_memstream(&text, &text_size) : NULL;

	if (!out)
		return -EINVAL;

	int kind = sysfs_lookup(client->server->emulation, words, words + host_size, out, file);

	fclose(out);
	*answer = text_body(text, text_size);
	return *answer < 0 ? *answer : kind;
}

static int open_device(struct client *client, const char *words, size_t size, int *answer)
{
	struct device_file file;
	int kind = look_up(client, words, size, &file, answer);

	if (kind != ENTRY_DEVICE || client->device)
		return kind < 0 ? kind : -EINVAL;
	release_closed_devices(client);
	return device_open(client->server->emulation, &file, client->fd, &client->device);
}

static int run_command(struct server *server, const char *words, size_t size, int *answer)
{
	json_t *result = json_object();
	int status = command_run(server->emulation, words, size, result);
	char *text = json_dumps(result, 0);

	json_decref(result);
	*answer = text ? text_body(text, strlen(text)) : -ENOMEM;
	/* Deliver the command's immediate effects before the client gets its answer. */
	catch_up(server);
	flush_clients(server);
	return *answer < 0 ? *answer : status;
}

static int64_t serve_device(struct client *client, const struct call *call, char *body, size_t size,
			    int *answer)
{
	int rc;

	switch (call->kind) {
	case CALL_ATTACH:
		*answer = device_share(client->device);
		return MIN(*answer, 0);
	case CALL_IOCTL:
		release_closed_devices(client);
		rc = device_ioctl(client->device, call->value, body, size);
		*answer = body_create(&(struct iovec){ body, size }, 1);
		return *answer < 0 ? *answer : rc;
	case CALL_WRITE:
		return device_write(client->device, body, size);
	case CALL_READ:
		return device_read(client->device, call->value, answer);
	default:
		return -EPROTO;
	}
}

static int64_t dispatch(struct client *client, const struct call *call, char *body, size_t size,
			int *answer)
{
	struct device_file file;

	switch (call->kind) {
	case CALL_COMMAND:
		return run_command(client->server, body, size, answer);
	case CALL_LOOKUP:
		return look_up(client, body, size, &file, answer);
	case CALL_OPEN:
		return open_device(client, body, size, answer);
	default:
		return client->device ? serve_device(client, call, body, size, answer) : -EPROTO;
	}
}

static void serve_call(struct client *client, const struct call *call, const int fds[2])
{
	size_t size;
	char *body = call->version == CALL_VERSION ? body_load(fds[1], &size) : NULL;
	int answer = -1;
	int64_t value = body ? dispatch(client, call, body, size, &answer) : -EPROTO;

	call_answer(fds[0], value, answer);
	if (answer >= 0)
		close(answer);
	free(body);
}

/* Serves a write that the library expected to succeed, and for which it awaits no answer. */
static void serve_write(struct client *client, const void *umad, size_t size)
{
	ssize_t rc = client->device ? device_write(client->device, umad, size) : -EBADF;

	/* Such a write should fail only if the device was removed meanwhile. */
	if (rc < 0 && rc != -EIO && may_warn(client->server))
		log_warning("a client's write was refused after it had returned: %s",
			    strerror((int)-rc));
}

/* Returns false once the client has closed the connection. */
static bool serve_message(struct client *client, struct mmsghdr *header)
{
	void *message = header->msg_hdr.msg_iov->iov_base;
	int fds[2];

	call_descriptors(&header->msg_hdr, fds);
	catch_up(client->server);
	if (header->msg_len == sizeof(struct call))
		serve_call(client, message, fds);
	else if (header->msg_len)
		serve_write(client, message, header->msg_len);
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		if (fds[i] >= 0)
			close(fds[i]);
	return header->msg_len;
}

static void drop_client(struct client *client)
{
	if (client->device)
		device_close(client->device);
	event_free(client->readable);
	event_free(client->writable);
	close(client->fd);
	client->server->client_count--;
	LIST_REMOVE(client, link);
	free(client);
}

static void on_readable(evutil_socket_t fd, short what, void *client)
{
	struct inbox inbox;
	bool is_open = true;

	for (size_t i = 0; i < INBOX_SIZE; i++) {
		inbox.parts[i] = (struct iovec){ &inbox.messages[i], sizeof(inbox.messages[i]) };
		inbox.headers[i].msg_hdr =
			(struct msghdr){ .msg_iov = &inbox.parts[i],
					 .msg_iovlen = 1,
					 .msg_control = inbox.controls[i],
					 .msg_controllen = sizeof(inbox.controls[i]) };
	}

	/*
	 * Errors are ignored. The socket reports each only once, and what the client sent earlier
	 * can still be read.
	 */
	int count = recvmmsg(fd, inbox.headers, INBOX_SIZE, MSG_DONTWAIT, NULL);

	for (int i = 0; i < count; i++)
		is_open &= serve_message(client, &inbox.headers[i]);
	if (!is_open)
		drop_client(client);
}

static void on_writable(evutil_socket_t fd, short what, void *client)
{
	((struct client *)client)->full = false;
}

static bool admits(struct server *server, int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size))
		return false;
	if (peer.uid && peer.uid != geteuid()) {
		if (may_warn(server))
			log_warning("refused a client of user %u", peer.uid);
		return false;
	}
	if (server->client_count == server->max_clients && may_warn(server))
		log_warning("refused a client: %u are connected", server->client_count);
	return server->client_count < server->max_clients;
}

/* Returns a descriptor, or -1. */
static int accept_peer(struct server *server, int listening_fd)
{
	int fd = accept4(listening_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd < 0 || admits(server, fd))
		return fd;
	close(fd);
	return -1;
}

static void on_driver(evutil_socket_t listening_fd, short what, void *context)
{
	struct server *server = context;
	int fd = accept_peer(server, listening_fd);

	if (fd >= 0)
		raw_ports_add(server->raw_ports, fd);
}

static void on_connection(evutil_socket_t listening_fd, short what, void *context)
{
	struct server *server = context;
	int fd = accept_peer(server, listening_fd);

	if (fd < 0)
		return;

	struct client *client = xcalloc(1, sizeof(*client));

	client->server = server;
	client->fd = fd;
	client->readable = event_new(server->base, fd, EV_READ | EV_PERSIST, on_readable, client);
	client->writable = event_new(server->base, fd, EV_WRITE, on_writable, client);
	event_add(client->readable, NULL);
	LIST_INSERT_HEAD(&server->clients, client, link);
	server->client_count++;
}

static void on_signal(evutil_socket_t number, short what, void *server)
{
	((struct server *)server)->stopping = true;
}

static void on_timer(evutil_socket_t fd, short what, void *server)
{
	catch_up(server);
}

static void run_one_turn(struct server *server, struct event *timer)
{
	catch_up(server);
	raw_ports_run(server->raw_ports);
	flush_clients(server);

	uint64_t next_ns = sim_clock_next(sim_clock(server->emulation->sim));
	uint64_t now_ns = elapsed_ns(server);
	bool is_soon = next_ns < now_ns + SPIN_NS;

	if (!is_soon) {
		uint64_t wait_us = MIN(next_ns - now_ns, SIM_S(3600)) / 1000;

		event_add(timer, &(struct timeval){ wait_us / 1000000, wait_us % 1000000 });
	}
	event_base_loop(server->base, EVLOOP_ONCE | (is_soon ? EVLOOP_NONBLOCK : 0));
}

/* Raises the limit on descriptors, and returns how many clients fit, at two descriptors each. */
static unsigned make_room_for_clients(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	return MIN(SERVER_MAX_CLIENTS, (MAX(limit.rlim_cur, 2 * SPARE_FDS) - SPARE_FDS) / 2);
}

static struct event_base *create_base(void)
{
	struct event_config *config = event_config_new();

	event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER);

	struct event_base *base = event_base_new_with_config(config);

	event_config_free(config);
	return base;
}

int server_run(struct emulation *emulation, int listening_fd, int raw_fd, const char *greeting,
	       struct error *err)
{
	struct server server = { emulation, create_base(), .max_clients = make_room_for_clients() };

	if (!server.base)
		return error_set(err, -ENOMEM, "cannot create the event loop");

	struct event *timer = evtimer_new(server.base, on_timer, &server);
	struct event *events[] = {
		event_new(server.base, listening_fd, EV_READ | EV_PERSIST, on_connection, &server),
		event_new(server.base, raw_fd, raw_fd < 0 ? 0 : EV_READ | EV_PERSIST, on_driver,
			  &server),
		evsignal_new(server.base, SIGTERM, on_signal, &server),
		evsignal_new(server.base, SIGINT, on_signal, &server),
	};

	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		event_add(events[i], NULL);
	server.raw_ports = raw_ports_create(emulation, server.base);
	signal(SIGPIPE, SIG_IGN);
	puts(greeting);
	fflush(stdout);

	server.start_ns = elapsed_ns(&server);
	while (!server.stopping)
		run_one_turn(&server, timer);

	for (struct client *client = LIST_FIRST(&server.clients), *next; client; client = next) {
		next = LIST_NEXT(client, link);
		drop_client(client);
	}
	raw_ports_destroy(server.raw_ports);
	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		event_free(events[i]);
	event_free(timer);
	event_base_free(server.base);
	return 0;
}
