#include "sweep/discover/read_progress.h"

#include <sys/param.h>

#include "sweep/discover/discover.h"

#define LOOK_INTERVAL_US MILLISECONDS(50)
#define PATIENCE_US SECONDS(1)
/* The first plan waits while more than one port in FEW is unread. */
enum { FEW = 4 };
/*
 * How long an unknown far end is waited for, in units of smp_timeout_ms. Two reads take that long
 * to fail, with the default number of retries.
 */
enum { UNKNOWN_PEER_TIMEOUTS = 14 };

/* How much it matters that something is still unread, from the least. */
enum unread {
	UNREAD_NOTHING,
	UNREAD_LINK, /* A link that its switch can be planned without. */
	UNREAD_KNOWN_SWITCH, /* A switch in service that can be planned for as it was last read. */
	UNREAD_SWITCH,
	/* Something that carries traffic and was never read. Another master may be behind it. */
	UNREAD_IN_SERVICE,
};

struct unread_summary {
	enum unread worst;
	uint32_t unread_ports, ports;
	bool has_prompt_switch; /* A switch that answers in the usual time is still being read. */
};

static enum unread unread_of_link(const struct survey *survey, uint32_t port)
{
	const struct port *near = &survey->fabric->ports[port];
	bool has_host =
		near->peer != NO_INDEX && !fabric_is_switch_port(survey->fabric, near->peer);

	if (!survey_is_unread(survey, port) && !(has_host && survey_is_unread(survey, near->peer)))
		return UNREAD_NOTHING;
	/* SWITCH_WRITABLE does not wait for a far end that SWITCH_FOUND gave up waiting for. */
	if (fabric_is_switch_port(survey->fabric, port) &&
	    survey_switch_of(survey, port)->stage == SWITCH_WRITABLE &&
	    (near->peer == NO_INDEX || !survey->ports[near->peer].known))
		return UNREAD_NOTHING;
	/* A link matters little if it is not Active, was read before, or keeps falling silent. */
	if (near->state != PORT_ACTIVE ||
	    (near->peer != NO_INDEX && survey->ports[near->peer].known) ||
	    survey->ports[port].health.mute_count)
		return UNREAD_LINK;
	/*
	 * The wait for an unknown far end is limited. Each link of a mute switch would otherwise
	 * queue for the few window slots that silent nodes get.
	 */
	if (near->peer == NO_INDEX &&
	    survey_now(survey) >=
		    survey->found_us +
			    UNKNOWN_PEER_TIMEOUTS * MILLISECONDS(survey->config->smp_timeout_ms))
		return UNREAD_LINK;
	return UNREAD_IN_SERVICE;
}

/*
 * Whether a switch that was read before is too slow to wait for. Reading it again could take a
 * minute, during which nothing would be repaired.
 */
static bool is_known_and_sick(const struct survey *survey, const struct node *node)
{
	/* Silence alone does not count, since it may come from a hung SM on the switch. */
	bool is_slow = window_is_slow(survey->window, node->first_port) &&
		       !window_is_silent(survey->window, node->first_port);

	if (!is_slow && !window_misses_often(survey->window, node->first_port))
		return false;
	for (uint32_t port = node->first_port; port <= node->first_port + node->port_count; port++)
		if (!survey->ports[port].known)
			return false;
	return survey_now(survey) >= survey->found_us + PATIENCE_US;
}

static enum unread unread_of_switch(const struct survey *survey, uint32_t sw,
				    struct unread_summary *summary)
{
	const struct node *node = fabric_switch_node(survey->fabric, sw);
	uint32_t via = survey->switches[sw].via;
	bool in_service = survey->switches[sw].live ||
			  (via != NO_INDEX && survey->fabric->ports[via].state == PORT_ACTIVE);
	bool is_known = survey->switches[sw].stage == SWITCH_WRITABLE ||
			(survey->ports[node->first_port].writes.admitted &&
			 survey->ports[node->first_port].health.doubtful) ||
			is_known_and_sick(survey, node);
	enum unread own = !in_service ? UNREAD_SWITCH
			  : is_known  ? UNREAD_KNOWN_SWITCH
				      : UNREAD_IN_SERVICE;
	enum unread worst = UNREAD_NOTHING;

	if (survey_is_unread(survey, node->first_port)) {
		summary->unread_ports += node->port_count;
		return own;
	}
	for (uint32_t port = node->first_port + 1; port <= node->first_port + node->port_count;
	     port++) {
		const struct port_reads *reads = &survey->ports[port].reads;
		bool lacks_info =
			survey_is_unread(survey, port) &&
			(reads->stale & (STALE_INFO | (reads->probing ? 0 : STALE_SINCE_READ)) ||
			 (reads->reading && reads->latest == STALE_INFO));
		enum unread unread = lacks_info ? own
						: MIN(unread_of_link(survey, port),
						      is_known ? UNREAD_LINK : UNREAD_IN_SERVICE);

		summary->unread_ports += unread != UNREAD_NOTHING;
		worst = MAX(worst, unread);
	}
	return worst;
}

