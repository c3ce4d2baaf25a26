// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Queue pairs, their multicast groups, and address handles. */
#include "simhca.h"

static void set_address(struct raw_packet *to, const struct rdma_ah_attr *attr)
{
	to->dlid = rdma_ah_get_dlid(attr);
	to->slid = rdma_ah_get_path_bits(attr);
	to->sl = attr->sl;
	to->has_grh = attr->ah_flags & IB_AH_GRH;
	if (!to->has_grh)
		return;
	memcpy(to->dgid, &attr->grh.dgid, sizeof(to->dgid));
	memcpy(to->sgid, &attr->grh.sgid_attr->gid, sizeof(to->sgid));
	to->hop_limit = attr->grh.hop_limit;
	to->traffic_class = attr->grh.traffic_class;
	to->flow_label = attr->grh.flow_label;
}

static int create_ah(struct ib_ah *ah, struct rdma_ah_init_attr *init, struct ib_udata *user)
{
	set_address(&ah_of(ah)->to, init->ah_attr);
	ah_of(ah)->attr = *init->ah_attr;
	ah_of(ah)->attr.grh.sgid_attr = NULL;
	return 0;
}

/* ib_mad calls this verb to match a LID-routed response with its request. */
static int query_ah(struct ib_ah *ah, struct rdma_ah_attr *attr)
{
	*attr = ah_of(ah)->attr;
	return 0;
}

static int destroy_ah(struct ib_ah *ah, u32 flags)
{
	return 0;
}

/* Detaches a QP from one group, or from all if `gid` is NULL. The caller holds the HCA's lock. */
static void leave_groups(struct hca *hca, const struct qp *qp, const union ib_gid *gid)
{
	struct attachment *each, *next;

	list_for_each_entry_safe (each, next, &hca->attachments, link) {
		if (each->qp != qp || (gid && memcmp(&each->gid, gid, sizeof(*gid))))
			continue;
		list_del(&each->link);
		kfree(each);
	}
}

static int attach_mcast(struct ib_qp *qp, union ib_gid *gid, u16 lid)
{
	struct hca *hca = hca_of(qp->device);
	struct attachment *attachment = kmalloc(sizeof(*attachment), GFP_KERNEL);

	if (!attachment)
		return -ENOMEM;
	*attachment = (struct attachment){ .qp = qp_of(qp), .gid = *gid };
	spin_lock_irq(&hca->lock);
	leave_groups(hca, qp_of(qp), gid);
	list_add(&attachment->link, &hca->attachments);
	spin_unlock_irq(&hca->lock);
	return 0;
}

static int detach_mcast(struct ib_qp *qp, union ib_gid *gid, u16 lid)
{
	struct hca *hca = hca_of(qp->device);

	spin_lock_irq(&hca->lock);
	leave_groups(hca, qp_of(qp), gid);
	spin_unlock_irq(&hca->lock);
	return 0;
}

void qp_end_read(struct qp *qp, enum ib_wc_status status)
{
	struct pending_read *read = list_first_entry(&qp->reads, struct pending_read, link);
	struct ib_wc wc = { .wr_id = read->buffer.wr_id,
			    .qp = &qp->ib,
			    .status = status,
			    .opcode = IB_WC_RDMA_READ,
			    .byte_len = read->length };

	if (status || read->is_signaled)
		cq_complete(qp->ib.send_cq, &wc);
	list_del(&read->link);
	kfree(read);
}

static void flush(struct qp *qp)
{
	struct ib_wc wc = { .qp = &qp->ib, .status = IB_WC_WR_FLUSH_ERR, .opcode = IB_WC_RECV };

	while (!list_empty(&qp->reads))
		qp_end_read(qp, IB_WC_WR_FLUSH_ERR);
	while (qp->tail != qp->head) {
		wc.wr_id = qp->receives[qp->tail++ % qp->size].wr_id;
		cq_complete(qp->ib.recv_cq, &wc);
	}
}

