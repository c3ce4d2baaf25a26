#include "sa/dispatch.h"

#include "mad/sa_fabric.h"
#include "sa/mcast/mcmember_record.h"
#include "sa/records/fabric_records.h"
#include "sa/records/multipath_record.h"
#include "sa/records/path_record.h"
#include "util/alloc.h"

/* ClassPortInfo's RespTimeValue: 4.096 us * 2^16, about 270 ms. */
enum { RESPONSE_TIME = 16 };

#define MODIFIER_MORE_BITS UINT32_C(0x80000000)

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
	return path_record_find(query);
}

static int get_multipath(struct sa *sa, struct query *query)
{
	return multipath_record_find(query);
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
	return service_table_set(&sa->state.services, query);
}

static int delete_service(struct sa *sa, struct query *query)
{
	return service_table_delete(&sa->state.services, query);
}

static int get_services(struct sa *sa, struct query *query)
{
	return service_table_find(&sa->state.services, query);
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
	return image_serve(&sa->image_source, &sa->state, query);
}

static const struct handler {
	const struct sa_layout *layout;
	uint8_t method;
	/* Adds records to the query. Returns an enum sa_status, SA_SILENCE or SA_UNFINISHED. */
	int (*serve)(struct sa *sa, struct query *query);
} handlers[] = {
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
		return SA_SILENCE; /* The methods Send and Trap have no response. */
	default:
		return SA_BAD_METHOD;
	}
}

/* Returns false if the packet is too short to hold the record. */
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

int dispatch_query(struct sa *sa, struct query *query)
{
	const uint8_t *mad = query->packet->bytes;
	uint16_t attribute = get16(mad + MAD_ATTRIBUTE);
	uint8_t method = mad[MAD_METHOD];

	if (mad[MAD_CLASS_VERSION] != UMAD_SA_CLASS_VERSION)
		return unsupported(method) == SA_SILENCE ? SA_SILENCE : SA_BAD_VERSION;
	for (const struct handler *row = handlers; row < handlers + ARRAY_SIZE(handlers); row++)
		if (row->layout->attribute == attribute && row->method == method)
			return read_pattern(query, row->layout) ? row->serve(sa, query)
								: SA_SILENCE;

	const struct record_kind *kind = record_kind_of(attribute);

	if (kind && (method == UMAD_METHOD_GET || method == UMAD_SA_METHOD_GET_TABLE))
		return read_pattern(query, kind->layout) ? scan_records(query, kind) : SA_SILENCE;
	return unsupported(method);
}
