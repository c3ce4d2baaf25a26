#include "store/port_mark.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "store/document.h"
#include "util/alloc.h"

struct port_mark port_mark_read(const char *directory)
{
	char *path = xasprintf("%s/" PORT_MARK_FILE, directory), *text;
	struct port_mark mark = { 0 };
	struct error ignored;

	if (document_read(path, &text, &ignored) == 0 && text) {
		size_t length = strcspn(text, " ");

		mark.guid = strtoull(text + length, NULL, 16);
		snprintf(mark.name, sizeof(mark.name), "%.*s", (int)length, text);
	}
	free(text);
	free(path);
	return mark;
}

char *port_mark_encode(const struct port_mark *mark)
{
	return xasprintf("%s 0x%016" PRIx64 "\n", mark->name, mark->guid);
}

bool port_mark_has_name(const struct port_mark *mark, const char *name)
{
	size_t length = strlen(name);

	return !strncmp(mark->name, name, length) &&
	       (!mark->name[length] || mark->name[length] == ':');
}

/* With a `name`, only the state of that port or device counts. */
static int refuse_if_used(const char *directory, const char *name, struct error *err)
{
	struct port_mark mark = port_mark_read(directory);

	if (!mark.guid || (name && !port_mark_has_name(&mark, name)))
		return 0;
	return error_set(
		err, -EEXIST,
		"port %s keeps its state in %s, so give that as --state-dir, with its weftd "
		"stopped. For a port with no state, give a subdirectory named after it",
		mark.name, directory);
}

int port_mark_check_place(const char *path, struct error *err)
{
	if (port_mark_read(path).guid)
		return 0;

	char *parent = xstrdup(path);
	DIR *entries = opendir(path);

	for (size_t end = strlen(parent); end > 1 && parent[end - 1] == '/'; end--)
		parent[end - 1] = '\0';

	char *slash = strrchr(parent, '/');

	if (slash)
		*slash = '\0';

	int rc = refuse_if_used(slash ? parent : ".", slash ? slash + 1 : parent, err);

	for (const struct dirent *entry; rc == 0 && entries && (entry = readdir(entries));) {
		char *child = xasprintf("%s/%s", path, entry->d_name);

		if (entry->d_name[0] != '.')
			rc = refuse_if_used(child, NULL, err);
		free(child);
	}
	if (entries)
		closedir(entries);
	free(parent);
	return rc;
}
