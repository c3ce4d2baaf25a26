/* One Get or Set of `weftctl query` or `set`: builds the MAD and checks its reply, with no I/O. */
#pragma once

#include "mad/query_attributes.h"
#include "util/error.h"

/* The MAD goes to `lid`, or starts at our own port if that is 0. An SMP then follows `path`. */
struct destination {
	uint16_t lid;
	struct dr_path path;
};

struct question {
	struct destination to;
	/* For an SMP, give the LID-routed class. `to` decides which SMP class is sent. */
	uint8_t class, method;
	uint16_t attribute;
	uint32_t modifier;
	uint64_t m_key; /* Sent only in an SMP. */
};

/*
 * `data` has ATTRIBUTE_SIZE bytes. `own_lid` is the DrSLID of an SMP that is LID-routed first and
 * directed afterwards.
 */
void question_build(const struct question *question, const uint8_t *data, uint32_t tid,
		    uint16_t own_lid, uint8_t mad[MAD_SIZE]);
/* Returns 0; -EBADMSG if `reply` answers something else; or -EREMOTEIO for a MAD status. */
int question_check_reply(const uint8_t request[MAD_SIZE], const uint8_t reply[MAD_SIZE],
			 size_t length, struct error *err);
