#include "ctl/export/export_opensm.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ctl/request.h"
#include "fabric/plan.h"
#include "util/alloc.h"

/* The names are fixed here, so that no answer from the socket can choose which file is written. */
static const struct {
	const char *name;
	const char *link; /* A symbolic link, with the name that ibdmchk reads by default. */
} files[] = {
	{ .name = "guid2lid" },		 { .name = "guid2mkey" },
	{ .name = "neighbors" },	 { .name = "opensm-sa.dump" },
	{ .name = "partitions.conf" },	 { "opensm-subnet.lst", "subnet.lst" },
	{ "opensm.fdbs", "osm.fdbs" },	 { "opensm.mcfdbs", "osm.mcfdbs" },
	{ .name = "opensm-sl2vl.dump" },
};

struct export
{
	const char *path;
	/*
	 * Locked with flock(), so that no other export writes the same temporary files. It is -1
	 * until the first part arrives.
	 */
	int directory;
	FILE *drafts[ARRAY_SIZE(files)];
};

struct draft_name {
	char text[32];
};

/*
 * A temporary file has the same name in every run, so that the leftovers of interrupted runs do not
 * accumulate.
 */
static struct draft_name draft_of(const char *name)
{
	struct draft_name draft;

	snprintf(draft.text, sizeof(draft.text), ".%s.new", name);
	return draft;
}

static int refuse(const struct export *export, const char *action, const char *name,
		  struct error *err)
{
	int cause = errno;

	return error_set(err, -cause, "cannot %s %s/%s: %s", action, export->path, name,
			 strerror(cause));
}

static void remove_drafts(const struct export *export)
{
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		unlinkat(export->directory, draft_of(files[i].name).text, 0);
		if (files[i].link)
			unlinkat(export->directory, draft_of(files[i].link).text, 0);
	}
}

static int lock_directory(struct export *export, struct error *err)
{
	if (mkdir(export->path, 0700) && errno != EEXIST)
		return refuse(export, "create", "", err);

	int fd = open(export->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return refuse(export, "open", "", err);
	if (flock(fd, LOCK_EX | LOCK_NB) == 0) {
		export->directory = fd;
		return 0;
	}

	int rc = errno == EWOULDBLOCK
			 ? error_set(err, -EBUSY, "another program has locked %s", export->path)
			 : refuse(export, "lock", "", err);

	close(fd);
	return rc;
}

static int begin(struct export *export, struct error *err)
{
	int rc = lock_directory(export, err);

	if (rc)
		return rc;
	remove_drafts(export);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		int fd = openat(export->directory, draft_of(files[i].name).text,
				O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

		export->drafts[i] = fd < 0 ? NULL : fdopen(fd, "w");
		if (!export->drafts[i])
			return refuse(export, "create", files[i].name, err);
		if (files[i].link &&
		    symlinkat(files[i].name, export->directory, draft_of(files[i].link).text))
			return refuse(export, "create", files[i].link, err);
	}
	return 0;
}

static unsigned hex_value(char digit)
{
	return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

/*
 * Writes an LFT in the format of opensm.fdbs. There can be 200 million such lines, for which
 * fprintf() would take half a minute.
 */
static void write_routes(FILE *out, const char *ports)
{
	static const char digits[] = "0123456789ABCDEF";
	char line[] = "0xLLLL : PPP\n";

	for (unsigned lid = 0; ports[0] && ports[1]; lid++, ports += 2) {
		unsigned port = hex_value(ports[0]) << 4 | hex_value(ports[1]);

		if (port == NO_ROUTE)
			continue;
		for (unsigned i = 0; i < 4; i++)
			line[5 - i] = digits[lid >> 4 * i & 0xf];
		for (unsigned i = 0; i < 3; i++, port /= 10)
			line[11 - i] = digits[port % 10];
		fwrite_unlocked(line, 1, sizeof(line) - 1, out);
	}
}

static int take_part(void *arg, json_t *part, struct error *err)
{
	struct export *export = arg;
	const char *name = "", *text = "", *ports = "";
	size_t i = 0;

	bool is_part = !json_unpack(part, "{s:s, s:s, s?s}", "file", &name, "text", &text, "ports",
				    &ports);

	while (i < ARRAY_SIZE(files) && strcmp(name, files[i].name) != 0)
		i++;
	if (!is_part || i == ARRAY_SIZE(files) || ports[strspn(ports, "0123456789abcdef")])
		return error_set(err, -EPROTO, "weftd sent something that is no part of a file");

	int rc = export->directory < 0 ? begin(export, err) : 0;

	if (rc)
		return rc;
	fputs(text, export->drafts[i]);
	write_routes(export->drafts[i], ports);
	return ferror(export->drafts[i]) ? refuse(export, "write", name, err) : 0;
}

static int put_in_place(const struct export *export, const char *name, struct error *err)
{
	if (name && renameat(export->directory, draft_of(name).text, export->directory, name))
		return refuse(export, "replace", name, err);
	return 0;
}

static int commit(const struct export *export, struct error *err)
{
	if (export->directory < 0)
		return error_set(err, -EPROTO, "weftd sent no file");
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		if (fflush(export->drafts[i]) || fsync(fileno(export->drafts[i])))
			return refuse(export, "write", files[i].name, err);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		int rc = put_in_place(export, files[i].name, err)
				 ?: put_in_place(export, files[i].link, err);

		if (rc)
			return rc;
	}
	return fsync(export->directory) ? refuse(export, "write", "", err) : 0;
}

static void release(const struct export *export)
{
	if (export->directory < 0)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		if (export->drafts[i])
			fclose(export->drafts[i]);
	remove_drafts(export);
	close(export->directory);
}

static void sum_up(const struct invocation *invocation, json_t *answer)
{
	json_t *names = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		json_array_append_new(names, json_string(files[i].name));
	json_object_del(answer, "parts");
	json_object_set_new(answer, "files", names);
	invocation_warn(invocation, answer);
	if (!json_is_true(json_object_get(answer, "at_rest")))
		fputs("weftctl: the fabric did not come to rest, so the switches may hold other "
		      "tables than the dumps show\n",
		      invocation->errors);
}

json_t *export_opensm(const struct invocation *invocation, const char *directory)
{
	struct export export = { directory, .directory = -1 };
	json_t *answer = request_stream(invocation->socket, invocation->timeout_seconds, "opensm",
					&(struct item_taker){ "parts", take_part, &export });
	struct error err;
	int rc = is_error(answer) ? 0 : commit(&export, &err);

	if (rc) {
		json_decref(answer);
		answer = error_from_errno(rc, &err);
	}
	if (!is_error(answer))
		sum_up(invocation, answer);
	release(&export);
	return answer;
}
