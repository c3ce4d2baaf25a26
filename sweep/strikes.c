#include "sweep/strikes.h"

#include "sweep/links.h"
#include "sweep/paths.h"

enum { STRIKES_IN_SERVICE = 3 };

static void mark_neighbours(struct survey *survey, const struct node *node)
{
	for (unsigned number = 1; number <= node->port_count; number++) {
		uint32_t peer = survey->fabric->ports[node->first_port + number].peer;

		/* The port too: another master may have cleared the switch's change bit. */
		if (fabric_is_switch_port(survey->fabric, peer))
			survey_mark_link(survey, peer);
	}
}

static unsigned strikes_allowed(const struct survey *survey, uint32_t agent)
{
	uint32_t peer = survey->fabric->ports[agent].peer;
	bool in_service = peer == NO_INDEX || survey->fabric->ports[peer].state == PORT_ACTIVE;

	return in_service && survey->ports[agent].relapses < 2 ? STRIKES_IN_SERVICE : 1;
}

void strikes_count(struct survey *survey, uint32_t agent)
{
	struct port_record *record = &survey->ports[agent];
	uint32_t peer = survey->fabric->ports[agent].peer;

	if (record->troubled) /* Its requests fail together, and count once a round. */
		return;
	record->troubled = true;
	survey_defer(survey, agent);
	/* A dead switch sends no trap, but its neighbours have seen it go. */
	if (fabric_is_switch_port(survey->fabric, agent) && !record->failures)
		mark_neighbours(survey, fabric_node_of(survey->fabric, agent));
	else if (!record->failures && fabric_is_switch_port(survey->fabric, peer))
		survey_mark_link(survey, peer);
	paths_shun(survey, agent);
	record->doubtful = true;
	record->mute |= ++record->failures >= strikes_allowed(survey, agent);
}

static void give_up_on_peer(struct survey *survey, uint32_t port)
{
	survey->ports[port].unidentified = true;
	/* A link that has stayed Active still has the same ends, and still forwards. */
	if (survey->fabric->ports[port].state != PORT_ACTIVE)
		links_disconnect(survey, port, "unanswered");
}

void strikes_count_peer(struct survey *survey, uint32_t port)
{
	struct port_record *record = &survey->ports[port];
	bool in_service = survey->fabric->ports[port].state == PORT_ACTIVE;

	if (in_service && !record->relapses && ++record->failures < STRIKES_IN_SERVICE) {
		record->stale |= STALE_PEER;
		survey_defer(survey, port);
		return;
	}
	give_up_on_peer(survey, port);
}

bool strikes_conclude(const struct smp_request *request, const struct smp_result *result,
		      enum stale what)
{
	struct survey *survey = request->owner;
	uint32_t port = request->subject, agent = request->target;
	bool is_detail = port != agent || what == STALE_DESCRIPTION;

	survey->ports[port].reading = false;
	if (!survey_is_there(survey, port))
		return false;
	/* A switch that drops Sets can still be read, and keeps its bit for the next look. */
	if (result->outcome == SMP_ANSWERED || (result->outcome == SMP_REJECTED && is_detail) ||
	    what == STALE_CHANGE_BIT) {
		survey->paths_stale |= survey->ports[agent].doubtful &&
				       fabric_is_switch_port(survey->fabric, agent);
		survey->ports[agent].doubtful = false;
		survey_resume(survey, port);
		return result->data;
	}
	survey->ports[port].stale |= what;
	survey_defer(survey, port);
	/* Every switch knows these attributes, so this may be some other node. */
	if (result->outcome == SMP_REJECTED && !survey->ports[agent].failures)
		paths_doubt(survey, agent);
	strikes_count(survey, agent);
	return false;
}
