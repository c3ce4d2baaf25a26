#include "store/port_mark.h"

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
