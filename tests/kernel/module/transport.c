// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Turns work requests into packets, and packets into completions, under the HCA's lock. */
#include "simhca.h"

enum { GRH_SIZE = sizeof(struct ib_grh), FULL_MEMBER = 0x8000, RDMA_PIECE = 16384 };

/* Precedes the payload of every packet except a MAD. The format is private to simhca. */
struct transport_header {
	enum { UD_SEND, RC_SEND, RC_SEND_INVALIDATE, RC_WRITE, RC_READ, RC_READ_DATA } opcode;
	u32 key;
	u64 address; /* For RC_READ_DATA, the offset within the read. */
	u32 length; /* For RC_READ, the number of bytes to read. */
};

static bool carries_mad(const struct raw_packet *packet)
{
	return packet->destination_qp <= IB_QPT_GSI;
}

/* Returns a frame with room for `size` bytes of data, or NULL. */
static struct sk_buff *packet_create(const struct raw_packet *packet,
				     const struct transport_header *header, size_t size)
{
	size_t header_size = carries_mad(packet) ? 0 : sizeof(*header);
	struct sk_buff *frame = frame_create(RAW_PACKET, 0, sizeof(*packet) + header_size + size);

	if (frame) {
		skb_put_data(frame, packet, sizeof(*packet));
		skb_put_data(frame, header, header_size);
	}
	return frame;
}

static enum ib_wc_status send_packet(struct hca *hca, const struct raw_packet *packet,
				     const struct transport_header *header,
				     const struct ib_sge *sge, int count)
{
	size_t size = 0;

	for (int i = 0; i < count; i++)
		size += sge[i].length;
	if (size > MAX_MESSAGE)
		return IB_WC_LOC_LEN_ERR;

	struct sk_buff *frame = packet_create(packet, header, size);

	if (!frame)
		return IB_WC_GENERAL_ERR;
	for (int i = 0; i < count; i++)
		skb_put_data(frame, (const void *)sge[i].addr, sge[i].length);
	frame_send(hca, frame);
	return IB_WC_SUCCESS;
}

static enum ib_wc_status send_datagram(struct hca *hca, struct qp *qp, const struct ib_ud_wr *wr)
{
	u16 index = qp->ib.qp_type == IB_QPT_GSI ? wr->pkey_index : qp->pkey_index;
	struct raw_packet packet = ah_of(wr->ah)->to;
	struct transport_header header = { UD_SEND };

	if (wr->wr.opcode != IB_WR_SEND || index >= hca->state.pkey_count)
		return IB_WC_LOC_QP_OP_ERR;
	packet.source_qp = qp->ib.qp_num;
	packet.destination_qp = wr->remote_qpn;
	packet.pkey = qp->ib.qp_num ? hca->state.pkeys[index] : IB_DEFAULT_PKEY_FULL;
	/* If the work request's Q_Key has its top bit set, the QP's Q_Key is sent instead. */
	packet.qkey = wr->remote_qkey >> 31 ? qp->qkey : wr->remote_qkey;
	return send_packet(hca, &packet, &header, wr->wr.sg_list, wr->wr.num_sge);
}

static enum ib_wc_status send_to_peer(struct hca *hca, const struct qp *qp,
				      const struct transport_header *header,
				      const struct ib_sge *sge, int count)
{
	struct raw_packet packet = qp->peer;

	packet.source_qp = qp->ib.qp_num;
	packet.pkey = hca->state.pkeys[qp->pkey_index];
	return send_packet(hca, &packet, header, sge, count);
}

static enum ib_wc_status send_write(struct hca *hca, struct qp *qp, const struct ib_rdma_wr *wr)
{
	struct transport_header header = { RC_WRITE, wr->rkey, wr->remote_addr };
	enum ib_wc_status status = IB_WC_SUCCESS;

	for (int i = 0; i < wr->wr.num_sge; i++) {
		const struct ib_sge *whole = &wr->wr.sg_list[i];

		for (u32 done = 0; done < whole->length && !status; done += RDMA_PIECE) {
			struct ib_sge piece = { whole->addr + done,
						min_t(u32, whole->length - done, RDMA_PIECE) };

			status = send_to_peer(hca, qp, &header, &piece, 1);
			header.address += piece.length;
		}
	}
	return status;
}

static bool is_signaled(const struct qp *qp, const struct ib_send_wr *wr)
{
	return qp->signals_all || wr->send_flags & IB_SEND_SIGNALED;
}

static enum ib_wc_status send_read(struct hca *hca, struct qp *qp, const struct ib_rdma_wr *wr)
{
	struct transport_header header = { RC_READ, wr->rkey, wr->remote_addr };
	struct pending_read *read = kmalloc(sizeof(*read), GFP_ATOMIC);

	if (!read)
		return IB_WC_GENERAL_ERR;
	for (int i = 0; i < wr->wr.num_sge; i++) {
		read->buffer.sge[i] = wr->wr.sg_list[i];
		header.length += wr->wr.sg_list[i].length;
	}
	read->buffer.wr_id = wr->wr.wr_id;
	read->buffer.count = wr->wr.num_sge;
	read->length = header.length;
	read->is_signaled = is_signaled(qp, &wr->wr);

