/* Keeps the SA in step with the view and the settings, and decides which packets get an answer. */
#include "sa/sa.h"

#include <stdlib.h>
#include <sys/param.h>

#include "sa/dispatch.h"
#include "sa/internal.h"
#include "sa/records/route_walk.h"
#include "sa/trust.h"
#include "util/alloc.h"

static int serve(struct scheduler *scheduler, struct query *query);

struct sa *sa_create(const struct sa_context *context)
{
	struct sa *sa = xcalloc(1, sizeof(*sa));

	sa->io = context->io;
	sa->scheduler = (struct scheduler){ .io = context->io, .serve = serve };
	sa->policy = policy_get(context->policy);
	sa->groups = context->groups;
	sa->aliases = context->aliases;
	sa->attr_cache = context->attr_cache;
	sa->problems = context->problems;
	state_init(&sa->state, sa->io, sa->groups, sa->aliases, sa->problems);
	sa->state.reports.attr_cache = sa->attr_cache;
	sa_configure(sa, context->config);
	return sa;
}

void sa_destroy(struct sa *sa)
{
	if (!sa)
		return;
	state_release(&sa->state);
	journal_release(&sa->image_source.image);
	scheduler_release(&sa->scheduler);
	route_map_destroy(sa->routes);
	view_put(sa->view);
	policy_put(sa->policy);
	free(sa);
}

void sa_configure(struct sa *sa, const struct config *config)
{
	sa->config = config;
	state_configure(&sa->state, sa->policy, config);
}

void sa_set_policy(struct sa *sa, struct policy *policy)
{
	struct policy *old = sa->policy;

	sa->policy = policy_get(policy);
	policy_put(old);
	state_configure(&sa->state, policy, sa->config);
}

void sa_publish(struct sa *sa, struct view *view)
{
	if (view == sa->view)
		return;
	route_map_destroy(sa->routes);
	sa->routes = NULL;
	view_put(sa->view);
	sa->view = view_get(view);
	if (!view || !view->plan) {
		scheduler_clear(&sa->scheduler);
		/* Hosts now join at another manager, so we would never see a refusal end. */
		refusals_prune(&sa->state.multicast.refusals, NULL);
		policy_groups_stand_down(&sa->state.policy_groups);
		return;
	}
	scheduler_reserve(&sa->scheduler, view->fabric->endpoint_count);
	state_follow(&sa->state, view);
	state_settle(&sa->state, sa->policy, sa->config);
}

static bool is_master(const struct sa *sa)
{
	return sa->view && sa->view->plan;
}

void sa_forward_trap(struct sa *sa, uint32_t port, const uint8_t *notice)
{
	if (is_master(sa) && port < sa->view->fabric->port_count)
		notices_add_trap(&sa->state.notices, sa->view,
				 sa->view->fabric->ports[port].endpoint, notice,
				 sa->io->now_us(sa->io));
}

uint64_t sa_reports_due(const struct sa *sa)
{
	return is_master(sa) ? reports_due(&sa->state.reports) : NO_DEADLINE;
}

const struct refusal *sa_latest_refusal(const struct sa *sa, uint64_t port_guid)
{
	return refusals_latest(&sa->state.multicast.refusals, port_guid);
}

/* Gives the query the current settings and view, which may have changed since its last slice. */
static int serve(struct scheduler *scheduler, struct query *query)
{
	struct sa *sa = CONTAINER_OF(scheduler, struct sa, scheduler);

	if (view_endpoint_by_lid(sa->view, query->packet->address.lid) != query->requester)
		return SA_SILENCE;
	if (!sa->routes)
		sa->routes = route_map_create(sa->view);
	query->config = sa->config;
	query->view = sa->view;
	query->routes = sa->routes;
	query->policy = sa->policy;
	query->groups = sa->groups;
	query->aliases = sa->aliases;
	query->attr_cache = sa->attr_cache;
	query->unknown_guids = &sa->unknown_guids;

	enum trust trust = trust_of(query);

	query->trusted = trust == TRUST_GRANTED;
	return trust == TRUST_REFUSED ? SA_SILENCE : dispatch_query(sa, query);
}

static bool is_request(const struct mad_packet *packet)
{
	const uint8_t *mad = packet->bytes;

	return !packet->timed_out && packet->length >= SA_DATA &&
	       mad[MAD_BASE_VERSION] == UMAD_BASE_VERSION &&
	       mad[MAD_CLASS] == UMAD_CLASS_SUBN_ADM && !mad_is_response(mad);
}

void sa_receive(struct sa *sa, const struct mad_packet *packet)
{
	if (is_master(sa) && packet->bytes[MAD_METHOD] == UMAD_METHOD_REPORT_RESP)
		reports_receive(&sa->state.reports, sa->view, packet);
	/*
	 * Only a master answers (IBA C15-0.1.3). Silence is also better than an error, since Linux
	 * retries after a timeout but fails the query on any error status (sa_query.c).
	 */
	if (!is_request(packet) || !is_master(sa))
		return;

	uint32_t requester = view_endpoint_by_lid(sa->view, packet->address.lid);

	if (requester == NO_INDEX)
		return;
	/* Nearly every request reads its sender's endpoint, which is seldom in the cache. */
	__builtin_prefetch(&sa->view->fabric->endpoints[requester]);
	scheduler_submit(&sa->scheduler, requester, packet);
}

struct sa_load sa_load(const struct sa *sa)
{
	return (struct sa_load){ sa->scheduler.submitted, sa->scheduler.dropped,
				 sa->scheduler.queue_bytes,
				 sa->state.multicast.refusals.without_group };
}

uint64_t sa_run(struct sa *sa)
{
	uint64_t request_us = scheduler_run(&sa->scheduler);

	if (!is_master(sa))
		return request_us;

	uint64_t state_us = state_run(&sa->state);
	uint64_t report_us = refusals_report(&sa->state.multicast.refusals, sa->view, sa->policy,
					     sa->config, sa->groups, sa->io->now_us(sa->io));

	return MIN(request_us, MIN(state_us, report_us));
}