/*
 * Marks a switch as read if nothing worse than `tolerated` is unread there, and sums up the others.
 */
static struct unread_summary summarize_unread(struct survey *survey, enum switch_stage stage,
					      enum unread tolerated)
{
	struct unread_summary summary = { UNREAD_NOTHING };

	for (uint32_t sw = 0; sw < survey->fabric->switch_count; sw++) {
		if (!survey_is_in_stage(survey, sw, stage))
			continue;
		summary.ports += fabric_switch_node(survey->fabric, sw)->port_count;
		if (survey->switches[sw].is_read)
			continue;

		enum unread unread = unread_of_switch(survey, sw, &summary);

		survey->switches[sw].is_read = unread <= tolerated;
		summary.worst = MAX(summary.worst, unread);
		summary.has_prompt_switch |=
			unread > UNREAD_LINK &&
			!window_is_slow(survey->window, survey_port0(survey, sw));
	}
	return summary;
}

static uint32_t count_in_stage(const struct survey *survey, enum switch_stage stage, bool read_only)
{
	uint32_t count = 0;

	for (uint32_t sw = 0; sw < survey->fabric->switch_count; sw++)
		count += survey_is_in_stage(survey, sw, stage) &&
			 (!read_only || survey->switches[sw].is_read);
	return count;
}

static bool has_waited_enough(const struct survey *survey, const struct read_progress *progress,
			      enum switch_stage stage, const struct unread_summary *summary)
{
	uint64_t now_us = survey_now(survey), since_us = progress->since_us;
	bool are_few = FEW * summary->unread_ports <= summary->ports;
	/* Before an election, one lost packet must not hide the part that has another manager. */
	bool has_retried = survey->is_master ||
			   now_us >= survey->found_switch_us +
					     MILLISECONDS(survey->config->smp_timeout_ms) +
					     LOOK_INTERVAL_US / 2;

	if ((summary->worst == UNREAD_LINK || (summary->worst == UNREAD_KNOWN_SWITCH && are_few)) &&
	    has_retried && now_us + 1 >= progress->progress_us + LOOK_INTERVAL_US)
		return true;
	/* A large fabric takes seconds to read, however well it answers. */
	if (summary->has_prompt_switch && now_us < progress->most_read_us + 2 * LOOK_INTERVAL_US)
		return false;
	if (count_in_stage(survey, SWITCH_ADMITTED, false))
		return now_us >= since_us + PATIENCE_US;
	/* Routes and LIDs are best chosen for the whole fabric, so a first reading waits longer. */
	return now_us >= MAX(since_us, survey->found_us) + PATIENCE_US && are_few;
}

static bool is_own_link_unread(const struct survey *survey)
{
	uint32_t own = survey->fabric->own_port;

	return survey->fabric->ports[own].number && !survey->ports[own].writes.ready &&
	       unread_of_link(survey, own) != UNREAD_NOTHING;
}

static enum stage_progress look(struct survey *survey, struct read_progress *progress,
				enum switch_stage stage)
{
	uint64_t *since_us = &progress->since_us;

	if (is_own_link_unread(survey))
		return STAGE_WAITING;

	struct unread_summary summary = summarize_unread(survey, stage, UNREAD_NOTHING);
	bool is_new = !*since_us;

	*since_us = summary.ports ? *since_us ?: survey_now(survey) + 1 : 0;
	if (summary.unread_ports < progress->unread_ports ||
	    progress->progress_us < MAX(survey->found_us, *since_us)) {
		progress->progress_us = survey_now(survey) + 1;
		progress->unread_ports = summary.unread_ports;
	}
	if (summary.ports - summary.unread_ports > progress->most_read)
		progress->most_read_us = survey_now(survey);
	progress->most_read =
		MAX(summary.ports - summary.unread_ports, is_new ? 0 : progress->most_read);
	if (summary.worst == UNREAD_NOTHING)
		return summary.ports ? STAGE_READ : STAGE_EMPTY;
	if (summary.worst == UNREAD_IN_SERVICE ||
	    !has_waited_enough(survey, progress, stage, &summary))
		return STAGE_WAITING;
	summarize_unread(survey, stage, UNREAD_KNOWN_SWITCH);
	return count_in_stage(survey, stage, true) ? STAGE_READ : STAGE_WAITING;
}

enum stage_progress read_progress_check(struct survey *survey, struct read_progress *progress,
					enum switch_stage stage, uint64_t *deadline)
{
	uint64_t *next_us = &progress->next_look_us;

	if (!survey->has_unadmitted)
		return STAGE_EMPTY;

	/* A check walks all ports of the stage, which is too much work to do after every reply. */
	enum stage_progress result = discover_is_quiet(survey) || survey_now(survey) >= *next_us
					     ? look(survey, progress, stage)
					     : STAGE_WAITING;

	progress->is_read = result == STAGE_READ;
	if (result != STAGE_WAITING)
		*next_us = 0;
	else if (survey_now(survey) >= *next_us)
		*next_us = survey_now(survey) + LOOK_INTERVAL_US;
	if (result == STAGE_WAITING)
		*deadline = MIN(*deadline, *next_us);
	return result;
}
