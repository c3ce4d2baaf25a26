#include "sa/sync/image_source.h"

#include "sa/trust.h"
#include "util/rng.h"

/* An image is reused for FRESH_US, or for up to PINNED_US while a standby is paging through it. */
#define FRESH_US MILLISECONDS(500)
#define PINNED_US SECONDS(60)

const struct sa_layout image_layout = { .attribute = IMAGE_ATTRIBUTE, .size = PAGE_HEADER_SIZE };

static bool needs_new_image(const struct image_source *source, uint64_t now_us)
{
	bool is_being_read = source->paged_us && now_us < source->paged_us + FRESH_US;

	return !source->generation ||
	       now_us >= source->taken_us + (is_being_read ? PINNED_US : FRESH_US);
}

/* Leases are counted from time 0 of our clock, so that the image does not change as time passes. */
static void take_image(struct image_source *source, const struct sa_state *state, uint64_t now_us)
{
	journal_release(&source->image);
	state_write_rows(state, &source->image, 0, false);
	source->generation = rng_digest(source->image.bytes, source->image.size);
	source->taken_us = now_us;
}

int image_serve(struct image_source *source, const struct sa_state *state, struct query *query)
{
	uint64_t now_us = query->io->now_us(query->io);
	bool has_more;

	if (!query->trusted || !comes_from_manager(query))
		return SA_INVALID_REQUEST;
	if (!get32(query->pattern.record + PAGE_OFFSET) && needs_new_image(source, now_us))
		take_image(source, state, now_us);

	struct pages pages = { IMAGE_VERSION, source->image.bytes, source->image.size,
			       source->generation, now_us };
	int status = pages_serve(&pages, query, &has_more);

	if (has_more || get32(query->pattern.record + PAGE_OFFSET))
		source->paged_us = has_more ? now_us : 0;
	return status;
}
