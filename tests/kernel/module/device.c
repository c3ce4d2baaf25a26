// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The HCA and its port: their attributes, asynchronous events, and MADs for the local agents. */
#include <asm/unaligned.h>
#include <linux/module.h>

#include "simhca.h"

enum { MELLANOX = 0x2c9, MANY = 65536 };

static int send_to_weftsim(struct hca *hca, enum raw_type type, u64 value, const void *body,
			   size_t size)
{
	struct sk_buff *frame = frame_create(type, value, size);

	if (!frame)
		return -ENOMEM;
	skb_put_data(frame, body, size);
	frame_send(hca, frame);
	return 0;
}

static int query_device(struct ib_device *device, struct ib_device_attr *attr,
			struct ib_udata *user)
{
	const struct raw_state *state = &hca_of(device)->state;

	*attr = (struct ib_device_attr){
		.sys_image_guid = cpu_to_be64(state->system_guid),
		.vendor_id = MELLANOX,
		.vendor_part_id = state->device_id,
		.device_cap_flags = IB_DEVICE_MEM_MGT_EXTENSIONS,
		.kernel_cap_flags = IBK_LOCAL_DMA_LKEY,
		.page_size_cap = PAGE_SIZE,
		.max_pkeys = state->pkey_count,
		.max_pd = MANY,
		.max_ah = MANY,
		.max_cq = MANY,
		.max_cqe = MANY,
		.max_mr = MANY,
		.max_mr_size = U64_MAX,
		.max_fast_reg_page_list_len = MAX_REGION_PAGES,
		.max_qp = MANY,
		.max_qp_wr = MANY / 4,
		.max_send_sge = MAX_SGE,
		.max_recv_sge = MAX_SGE,
		.max_sge_rd = MAX_SGE,
		.max_qp_rd_atom = 16,
		.max_qp_init_rd_atom = 16,
		.max_mcast_grp = MANY,
		.max_mcast_qp_attach = MANY,
	};
	return 0;
}

static int query_port(struct ib_device *device, u32 port, struct ib_port_attr *attr)
{
	struct hca *hca = hca_of(device);
	const struct ib_port_info *info = (const void *)hca->state.port_info;
	/* struct ib_port_info ends before CapabilityMask2 and LinkSpeedExtActive. */
	const u8 *mask2 = hca->state.port_info + 60, *extended = hca->state.port_info + 62;
	unsigned long flags;

	spin_lock_irqsave(&hca->lock, flags);
	attr->subnet_prefix = be64_to_cpu(info->gid_prefix);
	attr->lid = be16_to_cpu(info->lid);
	attr->lmc = info->mkeyprot_resv_lmc & 7;
	attr->sm_lid = be16_to_cpu(info->sm_lid);
	attr->sm_sl = info->neighbormtu_mastersmsl & 15;
	attr->port_cap_flags = be32_to_cpu(info->cap_mask);
	attr->port_cap_flags2 = get_unaligned_be16(mask2);
	attr->state = info->linkspeed_portstate & 15;
	attr->phys_state = info->portphysstate_linkdown >> 4;
	attr->active_width = info->link_width_active;
	attr->active_speed = *extended >> 4 ? (*extended >> 4) * IB_SPEED_FDR
					    : info->linkspeedactive_enabled >> 4;
	attr->active_mtu = info->neighbormtu_mastersmsl >> 4;
	attr->max_mtu = info->inittypereply_mtucap & 15;
	attr->max_vl_num = info->vlcap_inittype >> 4;
	attr->subnet_timeout = info->clientrereg_resv_subnetto & 31;
	attr->gid_tbl_len = hca->state.guid_count;
	attr->pkey_tbl_len = hca->state.pkey_count;
	attr->max_msg_sz = MAX_MESSAGE;
	spin_unlock_irqrestore(&hca->lock, flags);
	return 0;
}

static int get_port_immutable(struct ib_device *device, u32 port, struct ib_port_immutable *fixed)
{
	fixed->core_cap_flags = RDMA_CORE_PORT_IBA_IB;
	fixed->max_mad_size = IB_MGMT_MAD_SIZE;
	fixed->gid_tbl_len = hca_of(device)->state.guid_count;
	fixed->pkey_tbl_len = hca_of(device)->state.pkey_count;
	return 0;
}

