/*
 * libevent 2.1 limits neither the number of connections nor their total duration, and it shows us a
 * connection only when its first request is complete. To enforce limits, on_connection() notes each
 * client when libevent asks for a bufferevent. on_timer() then finds the client's
 * evhttp_connection, later in the same turn of the loop.
 */
#include "daemon/http/metrics_server.h"

#include <assert.h>
#include <errno.h>
#include <event2/bufferevent.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "config/listen_address.h"
#include "daemon/http/metrics.h"
#include "daemon/loop.h"
#include "util/alloc.h"
#include "util/log.h"

#define NOT_SERVED "metrics-not-served"

struct client {
	TAILQ_ENTRY(client) link;
	struct metrics_server *server;
	struct bufferevent *stream;
	struct evhttp_connection *connection; /* NULL until on_timer() has first run. */
	struct event *timer;
	/* Both are NULL unless a response is being sent. */
	struct evhttp_request *request;
	struct scrape *scrape;
};

struct metrics_server {
	struct event_base *base;
	struct manager *manager;
	struct evhttp *http; /* NULL, as is `address`, while the server is not listening. */
	char *address;
	struct evconnlistener *listener; /* Belongs to `http`. */
	TAILQ_HEAD(, client) clients; /* Oldest first. */
	unsigned client_count, scrape_count;
};

static void end_scrape(struct client *client)
{
	client->server->scrape_count -= client->scrape != NULL;
	scrape_destroy(client->scrape);
	client->scrape = NULL;
	client->request = NULL;
}

static void forget(struct client *client)
{
	end_scrape(client);
	TAILQ_REMOVE(&client->server->clients, client, link);
	client->server->client_count--;
	loop_free(client->timer);
	free(client);
}

static void on_closed(struct evhttp_connection *connection, void *context)
{
	struct client *client = context;

	loop_note_callback();
	/* When the peer hangs up, libevent detaches an unfinished request, and we must free it. */
	if (client->request && !evhttp_request_get_connection(client->request))
		evhttp_request_free(client->request);
	forget(client);
}

/*
 * Closes the oldest connection that is not being answered, so that idle connections cannot lock
 * Prometheus out.
 */
static void make_room(struct metrics_server *server)
{
	struct client *client;

	TAILQ_FOREACH (client, &server->clients, link)
		if (client->connection && !client->scrape) {
			evhttp_connection_free(client->connection);
			return;
		}
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
	struct client *client = context;
	struct metrics_server *server = client->server;
	void *connection;

	if (client->connection) {
		evhttp_connection_free(client->connection);
		return;
	}
	bufferevent_getcb(client->stream, NULL, NULL, NULL, &connection);
	client->connection = connection;
	evhttp_connection_set_closecb(connection, on_closed, client);
	loop_start_timer(client->timer, SECONDS(METRICS_REQUEST_PATIENCE_S));
	evconnlistener_enable(server->listener);
	if (server->client_count > METRICS_MAX_CLIENTS)
		make_room(server);
}

static struct bufferevent *on_connection(struct event_base *base, void *context)
{
	struct metrics_server *server = context;
	struct client *client = xcalloc(1, sizeof(*client));

	loop_note_callback();
	client->server = server;
	client->stream = bufferevent_socket_new(base, -1, 0);
	assert(client->stream);
	/* libevent keeps reading while it responds, so the input buffer needs a limit. */
	bufferevent_setwatermark(client->stream, EV_READ, 0, (size_t)2 * METRICS_MAX_HEADER_BYTES);
	client->timer = loop_timer(base, on_timer, client);
	event_active(client->timer, EV_TIMEOUT, 0);
	TAILQ_INSERT_TAIL(&server->clients, client, link);
	server->client_count++;
	/*
	 * Accept one connection in each turn of the loop; libevent would keep accepting for as long
	 * as connections arrive. on_timer() enables the listener again.
	 */
	evconnlistener_disable(server->listener);
	return client->stream;
}

