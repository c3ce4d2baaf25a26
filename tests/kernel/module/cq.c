// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Completion queues. */
#include "simhca.h"

struct cq {
	struct ib_cq ib;
	/* A tasklet calls the handler, which may take locks that are held around post_send(). */
	struct tasklet_struct notifier;
	spinlock_t lock;
	struct ib_wc *ring; /* The size is a power of two. Entries with no QP are skipped. */
	u32 size, head, tail;
	bool is_armed;
};

static struct cq *cq_of(struct ib_cq *cq)
{
	return container_of(cq, struct cq, ib);
}

static void notify(struct tasklet_struct *notifier)
{
	struct cq *cq = from_tasklet(cq, notifier, notifier);

	if (cq->ib.comp_handler)
		cq->ib.comp_handler(&cq->ib, cq->ib.cq_context);
}

static int create_cq(struct ib_cq *ib, const struct ib_cq_init_attr *attr, struct ib_udata *user)
{
	struct cq *cq = cq_of(ib);

	cq->size = roundup_pow_of_two(attr->cqe + 1);
	cq->ring = kvcalloc(cq->size, sizeof(*cq->ring), GFP_KERNEL);
	ib->cqe = cq->size - 1;
	spin_lock_init(&cq->lock);
	tasklet_setup(&cq->notifier, notify);
	return cq->ring ? 0 : -ENOMEM;
}

static int destroy_cq(struct ib_cq *ib, struct ib_udata *user)
{
	tasklet_kill(&cq_of(ib)->notifier);
	kvfree(cq_of(ib)->ring);
	return 0;
}

void cq_complete(struct ib_cq *ib, const struct ib_wc *wc)
{
	struct cq *cq = cq_of(ib);
	unsigned long flags;

	spin_lock_irqsave(&cq->lock, flags);
	if (!WARN_ON_ONCE(cq->head - cq->tail == cq->size))
		cq->ring[cq->head++ % cq->size] = *wc;
	if (cq->is_armed)
		tasklet_schedule(&cq->notifier);
	cq->is_armed = false;
	spin_unlock_irqrestore(&cq->lock, flags);
}

void cq_forget(struct ib_cq *ib, const struct ib_qp *qp)
{
	struct cq *cq = cq_of(ib);
	unsigned long flags;

	spin_lock_irqsave(&cq->lock, flags);
	for (u32 i = cq->tail; i != cq->head; i++)
		if (cq->ring[i % cq->size].qp == qp)
			cq->ring[i % cq->size].qp = NULL;
	spin_unlock_irqrestore(&cq->lock, flags);
}

static int poll_cq(struct ib_cq *ib, int most, struct ib_wc *wc)
{
	struct cq *cq = cq_of(ib);
	unsigned long flags;
	int count = 0;

	spin_lock_irqsave(&cq->lock, flags);
	for (; count < most && cq->tail != cq->head; cq->tail++)
		if (cq->ring[cq->tail % cq->size].qp)
			wc[count++] = cq->ring[cq->tail % cq->size];
	spin_unlock_irqrestore(&cq->lock, flags);
	return count;
}

static int req_notify_cq(struct ib_cq *ib, enum ib_cq_notify_flags wanted)
{
	struct cq *cq = cq_of(ib);
	unsigned long flags;

	spin_lock_irqsave(&cq->lock, flags);
	cq->is_armed = true;

	bool has_missed = wanted & IB_CQ_REPORT_MISSED_EVENTS && cq->head != cq->tail;

	spin_unlock_irqrestore(&cq->lock, flags);
	return has_missed;
}

const struct ib_device_ops cq_ops = {
	.create_cq = create_cq,
	.destroy_cq = destroy_cq,
	.poll_cq = poll_cq,
	.req_notify_cq = req_notify_cq,
	INIT_RDMA_OBJ_SIZE(ib_cq, cq, ib),
};
