#include "ctl/connection.h"

#include <assert.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

#include "util/alloc.h"

/* The answer to `weftctl links` on the largest subnet takes about a tenth of this limit. */
enum { MAX_ANSWER_MIB = 512 };
/* The limit on the part of a streamed answer that precedes its list. The longest error fits. */
enum { MAX_HEAD_BYTES = 16 * 1024 };

struct connection {
	const char *path;
	unsigned timeout_seconds;
	int fd;
	FILE *stream; /* Wraps `fd`, in connection_stream() only. */

	size_t received;
	bool complete; /* The answer's newline has arrived. */
	int failure; /* The errno that ended the connection, or 0. */
};

/* Returns the error for a failure of the connection. `cause` is an errno. */
static json_t *explain(const struct connection *connection, int cause)
{
	const char *path = connection->path;
	enum error_code code =
		error_code_of_errno(-cause) == ERROR_DENIED ? ERROR_DENIED : ERROR_NO_DAEMON;
	struct error err;

	switch (cause) {
	case ENOENT:
	case ECONNREFUSED:
		error_format(&err,
			     "weftd is not running: nothing listens on %s. " CONNECTION_ADVICE,
			     path);
		break;
	case EAGAIN:
		code = error_set(
			&err, ERROR_TIMEOUT,
			"timed out: weftd, on %s, has been silent for %u s. See its log, or "
			"wait longer with --timeout",
			path, connection->timeout_seconds);
		break;
	case ECONNRESET:
		code = error_set(&err, ERROR_FAILED, "weftd, on %s, hung up before it had answered",
				 path);
		break;
	case EFBIG:
		code = error_set(&err, ERROR_LIMIT, "the answer on %s is longer than %d MiB", path,
				 MAX_ANSWER_MIB);
		break;
	default:
		error_format(&err, "cannot talk to weftd on %s: %s", path, strerror(cause));
	}
	return error_json(code, err.text);
}

static int make_address(const char *path, struct sockaddr_un *address, struct error *err)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	if (strlen(path) >= sizeof(address->sun_path))
		return error_set(err, -ENAMETOOLONG,
				 "the socket's path is too long (at most %zu bytes): %s",
				 sizeof(address->sun_path) - 1, path);
	snprintf(address->sun_path, sizeof(address->sun_path), "%s", path);
	return 0;
}

bool connection_is_refused(const char *socket_path)
{
	struct sockaddr_un address;
	struct error too_long;

	if (make_address(socket_path, &address, &too_long))
		return false;

	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return false;

	int cause = connect(fd, (struct sockaddr *)&address, sizeof(address)) ? errno : 0;

	close(fd);
	return cause == ECONNREFUSED || cause == ENOENT;
}

/* Returns an error, or NULL once it is connected. */
static json_t *connect_to_daemon(struct connection *connection)
{
	struct timeval timeout = { .tv_sec = connection->timeout_seconds };
	struct sockaddr_un address;
	struct error err;

	if (make_address(connection->path, &address, &err))
		return error_json(ERROR_LIMIT, err.text);

	int fd = connection->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	/* On a unix socket, SO_SNDTIMEO also limits connect(). */
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) ||
	    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) ||
	    connect(fd, (struct sockaddr *)&address, sizeof(address)))
		return explain(connection, errno);
	return NULL;
}

static void send_request(int fd, const char *command, const json_t *args)
{
	json_t *request = json_pack("{s:s, s:O*}", "command", command, "args",
				    json_object_size(args) ? args : NULL);
	char *text = json_dumps(request, JSON_COMPACT);
	char *line = xasprintf("%s\n", text);

	/*
	 * A failure to send is ignored. A daemon that hangs up early sends its reason first, and
	 * the read that follows gets that.
	 */
	send(fd, line, strlen(line), MSG_NOSIGNAL);
	free(line);
	free(text);
	json_decref(request);
}

/* jansson's read callback. It reports the end of input once a newline has arrived. */
static size_t receive(void *buffer, size_t size, void *arg)
{
	struct connection *connection = arg;
	ssize_t got;

	if (connection->complete || connection->failure)
		return 0;
	got = TEMP_FAILURE_RETRY(recv(connection->fd, buffer, size, 0));
	if (got <= 0) {
		connection->failure = got ? errno : ECONNRESET;
		return 0;
	}
	connection->received += got;
	if (connection->received > (size_t)MAX_ANSWER_MIB << 20)
		connection->failure = EFBIG;
	connection->complete = memchr(buffer, '\n', got);
	return got;
}

