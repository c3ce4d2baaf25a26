/* Checks the SA's responses against the host's request and against the real state of the fabric. */
#pragma once

#include "mad/sa_records.h"
#include "sim/sim.h"
#include "util/error.h"

/*
 * Each compares the request's record with the response's. Returns 0, or -EINVAL with the first
 * fault in `err`.
 */

/* `mask` is the component mask that `port` sent. */
int host_check_join(const struct sim *sim, uint32_t port, const uint8_t *asked, uint64_t mask,
		    const uint8_t *answer, struct error *err);
int host_check_path(const struct sim *sim, uint32_t port, uint32_t peer, const uint8_t *asked,
		    const uint8_t *answer, struct error *err);

static inline bool host_is_mlid(unsigned lid)
{
	return lid >= FIRST_MLID && lid != PERMISSIVE_LID;
}
