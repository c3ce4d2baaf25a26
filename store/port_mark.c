#include "store/port_mark.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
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

/* `root` or a directory within it, for the caller to free; NULL if none is marked so. */
static char *find_marked(const char *root, uint64_t guid)
{
	DIR *entries = opendir(root);
	char *found = NULL;

	if (!entries)
		return NULL;
	for (const struct dirent *entry; !found && (entry = readdir(entries));) {
		if (!strcmp(entry->d_name, ".."))
			continue;
		found = strcmp(entry->d_name, ".") != 0 ? xasprintf("%s/%s", root, entry->d_name)
							: xstrdup(root);
		if (port_mark_read(found).guid != guid) {
			free(found);
			found = NULL;
		}
	}
	closedir(entries);
	return found;
}

int port_mark_check(const char *directory, bool is_instance, uint64_t guid, struct error *err)
{
	if (port_mark_read(directory).guid == guid)
		return 0;

	char *copy = xstrdup(directory);
	char *other = find_marked(is_instance ? dirname(copy) : copy, guid);
	int rc = 0;

	if (other)
		rc = error_set(err, -EEXIST,
			       "the state of port %s is in %s, not in %s. Run the weftd that has "
			       "it; or stop that one and move its files here; or, to start without "
			       "them, delete %s/" PORT_MARK_FILE,
			       port_mark_read(other).name, other, directory, other);
	free(other);
	free(copy);
	return rc;
}