	enum ib_wc_status status = send_to_peer(hca, qp, &header, NULL, 0);

	if (status)
		kfree(read);
	else
		list_add_tail(&read->link, &qp->reads);
	return status;
}

static enum ib_wc_status send_request(struct hca *hca, struct qp *qp, const struct ib_send_wr *wr)
{
	struct transport_header header = { RC_SEND };

	if (qp->state != IB_QPS_RTS)
		return IB_WC_WR_FLUSH_ERR;
	if (wr->num_sge > MAX_SGE)
		return IB_WC_LOC_QP_OP_ERR;
	if (qp->ib.qp_type != IB_QPT_RC)
		return send_datagram(hca, qp, ud_wr(wr));
	switch (wr->opcode) {
	case IB_WR_SEND_WITH_INV:
		header = (struct transport_header){ RC_SEND_INVALIDATE, wr->ex.invalidate_rkey };
		fallthrough;
	case IB_WR_SEND:
		return send_to_peer(hca, qp, &header, wr->sg_list, wr->num_sge);
	case IB_WR_RDMA_WRITE:
		return send_write(hca, qp, rdma_wr(wr));
	case IB_WR_RDMA_READ:
		return send_read(hca, qp, rdma_wr(wr));
	case IB_WR_REG_MR:
	case IB_WR_LOCAL_INV:
		return IB_WC_SUCCESS;
	default:
		return IB_WC_LOC_QP_OP_ERR;
	}
}

static int post_send(struct ib_qp *ib, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	struct hca *hca = hca_of(ib->device);
	unsigned long flags;

	spin_lock_irqsave(&hca->lock, flags);
	for (; wr; wr = wr->next) {
		struct ib_wc wc = { .wr_id = wr->wr_id, .qp = ib, .opcode = IB_WC_SEND };

		wc.status = send_request(hca, qp_of(ib), wr);
		if (wc.status || (wr->opcode != IB_WR_RDMA_READ && is_signaled(qp_of(ib), wr)))
			cq_complete(ib->send_cq, &wc);
	}
	spin_unlock_irqrestore(&hca->lock, flags);
	return 0;
}

/* Copies data into a scatter list, from `offset` on. Returns false if the data does not fit. */
static bool scatter(const struct buffer *buffer, size_t offset, const void *data, size_t size)
{
	for (const struct ib_sge *sge = buffer->sge; sge < buffer->sge + buffer->count; sge++) {
		size_t skipped = min_t(size_t, offset, sge->length);
		size_t taken = min(size, sge->length - skipped);

		memcpy((void *)sge->addr + skipped, data, taken);
		offset -= skipped;
		data += taken;
		size -= taken;
	}
	return !size;
}

static void serve_write(const struct transport_header *header, size_t size)
{
	for (size_t done = 0, piece; done < size; done += piece) {
		piece = size - done;

		void *memory = mr_translate(header->key, header->address + done, &piece);

		if (WARN_ON_ONCE(!memory))
			return;
		memcpy(memory, (const void *)(header + 1) + done, piece);
	}
}

static void serve_read(struct hca *hca, const struct qp *qp, const struct transport_header *header)
{
	for (size_t done = 0, piece; done < header->length; done += piece) {
		piece = header->length - done;

		void *memory = mr_translate(header->key, header->address + done, &piece);
		struct transport_header reply = { RC_READ_DATA, .address = done };
		struct ib_sge sge = { (u64)memory, piece };

		if (WARN_ON_ONCE(!memory || send_to_peer(hca, qp, &reply, &sge, 1)))
			return;
	}
}

static void take_read_data(struct qp *qp, const struct transport_header *header, size_t size)
{
	struct pending_read *read = list_first_entry_or_null(&qp->reads, struct pending_read, link);

	if (!read)
		return;
	if (!scatter(&read->buffer, header->address, header + 1, size))
		qp_end_read(qp, IB_WC_LOC_LEN_ERR);
	else if (header->address + size == read->length)
		qp_end_read(qp, IB_WC_SUCCESS);
}

/*
 * Copies data into the oldest posted receive, fills in its completion `wc`, and returns its buffer.
 * If no receive is posted, the data is dropped and NULL is returned.
 */
static struct buffer *fill_receive(struct qp *qp, struct ib_wc *wc, size_t offset, const void *data,
				   size_t size)
{
	if (qp->head == qp->tail)
		return NULL;

	struct buffer *buffer = &qp->receives[qp->tail++ % qp->size];

	wc->wr_id = buffer->wr_id;
	wc->qp = &qp->ib;
	wc->opcode = IB_WC_RECV;
	wc->port_num = 1;
	wc->byte_len = offset + size;
	wc->status = scatter(buffer, offset, data, size) ? IB_WC_SUCCESS : IB_WC_LOC_LEN_ERR;
	return buffer;
}

