#include "sweep/discover/read_failures.h"

#include "sweep/discover/dr_paths.h"
#include "sweep/discover/links.h"

/*
 * A known agent is allowed more failures, because each try can take another directed route. A
 * Get(NodeInfo) through a given port has only one way to go.
 */
enum { MAX_FAILURES_IN_SERVICE = 3, MAX_FAILURES_THROUGH_LINK = 2 };

static unsigned failures_allowed(const struct survey *survey, uint32_t agent)
{
	uint32_t peer = survey->fabric->ports[agent].peer;
	bool in_service = peer == NO_INDEX || survey->fabric->ports[peer].state == PORT_ACTIVE;

	return in_service && survey->ports[agent].health.mute_count < 2 ? MAX_FAILURES_IN_SERVICE
									: 1;
}

void read_failures_count(struct survey *survey, uint32_t agent)
{
	struct survey_port *entry = &survey->ports[agent];
	uint32_t peer = survey->fabric->ports[agent].peer;

	if (entry->reads.just_failed) /* Requests that fail together count once. */
		return;
	entry->reads.just_failed = true;
	survey_defer(survey, agent, NO_INDEX);

	if (fabric_is_switch_port(survey->fabric, agent) && !entry->reads.failures)
		dr_paths_ask_neighbours(survey, fabric_switch_of(survey->fabric, agent));
	else if (!entry->reads.failures && fabric_is_switch_port(survey->fabric, peer))
		survey_mark_link(survey, peer);
	dr_paths_avoid(survey, agent);
	entry->health.doubtful = true;
	entry->health.mute |= ++entry->reads.failures >= failures_allowed(survey, agent);
}

bool read_failures_blame_peer(const struct survey *survey, uint32_t port)
{
	uint32_t agent = survey_agent_behind(survey, port);

	return agent != NO_INDEX && survey->ports[agent].health.doubtful;
}

static void give_up_on_peer(struct survey *survey, uint32_t port)
{
	survey->ports[port].health.unidentified = true;
	survey->ports[port].health.blames_peer = read_failures_blame_peer(survey, port);
	/* A link that has stayed Active still has the same ends, and still forwards. */
	if (survey->fabric->ports[port].state != PORT_ACTIVE)
		links_disconnect(survey, port, "unanswered");
}

void read_failures_count_peer(struct survey *survey, uint32_t port)
{
	struct survey_port *entry = &survey->ports[port];
	bool in_service = survey->fabric->ports[port].state == PORT_ACTIVE;

	if (in_service && !entry->health.mute_count &&
	    ++entry->reads.failures < MAX_FAILURES_THROUGH_LINK) {
		entry->reads.stale |= STALE_PEER;
		survey_defer(survey, port, NO_INDEX);
		return;
	}
	give_up_on_peer(survey, port);
}

bool read_failures_conclude(const struct smp_request *request, const struct smp_result *result,
			    enum stale what)
{
	struct survey *survey = request->owner;
	uint32_t port = request->subject, agent = request->target;
	bool is_detail = port != agent || what == STALE_DESCRIPTION ||
			 (what == STALE_INFO && survey->ports[port].health.refuses_info);

	survey->ports[port].reads.reading = false;
	if (!survey_is_there(survey, port))
		return false;
	/*
	 * A switch that drops Sets can still be read. PortStateChange then stays set for the next
	 * poll.
	 */
	if (result->outcome == SMP_ANSWERED || (result->outcome == SMP_REJECTED && is_detail) ||
	    what == STALE_CHANGE_BIT) {
		survey->paths_stale |= survey->ports[agent].health.doubtful &&
				       fabric_is_switch_port(survey->fabric, agent);
		survey->ports[agent].health.doubtful = false;
		survey_resume(survey, port);
		return result->data;
	}
	survey->ports[port].reads.stale |= what;
	survey->ports[port].reads.latest = 0;
	survey_defer(survey, port, NO_INDEX);
	if (result->outcome == SMP_UNREACHABLE && result->was_sent)
		return false;
	/* Every agent must support these attributes, so a refusal may come from some other node. */
	if (result->outcome == SMP_REJECTED && !survey->ports[agent].reads.failures)
		dr_paths_doubt(survey, agent);
	read_failures_count(survey, agent);
	return false;
}
