// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Memory regions, which translate RDMA addresses, and protection domains, which are not enforced.
 */
#include "simhca.h"

/* The low byte of an R_Key belongs to the consumer, which changes it at each registration. */
enum { KEY_SHIFT = 8 };

struct pd {
	struct ib_pd ib;
};

struct mr {
	struct ib_mr ib;
	u32 count;
	u64 pages[MAX_REGION_PAGES];
};

/* The memory regions of all HCAs, indexed by the upper 24 bits of the R_Key. */
static DEFINE_XARRAY_ALLOC1(regions);

static struct mr *mr_of(struct ib_mr *mr)
{
	return container_of(mr, struct mr, ib);
}

static int ignore_pd(struct ib_pd *pd, struct ib_udata *user)
{
	return 0;
}

static struct ib_mr *alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 pages)
{
	if (type != IB_MR_TYPE_MEM_REG || pages > MAX_REGION_PAGES)
		return ERR_PTR(-EINVAL);

	struct mr *mr = kzalloc(sizeof(*mr), GFP_KERNEL);
	u32 index;

	if (!mr || xa_alloc(&regions, &index, mr, XA_LIMIT(1, U32_MAX >> KEY_SHIFT), GFP_KERNEL)) {
		kfree(mr);
		return ERR_PTR(-ENOMEM);
	}
	mr->ib.lkey = mr->ib.rkey = index << KEY_SHIFT;
	return &mr->ib;
}

static int dereg_mr(struct ib_mr *mr, struct ib_udata *user)
{
	xa_erase(&regions, mr->rkey >> KEY_SHIFT);
	kfree(mr_of(mr));
	return 0;
}

static int add_page(struct ib_mr *ib, u64 address)
{
	struct mr *mr = mr_of(ib);

	if (mr->count == MAX_REGION_PAGES)
		return -ENOMEM;
	mr->pages[mr->count++] = address;
	return 0;
}

static int map_mr_sg(struct ib_mr *mr, struct scatterlist *list, int count, unsigned int *offset)
{
	mr_of(mr)->count = 0;
	return ib_sg_to_pages(mr, list, count, offset, add_page);
}

void *mr_translate(u32 key, u64 address, size_t *size)
{
	const struct mr *mr = xa_load(&regions, key >> KEY_SHIFT);

	if (!mr || address < mr->ib.iova || address + *size > mr->ib.iova + mr->ib.length)
		return NULL;

	u64 offset = address - (mr->ib.iova & PAGE_MASK);

	*size = min_t(size_t, *size, PAGE_SIZE - offset_in_page(offset));
	return (u8 *)mr->pages[offset >> PAGE_SHIFT] + offset_in_page(offset);
}

/* The next two verbs are never used, but ib_mad and IPoIB ignore a device that lacks them. */

static struct ib_mr *get_dma_mr(struct ib_pd *pd, int access)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static struct ib_mr *reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 address, int access,
				 struct ib_udata *user)
{
	return ERR_PTR(-EOPNOTSUPP);
}

const struct ib_device_ops mr_ops = {
	.alloc_pd = ignore_pd,
	.dealloc_pd = ignore_pd,
	.alloc_mr = alloc_mr,
	.dereg_mr = dereg_mr,
	.map_mr_sg = map_mr_sg,
	.get_dma_mr = get_dma_mr,
	.reg_user_mr = reg_user_mr,
	INIT_RDMA_OBJ_SIZE(ib_pd, pd, ib),
};
