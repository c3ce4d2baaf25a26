/* Decides which packets deserve an answer, and hands each to the code for its record. */
#include "sa/sa.h"

#include <stdlib.h>
#include <sys/param.h>

#include "mad/sa_fabric.h"
#include "sa/internal.h"
#include "sa/mcmember.h"
#include "sa/multipath.h"
#include "sa/paths.h"
#include "sa/records.h"
#include "sa/route.h"
#include "sa/trust.h"
#include "util/alloc.h"

/* 4.096 us * 2^16, about 270 ms. */
enum { RESPONSE_TIME = 16 };

#define MODIFIER_MORE_BITS UINT32_C(0x80000000)

static int serve(struct scheduler *scheduler, struct query *query);

struct sa *sa_create(const struct sa_context *context)
{
	struct sa *sa = xcalloc(1, sizeof(*sa));

	sa->io = context->io;
	sa->scheduler = (struct scheduler){ .io = context->io, .serve = serve };
	sa->policy = policy_get(context->policy);
	sa->groups = context->groups;
	sa->aliases = context->aliases;
	sa->recall = context->recall;
	sa->problems = context->problems;
	sa->image_source.encode_policy = context->encode_policy;
	state_init(&sa->state, sa->io, sa->groups, sa->aliases, sa->problems);
	sa_configure(sa, context->config);
	return sa;
}

