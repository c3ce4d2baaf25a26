#include "sim/program/client.h"

#include <stdlib.h>
#include <unistd.h>

#include "sim/program/protocol.h"
#include "sim/program/request.h"

static json_t *take_result(int body)
{
	size_t size;
	char *text = body_load(body, &size);
	json_t *result = text ? json_loadb(text, size, 0, NULL) : NULL;

	free(text);
	if (body >= 0)
		close(body);
	return result;
}

int client_ask(const char *socket, const char *const *words, json_t **result, struct error *err)
{
	struct iovec parts[1 + COMMAND_MAX_ARGS];
	int count = 0, body, fd = call_connect(socket);

	*result = NULL;
	if (fd == -ENOENT || fd == -ECONNREFUSED)
		return error_set(err, fd, "no server is on %s; start one with weftsim serve",
				 socket);
	if (fd < 0)
		return error_set(err, fd, "cannot connect to %s: %s", socket, strerror(-fd));
	for (; words[count]; count++)
		parts[count] = (struct iovec){ (void *)words[count], strlen(words[count]) + 1 };

	int status = (int)call_server(fd, CALL_COMMAND, 0, parts, count, &body);

	close(fd);
	*result = take_result(body);
	if (status == -EPROTO)
		return error_set(err, status, "the server on %s is of another version", socket);
	if (status < 0 || !*result)
		return error_set(err, -EPIPE, "the server on %s gave no answer", socket);
	if (!status)
		return 0;
	return error_set(err, status == exit_status(WRONG_USAGE) ? WRONG_USAGE : -EINVAL, "%s",
			 json_string_value(json_object_get(*result, "error")) ?: "refused");
}

static void print_field(const char *indent, const char *key, const json_t *value)
{
	enum { WIDTH = 32 };
	int width = WIDTH - (int)strlen(indent);

	if (json_is_string(value))
		printf("%s%s: %s\n", indent, key, json_string_value(value));
	else
		printf("%s%-*s%12" JSON_INTEGER_FORMAT "\n", indent, width, key,
		       json_integer_value(value));
}

static void print_fields(json_t *result)
{
	const char *key, *inner_key;
	json_t *value, *inner;

	json_object_foreach (result, key, value) {
		if (json_is_object(value))
			puts(key);
		else
			print_field("", key, value);
		json_object_foreach (value, inner_key, inner)
			print_field("  ", inner_key, inner);
	}
}

static void print_receivers(json_t *receivers)
{
	const char *name, *guid;
	int port, copies;

	if (!json_array_size(receivers))
		puts("nobody receives it");
	for (size_t i = 0; i < json_array_size(receivers); i++)
		if (!json_unpack(json_array_get(receivers, i), "{ss si ss si}", "name", &name,
				 "port", &port, "guid", &guid, "copies", &copies))
			printf("%s:%d (%s) receives %d\n", name, port, guid, copies);
}

static void print_audit(json_t *covered)
{
	static const char verdict[] =
		"every link is Active, every LID is reached, and there is no loop";
	int whole, switches, all_switches, hosts, all_hosts;
	const char *from;

	if (json_unpack(covered, "{sb ss si si si si}", "whole", &whole, "from", &from, "switches",
			&switches, "all_switches", &all_switches, "hosts", &hosts, "all_hosts",
			&all_hosts))
		return;
	if (whole)
		printf("sound: %s\n", verdict);
	else
		printf("only a part is cabled to %s; there, %s\n", from, verdict);
	printf("covered: %d of %d switches, %d of %d hosts\n", switches, all_switches, hosts,
	       all_hosts);
}

void client_print(json_t *result)
{
	const char *topology = json_string_value(json_object_get(result, "topology"));
	json_t *receivers = json_object_get(result, "receivers");

	if (topology)
		fputs(topology, stdout);
	else if (receivers)
		print_receivers(receivers);
	else if (json_object_get(result, "covered"))
		print_audit(json_object_get(result, "covered"));
	else
		print_fields(result);
}