static int query_gid(struct ib_device *device, u32 port, int index, union ib_gid *gid)
{
	const struct raw_state *state = &hca_of(device)->state;

	if (index >= state->guid_count)
		return -EINVAL;
	gid->global.subnet_prefix = ((const struct ib_port_info *)state->port_info)->gid_prefix;
	gid->global.interface_id = cpu_to_be64(state->guids[index]);
	return 0;
}

static int query_pkey(struct ib_device *device, u32 port, u16 index, u16 *pkey)
{
	const struct raw_state *state = &hca_of(device)->state;

	if (index >= state->pkey_count)
		return -EINVAL;
	*pkey = state->pkeys[index];
	return 0;
}

static int modify_port(struct ib_device *device, u32 port, int mask, struct ib_port_modify *change)
{
	struct hca *hca = hca_of(device);
	int rc = send_to_weftsim(hca, RAW_SET_CAPABILITIES, change->set_port_cap_mask, "", 0);

	return rc ?: send_to_weftsim(hca, RAW_CLEAR_CAPABILITIES, change->clr_port_cap_mask, "", 0);
}

static int modify_device(struct ib_device *device, int mask, struct ib_device_modify *change)
{
	if (mask != IB_DEVICE_MODIFY_NODE_DESC)
		return -EOPNOTSUPP;
	memcpy(device->node_desc, change->node_desc, IB_DEVICE_NODE_DESC_MAX);
	return send_to_weftsim(hca_of(device), RAW_DESCRIBE, 0, change->node_desc,
			       IB_DEVICE_NODE_DESC_MAX);
}

/*
 * ib_mad offers every received MAD to the driver, but weftsim's SMA and PMA have already seen the
 * MADs that came from the fabric. So only two kinds are sent to weftsim: directed-route SMPs with a
 * hop count of 0, and the queries behind the counters in sysfs, for which `wc` is NULL.
 */
static int process_mad(struct ib_device *device, int flags, u32 port, const struct ib_wc *wc,
		       const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		       size_t *out_size, u16 *out_pkey_index)
{
	const struct ib_smp *smp = (const void *)in;
	bool has_no_hops = smp->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE && !smp->hop_cnt;
	struct hca *hca = hca_of(device);
	int mad_result = IB_MAD_RESULT_FAILURE;

	if ((wc && !has_no_hops) || smp->method & IB_MGMT_METHOD_RESP)
		return IB_MAD_RESULT_SUCCESS;
	mutex_lock(&hca->ask_lock);
	if (!hca->is_closed && !send_to_weftsim(hca, RAW_ASK, ++hca->ask_serial, in, sizeof(*in))) {
		wait_for_completion(&hca->answered);
		mad_result = hca->mad_result;
		*out = hca->answer;
	}
	mutex_unlock(&hca->ask_lock);
	return mad_result;
}

static int take_answer(struct hca *hca, const struct raw_header *header, const void *body)
{
	if (header->value != hca->ask_serial || (header->size && header->size != IB_MGMT_MAD_SIZE))
		return -EINVAL;
	memcpy(&hca->answer, body, header->size);
	hca->mad_result = IB_MAD_RESULT_SUCCESS;
	if (header->type == RAW_ANSWER)
		hca->mad_result |= header->size ? IB_MAD_RESULT_REPLY : IB_MAD_RESULT_CONSUMED;
	complete(&hca->answered);
	return 0;
}

void hca_close(struct hca *hca)
{
	hca->is_closed = true;
	hca->mad_result = IB_MAD_RESULT_FAILURE;
	complete_all(&hca->answered);
}

/* Dispatches asynchronous events, or keeps them until the device has been registered. */
static void raise_events(struct hca *hca, unsigned long events)
{
	static const enum ib_event_type types[RAW_EVENT_COUNT] = {
		[RAW_ACTIVE] = IB_EVENT_PORT_ACTIVE,
		[RAW_DOWN] = IB_EVENT_PORT_ERR,
		[RAW_LID_CHANGE] = IB_EVENT_LID_CHANGE,
		[RAW_SM_CHANGE] = IB_EVENT_SM_CHANGE,
		[RAW_PKEY_CHANGE] = IB_EVENT_PKEY_CHANGE,
		[RAW_GID_CHANGE] = IB_EVENT_GID_CHANGE,
		[RAW_REREGISTER] = IB_EVENT_CLIENT_REREGISTER,
	};
	unsigned int event;

	mutex_lock(&hca->event_lock);
	hca->missed_events |= events;
	if (hca->takes_events) {
		for_each_set_bit (event, &hca->missed_events, RAW_EVENT_COUNT)
			ib_dispatch_event(&(struct ib_event){
				.device = &hca->ib, .element.port_num = 1, .event = types[event] });
		hca->missed_events = 0;
	}
	mutex_unlock(&hca->event_lock);
}

