#include "daemon/link_events.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "store/event_subjects.h"
#include "util/alloc.h"
#include "util/disjoint_sets.h"

struct link_event {
	bool is_switch, is_up;
	bool is_folded; /* It is part of another switch's event. */
	uint64_t subject;
	int64_t time_us;
	char *message;
	struct history_end from, to; /* The event owns the names. */
	/* For a switch: the links and the other switches that are part of its event. */
	struct event_subjects peers;
	unsigned link_count, switch_count;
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

/* The switches that have gone one way. Neighbours are in one set, and become one event. */
struct groups {
	struct link_events *events;
	bool is_up;
	struct guid_map switches; /* From a GUID to the index of its event. */
	uint32_t *sets; /* By event. */
	uint32_t *leaders; /* By set: the event that stands for it, plus 1; or 0. */
};

static bool is_link_of(const struct groups *groups, const struct link_event *held)
{
	return !held->is_switch && held->is_up == groups->is_up;
}

/* The first switch that is asked about leads its group. */
static struct link_event *leader_of(struct groups *groups, uint32_t index)
{
	uint32_t *leader = &groups->leaders[sets_find(groups->sets, index)];

	*leader = *leader ?: index + 1;
	return &groups->events->list[*leader - 1];
}

/* Joins the link's two switches. */
static void unite_ends(struct groups *groups, struct link_event *link)
{
	uint32_t from = guid_map_get(&groups->switches, link->from.guid),
		 to = guid_map_get(&groups->switches, link->to.guid);

	if (from != NO_INDEX && to != NO_INDEX)
		sets_unite(groups->sets, from, to);
}

static void fold_link(struct groups *groups, struct link_event *link)
{
	uint32_t from = guid_map_get(&groups->switches, link->from.guid),
		 to = guid_map_get(&groups->switches, link->to.guid);

	if (from == NO_INDEX && to == NO_INDEX)
		return;

	struct link_event *leader = leader_of(groups, MIN(from, to));
	const struct history_end *far = from == NO_INDEX ? &link->from : &link->to;

	if (from == NO_INDEX || to == NO_INDEX)
		event_subjects_add(&leader->peers,
				   &(struct event_subject){ far->guid, .port = far->port });
	leader->link_count++;
	link->is_folded = true;
}

static void fold_switch(struct groups *groups, uint32_t index)
{
	struct link_event *held = &groups->events->list[index], *leader = leader_of(groups, index);

	if (leader == held)
		return;
	event_subjects_add(&leader->peers, &(struct event_subject){ .guid = held->from.guid });
	leader->switch_count++;
	held->is_folded = true;
}

/* Links go first, so that a group goes by the switch whose link was the first to change. */
static void fold(struct link_events *events, bool is_up)
{
	struct groups groups = { events, is_up, .sets = sets_create(events->count),
				 .leaders = xcalloc(events->count, sizeof(*groups.leaders)) };

	for (size_t i = 0; i < events->count; i++)
		if (events->list[i].is_switch && events->list[i].is_up == is_up)
			guid_map_set(&groups.switches, events->list[i].from.guid, i);
	for (size_t i = 0; i < events->count; i++)
		if (is_link_of(&groups, &events->list[i]))
			unite_ends(&groups, &events->list[i]);
	for (size_t i = 0; i < events->count; i++)
		if (is_link_of(&groups, &events->list[i]))
			fold_link(&groups, &events->list[i]);
	for (size_t i = 0; i < events->count; i++)
		if (events->list[i].is_switch && events->list[i].is_up == is_up)
			fold_switch(&groups, i);
	guid_map_clear(&groups.switches);
	free(groups.sets);
	free(groups.leaders);
}

/* Returns NULL if nothing is part of the event. The caller frees the text. */
static char *message_with_parts(const struct link_event *held)
{
	char others[48] = "";

	if (!held->link_count)
		return NULL;
	if (held->switch_count)
		snprintf(others, sizeof(others), "%u more switch%s and ", held->switch_count,
			 held->switch_count == 1 ? "" : "es");
	return xasprintf("%s, with %s%u link%s", held->message, others, held->link_count,
			 held->link_count == 1 ? "" : "s");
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
		char *longer = message_with_parts(held);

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