void sa_destroy(struct sa *sa)
{
	if (!sa)
		return;
	state_release(&sa->state);
	image_source_release(&sa->image_source);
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

void sa_set_drains(struct sa *sa, const char *text)
{
	image_set_drains(&sa->image_source, text);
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
		return;
	}
	scheduler_reserve(&sa->scheduler, view->fabric->port_count);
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
		notices_add_trap(&sa->state.notices, sa->view, port, notice,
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

static int get_class_port_info(struct sa *sa, struct query *query)
{
	static const uint32_t values[] = {
		[CLASS_BASE_VERSION] = UMAD_BASE_VERSION,
		[CLASS_VERSION] = UMAD_SA_CLASS_VERSION,
		[CLASS_CAPABILITIES] = UMAD_SA_CAP_MASK_IS_UD_MCAST_SUP |
				       UMAD_SA_CAP_MASK_IS_MULTIPATH_SUP |
				       UMAD_SA_CAP_MASK_IS_PORTINFO_CAP_MASK_MATCH_SUP,
		[CLASS_CAPABILITIES2] =
			UMAD_SA_CAP_MASK2_IS_QOS_SUP | UMAD_SA_CAP_MASK2_IS_MCAST_TOP_SUP |
			UMAD_SA_CAP_MASK2_IS_ADDITIONAL_GUID_SUP |
			UMAD_SA_CAP_MASK2_IS_FULL_PORTINFO_REC_SUP |
			UMAD_SA_CAP_MASK2_IS_EXT_SPEEDS_SUP |
			UMAD_SA_CAP_MASK2_IS_PORT_INFO_CAPMASK2_MATCH_SUP | SA_CAP2_SEND_ONLY_FULL |
			SA_CAP2_WIDTH_2X | SA_CAP2_HDR | SA_CAP2_NDR,
		[CLASS_RESPONSE_TIME] = RESPONSE_TIME,
		[CLASS_REDIRECT_QP] = 1,
		[CLASS_REDIRECT_QKEY] = UMAD_QKEY,
		[CLASS_TRAP_QKEY] = UMAD_QKEY,
	};
	uint8_t record[CLASS_PORT_INFO_SIZE] = { 0 };

	for (unsigned field = 0; field < ARRAY_SIZE(values); field++)
		sa_field_put(&class_port_info_layout, record, field, values[field]);
	return query_add(query, record);
}

static int get_paths(struct sa *sa, struct query *query)
{
	return paths_find(query);
}

static int get_multipath(struct sa *sa, struct query *query)
{
	return multipath_find(query);
}

static int get_members(struct sa *sa, struct query *query)
{
	return mcmember_find(query);
}

static int set_member(struct sa *sa, struct query *query)
{
	return multicast_join(&sa->state.multicast, query);
}

static int delete_member(struct sa *sa, struct query *query)
{
	int status = multicast_leave(&sa->state.multicast, query);

	state_settle(&sa->state, sa->policy, sa->config);
	return status;
}

static int set_service(struct sa *sa, struct query *query)
{
	return registry_set(&sa->state.registry, query);
}

static int delete_service(struct sa *sa, struct query *query)
{
	return registry_delete(&sa->state.registry, query);
}

static int get_services(struct sa *sa, struct query *query)
{
	return registry_find(&sa->state.registry, query);
}

static int set_subscription(struct sa *sa, struct query *query)
{
	return subscriptions_set(&sa->state.subscriptions, query);
}

static int get_subscriptions(struct sa *sa, struct query *query)
{
	return subscriptions_find(&sa->state.subscriptions, query);
}

static int edit_aliases(struct sa *sa, struct query *query)
{
	int status = alias_edit(&sa->state.alias_editor, query);

	state_settle(&sa->state, sa->policy, sa->config);
	return status;
}

static int get_image(struct sa *sa, struct query *query)
{
	return image_serve(&sa->image_source, &sa->state, sa->policy, query);
}

static const struct service {
	const struct sa_layout *layout;
	uint8_t method;
	/* Adds records to the query. Returns an enum sa_status, SA_SILENCE or SA_UNFINISHED. */
	int (*serve)(struct sa *sa, struct query *query);
} services[] = {
	{ &path_layout, UMAD_METHOD_GET, get_paths },
	{ &path_layout, UMAD_SA_METHOD_GET_TABLE, get_paths },
	{ &multipath_layout, UMAD_SA_METHOD_GET_MULTI, get_multipath },
	{ &mcmember_layout, UMAD_METHOD_SET, set_member },
	{ &mcmember_layout, UMAD_SA_METHOD_DELETE, delete_member },
	{ &mcmember_layout, UMAD_METHOD_GET, get_members },
	{ &mcmember_layout, UMAD_SA_METHOD_GET_TABLE, get_members },
	{ &service_layout, UMAD_METHOD_SET, set_service },
	{ &service_layout, UMAD_SA_METHOD_DELETE, delete_service },
	{ &service_layout, UMAD_METHOD_GET, get_services },
	{ &service_layout, UMAD_SA_METHOD_GET_TABLE, get_services },
	{ &inform_info_layout, UMAD_METHOD_SET, set_subscription },
	{ &inform_record_layout, UMAD_METHOD_GET, get_subscriptions },
	{ &inform_record_layout, UMAD_SA_METHOD_GET_TABLE, get_subscriptions },
	{ &guid_record_layout, UMAD_METHOD_SET, edit_aliases },
	{ &guid_record_layout, UMAD_SA_METHOD_DELETE, edit_aliases },
	{ &class_port_info_layout, UMAD_METHOD_GET, get_class_port_info },
	{ &image_layout, UMAD_SA_METHOD_GET_TABLE, get_image },
};

static int unsupported(uint8_t method)
{
	switch (method) {
	case UMAD_METHOD_GET:
	case UMAD_METHOD_SET:
	case UMAD_SA_METHOD_GET_TABLE:
	case UMAD_SA_METHOD_GET_MULTI:
	case UMAD_SA_METHOD_DELETE:
		return SA_BAD_ATTRIBUTE;
	case UMAD_METHOD_SEND:
	case UMAD_METHOD_TRAP:
		return SA_SILENCE; /* These have no response. */
	default:
		return SA_BAD_METHOD;
	}
}

/* False if the packet is too short for the record. */
static bool read_pattern(struct query *query, const struct sa_layout *layout)
{
	const uint8_t *mad = query->packet->bytes;

	query->pattern = (struct pattern){
		.layout = layout,
		.record = mad + SA_DATA,
		.mask = get64(mad + SA_COMPONENT_MASK) & (COMPONENT(layout->field_count) - 1),
		.accepts_more_bits = get32(mad + MAD_MODIFIER) & MODIFIER_MORE_BITS,
	};
	return query->packet->length >= (size_t)SA_DATA + layout->size;
}

static int dispatch(struct sa *sa, struct query *query)
{
	const uint8_t *mad = query->packet->bytes;
	uint16_t attribute = get16(mad + MAD_ATTRIBUTE);
	uint8_t method = mad[MAD_METHOD];

	if (mad[MAD_CLASS_VERSION] != UMAD_SA_CLASS_VERSION)
		return unsupported(method) == SA_SILENCE ? SA_SILENCE : SA_BAD_VERSION;
	for (const struct service *row = services; row < services + ARRAY_SIZE(services); row++)
		if (row->layout->attribute == attribute && row->method == method)
			return read_pattern(query, row->layout) ? row->serve(sa, query)
								: SA_SILENCE;

	const struct record_kind *kind = record_kind_of(attribute);

	if (kind && (method == UMAD_METHOD_GET || method == UMAD_SA_METHOD_GET_TABLE))
		return read_pattern(query, kind->layout) ? scan_records(query, kind) : SA_SILENCE;
	return unsupported(method);
}

/* Each turn of a request sees the settings and the view of its own moment. */
static int serve(struct scheduler *scheduler, struct query *query)
{
	struct sa *sa = CONTAINER_OF(scheduler, struct sa, scheduler);

	if (view_port_by_lid(sa->view, query->packet->address.lid) != query->requester)
		return SA_SILENCE;
	if (!sa->routes)
		sa->routes = route_map_create(sa->view);
	query->config = sa->config;
	query->view = sa->view;
	query->routes = sa->routes;
	query->policy = sa->policy;
	query->groups = sa->groups;
	query->aliases = sa->aliases;
	query->recall = sa->recall;
	query->strangers = &sa->strangers;

	enum trust trust = trust_of(query);

	query->trusted = trust == TRUST_GRANTED;
	return trust == TRUST_REFUSED ? SA_SILENCE : dispatch(sa, query);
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
	/* Linux asks again after silence, but gives up after any error status. */
	if (!is_request(packet) || !is_master(sa))
		return;

	uint32_t requester = view_port_by_lid(sa->view, packet->address.lid);

	if (requester == NO_INDEX)
		return;
	/* Nearly every request needs it, and it is seldom in the cache. */
	__builtin_prefetch(&sa->view->fabric->ports[requester]);
	scheduler_submit(&sa->scheduler, requester, packet);
}

struct sa_load sa_load(const struct sa *sa)
{
	return (struct sa_load){ sa->scheduler.submitted, sa->scheduler.dropped,
				 sa->scheduler.queue_bytes };
}

uint64_t sa_run(struct sa *sa)
{
	uint64_t request_us = scheduler_run(&sa->scheduler);
	uint64_t state_us = is_master(sa) ? state_run(&sa->state) : NO_DEADLINE;

	return MIN(request_us, state_us);
}

bool sa_standby_lags(const struct sa *sa)
{
	return image_is_awaited(&sa->image_source, sa->policy, sa->io->now_us(sa->io));
}
