#include "fabric/affected_ports.h"

#include <string.h>

#include "fabric/names.h"
#include "util/alloc.h"

/* No further name is begun beyond either limit. The longest label still fits after the second. */
enum { MOST_NAMES = 8, MOST_BYTES = 400 };

void affected_ports_add(struct affected_ports *affected, uint32_t port)
{
	GROW(affected->ports, affected->capacity, affected->count + 1);
	affected->ports[affected->count++] = port;
}

struct error affected_ports_names(const struct affected_ports *affected,
				  const struct fabric *fabric)
{
	struct error names = { "" };
	size_t named = 0;

	if (affected->count == 1) {
		error_format(&names, "%s", port_label(fabric, affected->ports[0]).text);
		return names;
	}
	for (; named < affected->count && named < MOST_NAMES && strlen(names.text) < MOST_BYTES;
	     named++) {
		const struct port *port = &fabric->ports[affected->ports[named]];

		error_format(&names, "%s%s%s", names.text, named ? ", " : "",
			     node_name(fabric, port->node).text);
		if (port->number)
			error_format(&names, "%s:%u", names.text, port->number);
	}
	if (named < affected->count)
		error_format(&names, "%s and %zu more", names.text, affected->count - named);
	return names;
}

struct problem_places affected_ports_places(const struct affected_ports *affected,
					    const struct fabric *fabric)
{
	struct problem_places places = { 0 };

	for (size_t i = 0; i < affected->count; i++)
		problem_places_add_port(&places, fabric, affected->ports[i]);
	return places;
}
