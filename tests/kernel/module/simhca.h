// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * simhca is a driver for a software HCA with one port, for use in the test guest only. It offers
 * what ib_mad, IPoIB and SRP need: UD, and RC with RDMA. The port's SMA and PMA run in weftsim.
 * RC has no PSNs, acknowledgements or access checks here, so it works only if no packet is lost.
 */
#pragma once

#include <linux/interrupt.h>
#include <linux/skbuff.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_smi.h>
#include <rdma/ib_verbs.h>

#include "sim/program/raw_frames.h"

enum { MAX_SGE = 20, MAX_MESSAGE = 65536, MAX_REGION_PAGES = 256 };

/* Each source file has its own table of verbs, and hca_register() merges the tables. */
extern const struct ib_device_ops cq_ops, mr_ops, qp_ops, transport_ops;

struct hca {
	struct ib_device ib;

	spinlock_t lock; /* Guards the members up to next_qpn, and every QP's state and queues. */
	struct raw_state state;
	struct list_head qps, attachments;
	u32 next_qpn;

	struct mutex event_lock;
	bool takes_events;
	unsigned long missed_events; /* Events that came while the device was being registered. */

	/* process_mad() sends one MAD at a time to weftsim, and waits for the answer. */
	struct mutex ask_lock;
	struct completion answered;
	u64 ask_serial;
	int mad_result;
	struct ib_mad answer;

	struct sk_buff_head outbox;
	wait_queue_head_t readable;
	bool is_closed; /* The relay has closed /dev/simhca, so no more frames will pass. */
};

/* The scatter list of a receive or an RDMA read. With no DMA device, its addresses are virtual. */
struct buffer {
	u64 wr_id;
	int count;
	struct ib_sge sge[MAX_SGE];
};

struct pending_read {
	struct list_head link;
	struct buffer buffer;
	u32 length;
	bool is_signaled;
};

struct qp {
	struct ib_qp ib;
	struct list_head link;
	enum ib_qp_state state;
	bool signals_all;
	u32 qkey;
	u16 pkey_index;
	struct raw_packet peer; /* The address of the remote QP, for RC only. */
	struct list_head reads;
	struct buffer *receives; /* A ring, whose size is a power of two. */
	u32 size, head, tail;
};

/* Records that a QP is attached to a multicast group. */
struct attachment {
	struct list_head link;
	struct qp *qp;
	union ib_gid gid;
};

struct ah {
	struct ib_ah ib;
	struct rdma_ah_attr attr;
	struct raw_packet to;
};

static inline struct hca *hca_of(struct ib_device *device)
{
	return container_of(device, struct hca, ib);
}

static inline struct qp *qp_of(struct ib_qp *qp)
{
	return container_of(qp, struct qp, ib);
}

static inline struct ah *ah_of(struct ib_ah *ah)
{
	return container_of(ah, struct ah, ib);
}

/* Allocates a frame with room for a body of `size` bytes, or returns NULL. Never sleeps. */
static inline struct sk_buff *frame_create(enum raw_type type, u64 value, size_t size)
{
	struct raw_header header = { type, size, value };
	struct sk_buff *frame = alloc_skb(sizeof(header) + size, GFP_ATOMIC);

	if (frame)
		skb_put_data(frame, &header, sizeof(header));
	return frame;
}

static inline void frame_send(struct hca *hca, struct sk_buff *frame)
{
	skb_queue_tail(&hca->outbox, frame);
	wake_up_interruptible(&hca->readable);
}

struct hca *hca_create(void);
void hca_destroy(struct hca *hca);
int hca_register(struct hca *hca, struct device *parent);
void hca_unregister(struct hca *hca);
/* Handles one frame that the relay has brought from weftsim. */
int hca_take(struct hca *hca, const struct raw_header *header, const void *body);
/* Call when the relay has gone. Fails the MAD that is waiting for weftsim, and all later MADs. */
void hca_close(struct hca *hca);

void cq_complete(struct ib_cq *cq, const struct ib_wc *wc);
/* Drops the completions of a QP that is being destroyed. */
void cq_forget(struct ib_cq *cq, const struct ib_qp *qp);

/*
 * Translates an R_Key and an address to kernel memory, or returns NULL if they are out of range.
 * A region's pages are not contiguous, so `*size` is reduced to what is left of the page.
 */
void *mr_translate(u32 key, u64 address, size_t *size);

/* Completes the oldest RDMA read. The caller holds the HCA's lock. */
void qp_end_read(struct qp *qp, enum ib_wc_status status);

void transport_receive(struct hca *hca, const struct raw_packet *packet, size_t payload_size);