/* libevent calls this again when the socket has accepted the whole of the previous piece. */
static void send_piece(struct evhttp_connection *connection, void *context)
{
	struct client *client = context;
	struct evhttp_request *request = client->request;
	struct evbuffer *piece = evbuffer_new();

	loop_note_callback();
	assert(piece);

	bool last = scrape_write_piece(client->scrape, piece);

	evhttp_send_reply_chunk_with_cb(request, piece, last ? NULL : send_piece, client);
	evbuffer_free(piece);
	if (last) {
		end_scrape(client);
		evhttp_send_reply_end(request);
	}
}

static void start_scrape(struct client *client, struct evhttp_request *request, bool with_ports)
{
	struct evkeyvalq *headers = evhttp_request_get_output_headers(request);

	client->request = request;
	client->scrape = scrape_create(client->server->manager, with_ports);
	client->server->scrape_count++;
	loop_start_timer(client->timer, SECONDS(METRICS_SCRAPE_PATIENCE_S));
	evhttp_add_header(headers, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
	evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
	evhttp_add_header(headers, "Connection", "close");
	evhttp_send_reply_start(request, HTTP_OK, "OK");
	send_piece(client->connection, client);
}

static void on_request(struct evhttp_request *request, void *context)
{
	struct metrics_server *server = context;
	const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request)) ?: "";
	bool with_ports = !strcmp(path, "/metrics");
	struct client *client;

	loop_note_callback();
	TAILQ_FOREACH (client, &server->clients, link)
		if (client->connection == evhttp_request_get_connection(request))
			break;
	assert(client);
	if (!with_ports && strcmp(path, "/metrics/manager") != 0)
		evhttp_send_error(request, HTTP_NOTFOUND, "Not Found: try /metrics");
	else if (with_ports && server->scrape_count >= METRICS_MAX_SCRAPES)
		evhttp_send_error(request, HTTP_SERVUNAVAIL, "Too Many Scrapes At Once");
	else
		start_scrape(client, request, with_ports);
}

static void stop_listening(struct metrics_server *server)
{
	if (!server->http)
		return;
	evhttp_free(server->http);
	for (struct client *client = TAILQ_FIRST(&server->clients), *next; client; client = next) {
		next = TAILQ_NEXT(client, link);
		forget(client);
	}
	free(server->address);
	server->http = NULL;
	server->address = NULL;
}

static int start_listening(struct metrics_server *server, const char *text)
{
	union socket_address address;

	if (!listen_address_read(text, &address))
		return -EINVAL;
	server->listener = evconnlistener_new_bind(
		server->base, NULL, NULL,
		LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE, -1, &address.any,
		address.any.sa_family == AF_INET ? sizeof(address.v4) : sizeof(address.v6));
	if (!server->listener)
		return -errno;
	server->address = xstrdup(text);
	server->http = evhttp_new(server->base);
	assert(server->http);
	evhttp_set_allowed_methods(server->http, EVHTTP_REQ_GET);
	evhttp_set_max_headers_size(server->http, METRICS_MAX_HEADER_BYTES);
	evhttp_set_max_body_size(server->http, 0);
	evhttp_set_bevcb(server->http, on_connection, server);
	evhttp_set_gencb(server->http, on_request, server);
	evhttp_bind_listener(server->http, server->listener);
	log_info("serving metrics at http://%s/metrics", text);
	return 0;
}

void metrics_server_listen(struct metrics_server *server, const char *address)
{
	struct problems *problems = manager_problems(server->manager);

	if (server->address && !strcmp(server->address, address))
		return;
	stop_listening(server);

	int rc = *address ? start_listening(server, address) : 0;

	if (rc)
		problems_raise(problems, NOT_SERVED, 0, "cannot serve metrics on %s: %s", address,
			       strerror(-rc));
	else
		problems_clear_kind(problems, NOT_SERVED);
}

struct metrics_server *metrics_server_create(struct event_base *base, struct manager *manager)
{
	struct metrics_server *server = xcalloc(1, sizeof(*server));

	server->base = base;
	server->manager = manager;
	TAILQ_INIT(&server->clients);
	return server;
}

void metrics_server_destroy(struct metrics_server *server)
{
	if (!server)
		return;
	stop_listening(server);
	free(server);
}