static void set_takes_events(struct hca *hca, bool takes_events)
{
	mutex_lock(&hca->event_lock);
	hca->takes_events = takes_events;
	mutex_unlock(&hca->event_lock);
	raise_events(hca, 0);
}

static int take_state(struct hca *hca, const struct raw_state *state, size_t size)
{
	if (size != sizeof(*state) || state->pkey_count > RAW_MAX_PKEYS ||
	    state->guid_count > RAW_MAX_GUIDS)
		return -EINVAL;
	spin_lock_irq(&hca->lock);
	hca->state = *state;
	spin_unlock_irq(&hca->lock);
	return 0;
}

int hca_take(struct hca *hca, const struct raw_header *header, const void *body)
{
	switch (header->type) {
	case RAW_STATE:
		return take_state(hca, body, header->size);
	case RAW_EVENT:
		if (header->value >= RAW_EVENT_COUNT)
			return -EINVAL;
		raise_events(hca, BIT(header->value));
		return 0;
	case RAW_PACKET:
		if (header->size < sizeof(struct raw_packet))
			return -EINVAL;
		transport_receive(hca, body, header->size - sizeof(struct raw_packet));
		return 0;
	case RAW_ANSWER:
	case RAW_DECLINED:
		return take_answer(hca, header, body);
	default:
		return -EINVAL;
	}
}

static ssize_t hca_type_show(struct device *device, struct device_attribute *attribute, char *text)
{
	struct hca *hca = rdma_device_to_drv_device(device, struct hca, ib);

	return sysfs_emit(text, "MT%u\n", hca->state.device_id);
}
static DEVICE_ATTR_RO(hca_type);

static struct attribute *attributes[] = { &dev_attr_hca_type.attr, NULL };
static const struct attribute_group attribute_group = { .attrs = attributes };

static const struct ib_device_ops device_ops = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_UNKNOWN,
	.device_group = &attribute_group,
	.query_device = query_device,
	.query_port = query_port,
	.query_gid = query_gid,
	.query_pkey = query_pkey,
	.get_port_immutable = get_port_immutable,
	.modify_port = modify_port,
	.modify_device = modify_device,
	.process_mad = process_mad,
};

int hca_register(struct hca *hca, struct device *parent)
{
	struct ib_device *device = &hca->ib;

	if (!hca->state.node_guid || device->dev.parent)
		return -EINVAL;
	device->dev.parent = parent;
	device->node_type = RDMA_NODE_IB_CA;
	device->node_guid = cpu_to_be64(hca->state.node_guid);
	device->phys_port_cnt = device->num_comp_vectors = 1;
	memcpy(device->node_desc, hca->state.description, IB_DEVICE_NODE_DESC_MAX);
	ib_set_device_ops(device, &device_ops);
	ib_set_device_ops(device, &cq_ops);
	ib_set_device_ops(device, &mr_ops);
	ib_set_device_ops(device, &qp_ops);
	ib_set_device_ops(device, &transport_ops);

	int rc = ib_register_device(device, "mlx5_%d", NULL);

	set_takes_events(hca, !rc);
	return rc;
}

void hca_unregister(struct hca *hca)
{
	set_takes_events(hca, false);
	ib_unregister_device(&hca->ib);
}

struct hca *hca_create(void)
{
	struct hca *hca = ib_alloc_device(hca, ib);

	if (!hca)
		return NULL;
	spin_lock_init(&hca->lock);
	INIT_LIST_HEAD(&hca->qps);
	INIT_LIST_HEAD(&hca->attachments);
	/* As on hardware, a QP's number differs between adapters and between loads. */
	hca->next_qpn = 0x40 + (get_random_u32() & 0xffff);
	mutex_init(&hca->event_lock);
	mutex_init(&hca->ask_lock);
	init_completion(&hca->answered);
	skb_queue_head_init(&hca->outbox);
	init_waitqueue_head(&hca->readable);
	return hca;
}

void hca_destroy(struct hca *hca)
{
	skb_queue_purge(&hca->outbox);
	ib_dealloc_device(&hca->ib);
}
