/* Each line has a host's port GUID, its switch's GUID, and the switch's port number. */
#include "daemon/manager/host_places.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fabric/fabric.h"
#include "util/alloc.h"
#include "util/log.h"

#define DOCUMENT "host-places"
#define LONGEST_LINE "0x0123456789abcdef 0x0123456789abcdef 254\n"

static bool take_line(struct guid2lid *guid2lid, char *line)
{
	uint64_t port_guid = strtoull(line, &line, 16), switch_guid = strtoull(line, &line, 16);
	unsigned long number = strtoul(line, &line, 10);

	if (*line || !number || number > NODE_MAX_PORTS)
		return false;
	guid2lid_set_place(guid2lid, port_guid, (struct host_place){ switch_guid, number });
	return true;
}

void host_places_load(struct guid2lid *guid2lid, const struct store *store)
{
	unsigned damaged = 0;
	struct error err;
	char *text = NULL;

	if (store_read(store, DOCUMENT, &text, &err) < 0)
		log_warning("%s; hosts that are off get their routes when they appear", err.text);
	for (char *rest = text, *line; (line = strsep(&rest, "\r\n"));)
		damaged += *line && !take_line(guid2lid, line);
	if (damaged)
		log_warning("ignored %u damaged lines of " DOCUMENT " in the state directory",
			    damaged);
	free(text);
	guid2lid->places_changed = damaged;
}

struct store_write *host_places_collect(const struct guid2lid *guid2lid)
{
	char *text = xcalloc(guid2lid->count + 1, sizeof(LONGEST_LINE)), *end = text;

	for (size_t i = 0; i < guid2lid->count; i++) {
		const struct lid_lease *lease = &guid2lid->leases[i];

		if (lease->place.number)
			end += snprintf(end, sizeof(LONGEST_LINE),
					"0x%016" PRIx64 " 0x%016" PRIx64 " %u\n", lease->port_guid,
					lease->place.switch_guid, lease->place.number);
	}
	return store_document(DOCUMENT, text);
}