static int create_qp(struct ib_qp *ib, struct ib_qp_init_attr *attr, struct ib_udata *user)
{
	struct hca *hca = hca_of(ib->device);
	struct qp *qp = qp_of(ib);

	if (attr->srq || attr->create_flags || attr->qp_type == IB_QPT_UC ||
	    attr->qp_type > IB_QPT_UD)
		return -EOPNOTSUPP;
	qp->size = roundup_pow_of_two(attr->cap.max_recv_wr ?: 1);
	qp->receives = kvcalloc(qp->size, sizeof(*qp->receives), GFP_KERNEL);
	if (!qp->receives)
		return -ENOMEM;
	INIT_LIST_HEAD(&qp->reads);
	qp->signals_all = attr->sq_sig_type == IB_SIGNAL_ALL_WR;
	spin_lock_irq(&hca->lock);
	ib->qp_num = attr->qp_type <= IB_QPT_GSI ? attr->qp_type : hca->next_qpn++;
	list_add(&qp->link, &hca->qps);
	spin_unlock_irq(&hca->lock);
	return 0;
}

static int destroy_qp(struct ib_qp *ib, struct ib_udata *user)
{
	struct hca *hca = hca_of(ib->device);
	struct qp *qp = qp_of(ib);
	struct pending_read *read, *next;

	spin_lock_irq(&hca->lock);
	list_del(&qp->link);
	leave_groups(hca, qp, NULL);
	spin_unlock_irq(&hca->lock);
	cq_forget(ib->send_cq, ib);
	cq_forget(ib->recv_cq, ib);
	list_for_each_entry_safe (read, next, &qp->reads, link)
		kfree(read);
	kvfree(qp->receives);
	return 0;
}

static int modify_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask, struct ib_udata *user)
{
	struct hca *hca = hca_of(ib->device);
	struct qp *qp = qp_of(ib);
	unsigned long flags;

	if (mask & IB_QP_PKEY_INDEX && attr->pkey_index >= hca->state.pkey_count)
		return -EINVAL;
	spin_lock_irqsave(&hca->lock, flags);
	if (mask & IB_QP_QKEY)
		qp->qkey = attr->qkey;
	if (mask & IB_QP_PKEY_INDEX)
		qp->pkey_index = attr->pkey_index;
	if (mask & IB_QP_AV)
		set_address(&qp->peer, &attr->ah_attr);
	if (mask & IB_QP_DEST_QPN)
		qp->peer.destination_qp = attr->dest_qp_num;
	if (mask & IB_QP_STATE)
		qp->state = attr->qp_state;
	if (qp->state == IB_QPS_ERR)
		flush(qp);
	if (qp->state == IB_QPS_RESET)
		qp->tail = qp->head;
	spin_unlock_irqrestore(&hca->lock, flags);
	return 0;
}

static int query_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask,
		    struct ib_qp_init_attr *init)
{
	*attr = (struct ib_qp_attr){ .qp_state = qp_of(ib)->state, .qkey = qp_of(ib)->qkey };
	return 0;
}

static int post_recv(struct ib_qp *ib, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
	struct hca *hca = hca_of(ib->device);
	struct qp *qp = qp_of(ib);
	unsigned long flags;

	spin_lock_irqsave(&hca->lock, flags);
	for (; wr && qp->head - qp->tail < qp->size && wr->num_sge <= MAX_SGE; wr = wr->next) {
		struct buffer *buffer = &qp->receives[qp->head++ % qp->size];

		buffer->wr_id = wr->wr_id;
		buffer->count = wr->num_sge;
		memcpy(buffer->sge, wr->sg_list, wr->num_sge * sizeof(*buffer->sge));
	}
	if (qp->state == IB_QPS_ERR)
		flush(qp);
	spin_unlock_irqrestore(&hca->lock, flags);
	*bad = wr;
	return wr ? -ENOMEM : 0;
}

const struct ib_device_ops qp_ops = {
	.create_ah = create_ah,
	.query_ah = query_ah,
	.destroy_ah = destroy_ah,
	.attach_mcast = attach_mcast,
	.detach_mcast = detach_mcast,
	.create_qp = create_qp,
	.destroy_qp = destroy_qp,
	.modify_qp = modify_qp,
	.query_qp = query_qp,
	.post_recv = post_recv,
	INIT_RDMA_OBJ_SIZE(ib_ah, ah, ib),
	INIT_RDMA_OBJ_SIZE(ib_qp, qp, ib),
};