static void receive_connected(struct hca *hca, struct qp *qp, const struct transport_header *header,
			      size_t size)
{
	struct ib_wc wc = { .ex.invalidate_rkey = header->key };

	switch (header->opcode) {
	case RC_SEND_INVALIDATE:
		wc.wc_flags = IB_WC_WITH_INVALIDATE;
		fallthrough;
	case RC_SEND:
		if (fill_receive(qp, &wc, 0, header + 1, size))
			cq_complete(qp->ib.recv_cq, &wc);
		break;
	case RC_WRITE:
		serve_write(header, size);
		break;
	case RC_READ:
		serve_read(hca, qp, header);
		break;
	case RC_READ_DATA:
		take_read_data(qp, header, size);
		break;
	case UD_SEND:
		break;
	}
}

/* The first 40 bytes of a UD receive buffer are for the GRH, even if the packet has no GRH. */
static void receive_datagram(struct hca *hca, struct qp *qp, const struct raw_packet *packet,
			     u16 pkey_index, const void *data, size_t size)
{
	const struct ib_port_info *info = (const void *)hca->state.port_info;
	struct ib_wc wc = { .src_qp = packet->source_qp,
			    .slid = packet->slid,
			    .sl = packet->sl,
			    .pkey_index = pkey_index };

	if (qp->ib.qp_num && packet->qkey != qp->qkey)
		return;

	struct buffer *buffer = fill_receive(qp, &wc, GRH_SIZE, data, size);

	if (!buffer)
		return;
	if (packet->dlid < be16_to_cpu(IB_MULTICAST_LID_BASE))
		wc.dlid_path_bits = packet->dlid & (BIT(info->mkeyprot_resv_lmc & 7) - 1);
	if (packet->has_grh) {
		/* PayLen includes the BTH, the DETH and the ICRC, which make 24 bytes. */
		struct ib_grh grh = { .version_tclass_flow =
					      cpu_to_be32(6 << 28 | packet->traffic_class << 20 |
							  packet->flow_label),
				      .paylen = cpu_to_be16(size + 24),
				      .next_hdr = 0x1b,
				      .hop_limit = packet->hop_limit };

		memcpy(&grh.sgid, packet->sgid, sizeof(grh.sgid));
		memcpy(&grh.dgid, packet->dgid, sizeof(grh.dgid));
		scatter(buffer, 0, &grh, GRH_SIZE);
		wc.wc_flags = IB_WC_GRH;
	}
	cq_complete(qp->ib.recv_cq, &wc);
}

static bool pkeys_match(u16 a, u16 b)
{
	return a & ~FULL_MEMBER && !((a ^ b) & ~FULL_MEMBER) && (a | b) & FULL_MEMBER;
}

/*
 * Returns the index of the P_Key that admits the packet, or -1. QP0 does not check P_Keys, and QP1
 * accepts a match with any entry of the port's table.
 */
static int admitting_index(const struct hca *hca, const struct qp *qp, u16 pkey)
{
	const u16 *pkeys = hca->state.pkeys;

	if (qp->ib.qp_type == IB_QPT_SMI)
		return 0;
	if (qp->ib.qp_type != IB_QPT_GSI)
		return pkeys_match(pkeys[qp->pkey_index], pkey) ? qp->pkey_index : -1;
	for (int index = 0; index < hca->state.pkey_count; index++)
		if (pkeys_match(pkeys[index], pkey))
			return index;
	return -1;
}

static void deliver(struct hca *hca, struct qp *qp, const struct raw_packet *packet, size_t size)
{
	const struct transport_header *header = (const void *)(packet + 1);
	int index = admitting_index(hca, qp, packet->pkey);

	if (qp->state < IB_QPS_RTR || qp->state == IB_QPS_ERR || index < 0)
		return;
	if (carries_mad(packet))
		receive_datagram(hca, qp, packet, index, packet + 1, size);
	else if (size < sizeof(*header))
		return;
	else if (qp->ib.qp_type == IB_QPT_RC)
		receive_connected(hca, qp, header, size - sizeof(*header));
	else if (header->opcode == UD_SEND)
		receive_datagram(hca, qp, packet, index, header + 1, size - sizeof(*header));
}

void transport_receive(struct hca *hca, const struct raw_packet *packet, size_t payload_size)
{
	bool is_multicast = packet->destination_qp == IB_MULTICAST_QPN && packet->has_grh;
	struct attachment *attachment;
	struct qp *qp;

	/* This defers the completion handlers to local_bh_enable(), as an interrupt would. */
	local_bh_disable();
	spin_lock_irq(&hca->lock);
	list_for_each_entry (attachment, &hca->attachments, link)
		if (is_multicast && !memcmp(&attachment->gid, packet->dgid, sizeof(packet->dgid)))
			deliver(hca, attachment->qp, packet, payload_size);
	list_for_each_entry (qp, &hca->qps, link)
		if (qp->ib.qp_num == packet->destination_qp)
			deliver(hca, qp, packet, payload_size);
	spin_unlock_irq(&hca->lock);
	local_bh_enable();
}

const struct ib_device_ops transport_ops = {
	.post_send = post_send,
};