/*
 * Takes ownership of `answer`. Returns it if it is an object and the connection has not failed, and
 * otherwise returns an error.
 */
static json_t *checked(const struct connection *connection, json_t *answer, const json_error_t *why)
{
	struct error err;

	/* A daemon of 0.1.0 gives its errors no code. */
	if (is_error(answer) && !json_is_string(json_object_get(answer, "code")))
		json_object_set_new(answer, "code", json_string(error_code_name(ERROR_FAILED)));
	if (!connection->failure && json_is_object(answer))
		return answer;
	if (connection->failure) {
		json_decref(answer);
		return explain(connection, connection->failure);
	}
	error_format(&err, "what answers on %s is not weftd: %s", connection->path,
		     answer ? "it sent a list" : why->text);
	json_decref(answer);
	return error_json(ERROR_NO_DAEMON, err.text);
}

static json_t *read_answer(struct connection *connection)
{
	json_error_t why;

	return checked(connection, json_load_callback(receive, connection, 0, &why), &why);
}

json_t *connection_ask(const char *socket_path, unsigned timeout_seconds, const char *command,
		       const json_t *args)
{
	struct connection connection = {
		.path = socket_path,
		.timeout_seconds = timeout_seconds,
		.fd = -1,
	};
	json_t *answer = connect_to_daemon(&connection);

	if (!answer) {
		send_request(connection.fd, command, args);
		answer = read_answer(&connection);
	}
	if (connection.fd >= 0)
		close(connection.fd);
	return answer;
}

/* Streams */

static int next_byte(struct connection *connection)
{
	int byte = getc_unlocked(connection->stream);

	if (byte == EOF)
		connection->failure = ferror(connection->stream) ? errno : ECONNRESET;
	else if (++connection->received > (size_t)MAX_ANSWER_MIB << 20)
		connection->failure = EFBIG;
	return connection->failure ? EOF : byte;
}

/*
 * Feeds jansson one byte at a time, since it would swallow whatever follows the item in a larger
 * buffer.
 */
static size_t receive_byte(void *buffer, size_t size, void *connection)
{
	int byte = next_byte(connection);

	*(char *)buffer = (char)byte;
	return byte != EOF;
}

/*
 * Reads the answer up to the start of its list, and parses it as if the list were empty. An answer
 * that has no list, such as an error, is read whole.
 */
static json_t *read_head(struct connection *connection, const char *list)
{
	char text[MAX_HEAD_BYTES + sizeof("]}")], *opening = xasprintf("\"%s\":[", list);
	size_t length = 0, tail = strlen(opening);
	json_error_t why;

	for (int byte; length < MAX_HEAD_BYTES && (byte = next_byte(connection)) != EOF;) {
		text[length++] = (char)byte;
		if (byte == '\n')
			break;
		if (length >= tail && !memcmp(text + length - tail, opening, tail)) {
			length = stpcpy(text + length, "]}") - text;
			break;
		}
	}
	free(opening);
	return checked(connection, json_loadb(text, length, 0, &why), &why);
}

/* Returns an error, or NULL once every item has been taken. */
static json_t *read_items(struct connection *connection, const struct item_taker *taker)
{
	int mark = next_byte(connection);

	if (mark == '{') {
		ungetc(mark, connection->stream);
		mark = ',';
	}
	for (; mark == ','; mark = next_byte(connection)) {
		json_error_t why;
		json_t *item =
			json_load_callback(receive_byte, connection, JSON_DISABLE_EOF_CHECK, &why);

		item = checked(connection, item, &why);
		if (is_error(item))
			return item;

		struct error err;
		int rc = taker->take(taker->arg, item, &err);

		json_decref(item);
		if (rc < 0)
			return error_from_errno(rc, &err);
		connection->received = 0;
	}
	return mark == ']' ? NULL : explain(connection, connection->failure ?: EBADMSG);
}

json_t *connection_stream(const char *socket_path, unsigned timeout_seconds, const char *command,
			  const struct item_taker *taker)
{
	struct connection connection = { socket_path, timeout_seconds, .fd = -1 };
	json_t *error = connect_to_daemon(&connection);

	if (error) {
		if (connection.fd >= 0)
			close(connection.fd);
		return error;
	}
	send_request(connection.fd, command, NULL);
	connection.stream = fdopen(connection.fd, "r");
	assert(connection.stream);

	json_t *answer = read_head(&connection, taker->list);

	if (json_object_get(answer, taker->list) && (error = read_items(&connection, taker))) {
		json_decref(answer);
		answer = error;
	}
	fclose(connection.stream);
	return answer;
}
