#include "daemon/link_events.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "store/event_subjects.h"
#include "util/alloc.h"

struct link_event {
	bool is_switch, is_up;
	bool is_folded; /* The link is part of a switch's event. */
	uint64_t subject;
	int64_t time_us;
	char *message;
	struct history_end from, to; /* The event owns the names. */
	/* For a switch: the links that are part of its event. */
	struct event_subjects peers;
	unsigned link_count;
};

struct history_end event_end(const struct fabric *fabric, uint32_t port, struct label *name)
{
	*name = node_name(fabric, fabric->ports[port].node);
	return (struct history_end){ .guid = fabric_node_of(fabric, port)->guid,
				     .port_guid = fabric_guid_of(fabric, port),
				     .name = name->text,
				     .port = fabric->ports[port].number };
}

static struct history_end copy_end(const struct fabric *fabric, uint32_t port)
{
	struct label name;
	struct history_end end = event_end(fabric, port, &name);

	end.name = xstrdup(end.name);
	return end;
}

static void describe_link(struct link_event *held, const struct fabric_event *event)
{
	const struct fabric *fabric = event->fabric;
	const struct port *port = &fabric->ports[event->port];
	char rate[32] = "";

	if (held->is_up)
		snprintf(rate, sizeof(rate), ", %ux%s", port->width, link_speed_name(port->speed));
	held->message = xasprintf("link %s: %s to %s%s", held->is_up ? "up" : event->why,
				  port_label(fabric, event->port).text,
				  port_label(fabric, port->peer).text, rate);
	held->to = copy_end(fabric, port->peer);
	/* Either end may report the link, so the higher port index identifies it. */
	held->subject = MAX(event->port, port->peer);
}

void link_events_hold(struct link_events *events, const struct fabric_event *event, int64_t time_us)
{
	struct link_event held = {
		.is_switch = event->kind == FABRIC_EVENT_SWITCH_UP ||
			     event->kind == FABRIC_EVENT_SWITCH_GONE,
		.is_up = event->kind == FABRIC_EVENT_SWITCH_UP ||
			 event->kind == FABRIC_EVENT_LINK_UP,
		.time_us = time_us,
		.from = copy_end(event->fabric, event->port),
	};

	if (held.is_switch) {
		held.message = xasprintf("switch %s: %s", held.is_up ? "up" : "gone",
					 port_label(event->fabric, event->port).text);
		held.subject = held.from.guid;
	} else {
		describe_link(&held, event);
	}
	if (!events->count)
		events->first_us = time_us;
	GROW(events->list, events->capacity, events->count + 1);
	events->list[events->count++] = held;
}

/* `switches` maps the GUID of each switch that went the same way as the link to its event. */
static void fold_end(struct link_events *events, const struct guid_map *switches,
		     struct link_event *link, const struct history_end *near,
		     const struct history_end *far)
{
	uint32_t index = guid_map_get(switches, near->guid);

	if (index == NO_INDEX)
		return;
	event_subjects_add(&events->list[index].peers,
			   &(struct event_subject){ far->guid, .port = far->port });
	events->list[index].link_count++;
	link->is_folded = true;
}

static void fold(struct link_events *events, bool is_up)
{
	struct guid_map switches = { 0 };

	for (size_t i = 0; i < events->count; i++)
		if (events->list[i].is_switch && events->list[i].is_up == is_up)
			guid_map_set(&switches, events->list[i].from.guid, i);
	for (size_t i = 0; i < events->count; i++) {
		struct link_event *link = &events->list[i];

		if (link->is_switch || link->is_up != is_up)
			continue;
		fold_end(events, &switches, link, &link->from, &link->to);
		fold_end(events, &switches, link, &link->to, &link->from);
	}
	guid_map_clear(&switches);
}

static const char *kind_of(const struct link_event *held)
{
	if (held->is_switch)
		return held->is_up ? "switch-up" : "switch-gone";
	return held->is_up ? "link-up" : "link-down";
}

void link_events_flush(struct link_events *events,
		       void (*add)(void *context, uint64_t subject, struct history_event *event),
		       void *context)
{
	struct link_events taken = *events;

	*events = (struct link_events){ 0 };
	fold(&taken, false);
	fold(&taken, true);
	for (size_t i = 0; i < taken.count; i++) {
		struct link_event *held = &taken.list[i];
		char *longer = held->link_count ? xasprintf("%s, with %u link%s", held->message,
							    held->link_count,
							    held->link_count == 1 ? "" : "s")
						: NULL;

		if (!held->is_folded)
			add(context, held->subject,
			    &(struct history_event){ .time_us = held->time_us,
						     .kind = kind_of(held),
						     .message = longer ?: held->message,
						     .from = held->from,
						     .to = held->to,
						     .subjects = held->peers.text });
		free(longer);
		free(held->message);
		free(held->peers.text);
		free((char *)held->from.name);
		free((char *)held->to.name);
	}
	free(taken.list);
}
