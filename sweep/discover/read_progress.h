/*
 * Decides when discovery has read enough of the switches in one stage of admission to move them on.
 * Waiting for every port would let one slow or silent node hold up the subnet. Not waiting would
 * plan without nodes that carry traffic, or overlook another master. So the wait depends on what is
 * still unread, and on whether the reading makes progress.
 */
#pragma once

#include "sweep/survey.h"

/* Starts zeroed. */
struct read_progress {
	uint64_t since_us; /* When switches were first seen waiting in this stage; or 0. */
	uint64_t next_look_us;
	uint64_t progress_us; /* When `unread_ports` last fell, or a node was found. */
	uint32_t unread_ports;
	uint32_t most_read; /* The highest count of read ports since `since_us`. */
	uint64_t most_read_us; /* When that count last rose. */
	bool is_read; /* The last check gave STAGE_READ. */
};

enum stage_progress { STAGE_EMPTY, STAGE_WAITING, STAGE_READ };

/*
 * Sets survey_switch.is_read for the switches that need no more waiting, and says how far the stage
 * is. Lowers `*deadline` to when it is worth asking again.
 */
enum stage_progress read_progress_check(struct survey *survey, struct read_progress *progress,
					enum switch_stage stage, uint64_t *deadline);
