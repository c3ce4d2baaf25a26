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

#include "ctl/table.h"
#include "util/alloc.h"

/* The links of the largest subnet take about a tenth of this. */
enum { MAX_ANSWER_MIB = 512 };
/* Of a stream. The longest refusal fits. */
enum { MAX_HEAD_BYTES = 16 * 1024 };

struct connection {
	const char *path;
	unsigned timeout_seconds;
	int fd;
	FILE *stream; /* Of `fd`, for connection_stream(). */

	size_t received;
	bool complete; /* The line's end has come. */
	int failure; /* An errno. */
};

static int explain(const struct connection *connection, int cause, struct error *err)
{
	const char *path = connection->path;

	switch (cause) {
	case ENOENT:
	case ECONNREFUSED:
		return error_set(err, -cause,
				 "weftd is not running: nothing listens on %s. " CONNECTION_ADVICE,
				 path);
	case EAGAIN:
		return error_set(
			err, -cause,
			"timed out: weftd, on %s, has been silent for %u s. See its log, or "
			"wait longer with --timeout",
			path, connection->timeout_seconds);
	case ECONNRESET:
		return error_set(err, -cause, "weftd, on %s, hung up before it had answered", path);
	case EFBIG:
		return error_set(err, -cause, "the answer on %s is longer than %d MiB", path,
				 MAX_ANSWER_MIB);
	default:
		return error_set(err, -cause, "cannot talk to weftd on %s: %s", path,
				 strerror(cause));
	}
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

static int connect_to_daemon(struct connection *connection, struct error *err)
{
	struct timeval timeout = { .tv_sec = connection->timeout_seconds };
	struct sockaddr_un address;

	if (make_address(connection->path, &address, err))
		return -ENAMETOOLONG;

	int fd = connection->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	/* The timeout for sending also covers connect(). */
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) ||
	    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) ||
	    connect(fd, (struct sockaddr *)&address, sizeof(address)))
		return explain(connection, errno, err);
	return 0;
}

/* The daemon spells names in printable ASCII, and any argument is valid JSON that way. */
static json_t *word_json(const char *word)
{
	char *printable = printable_copy(word);
	json_t *value = json_string(printable);

	free(printable);
	return value;
}

static void send_request(int fd, char *const *words, size_t count)
{
	json_t *args = json_array();

	for (size_t i = 1; i < count; i++)
		json_array_append_new(args, word_json(words[i]));

	json_t *request = json_pack("{s:o, s:o}", "command", word_json(words[0]), "args", args);
	char *text = json_dumps(request, JSON_COMPACT);
	char *line = xasprintf("%s\n", text);

	/* If this fails, reading tells why: a daemon that hangs up early leaves its refusal. */
	send(fd, line, strlen(line), MSG_NOSIGNAL);
	free(line);
	free(text);
	json_decref(request);
}

/* Feeds jansson one line. */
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

/* Takes over what jansson made of the connection's bytes, and returns it if it is an object. */
static json_t *checked(const struct connection *connection, json_t *answer, const json_error_t *why,
		       struct error *err)
{
	if (connection->failure)
		explain(connection, connection->failure, err);
	else if (!json_is_object(answer))
		error_format(err, "what answers on %s is not weftd: %s", connection->path,
			     answer ? "it sent a list" : why->text);
	else
		return answer;
	json_decref(answer);
	return NULL;
}

static json_t *read_answer(struct connection *connection, struct error *err)
{
	json_error_t why;

	return checked(connection, json_load_callback(receive, connection, 0, &why), &why, err);
}

json_t *connection_ask(const char *socket_path, unsigned timeout_seconds, char *const *words,
		       size_t count, struct error *err)
{
	struct connection connection = {
		.path = socket_path,
		.timeout_seconds = timeout_seconds,
		.fd = -1,
	};
	json_t *answer = NULL;

	if (connect_to_daemon(&connection, err) == 0) {
		send_request(connection.fd, words, count);
		answer = read_answer(&connection, err);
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

/* Given more at a time, jansson would keep what follows the item. */
static size_t receive_byte(void *buffer, size_t size, void *connection)
{
	int byte = next_byte(connection);

	*(char *)buffer = (char)byte;
	return byte != EOF;
}

/* Reads up to where the list begins, and closes that; or else the whole line, as of a refusal. */
static json_t *read_head(struct connection *connection, const char *list, struct error *err)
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
	return checked(connection, json_loadb(text, length, 0, &why), &why, err);
}

static bool read_items(struct connection *connection, const struct item_taker *taker,
		       struct error *err)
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

		item = checked(connection, item, &why, err);

		bool is_taken = item && taker->take(taker->arg, item, err) == 0;

		json_decref(item);
		if (!is_taken)
			return false;
		connection->received = 0;
	}
	if (mark != ']')
		explain(connection, connection->failure ?: EBADMSG, err);
	return mark == ']';
}

json_t *connection_stream(const char *socket_path, unsigned timeout_seconds, char *command,
			  const struct item_taker *taker, struct error *err)
{
	struct connection connection = { socket_path, timeout_seconds, .fd = -1 };

	if (connect_to_daemon(&connection, err)) {
		if (connection.fd >= 0)
			close(connection.fd);
		return NULL;
	}
	send_request(connection.fd, &command, 1);
	connection.stream = fdopen(connection.fd, "r");
	assert(connection.stream);

	json_t *answer = read_head(&connection, taker->list, err);

	if (json_object_get(answer, taker->list) && !read_items(&connection, taker, err)) {
		json_decref(answer);
		answer = NULL;
	}
	fclose(connection.stream);
	return answer;
}
