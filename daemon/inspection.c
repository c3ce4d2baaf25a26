#include "daemon/inspection.h"

#include <stdlib.h>

#include "daemon/events.h"
#include "daemon/reply.h"
#include "routing/assessment.h"
#include "routing/quality.h"
#include "util/alloc.h"

struct inspection {
	struct sm_job job;
	struct view *readback;
	struct plan *planned;
	json_t *report;
	bool is_done, is_released; /* The loop's. It is freed when both are true. */
};

static void work(struct sm_job *job)
{
	struct inspection *inspection = CONTAINER_OF(job, struct inspection, job);
	const struct plan *read = inspection->readback->plan;
	const struct plan *planned = inspection->planned ?: read;
	uint64_t start_us = events_now_us();
	json_t *report = assessment_create(inspection->readback->fabric, read);

	json_object_update_new(report,
			       reply_pack("{s:s?, s:s?, s:I, s:I}", "reason", planned->reason,
					  "refusal", planned->refusal, "differing_blocks",
					  (json_int_t)quality_count_changed_blocks(planned, read),
					  "check_us", (json_int_t)(events_now_us() - start_us)));
	inspection->report = report;
	view_put(inspection->readback);
	plan_put(inspection->planned);
}

static void free_if_unwanted(struct inspection *inspection)
{
	if (!inspection->is_done || !inspection->is_released)
		return;
	json_decref(inspection->report);
	free(inspection);
}

static void done(struct sm_job *job)
{
	struct inspection *inspection = CONTAINER_OF(job, struct inspection, job);

	inspection->is_done = true;
	free_if_unwanted(inspection);
}

struct inspection *inspection_start(struct control_host *host, struct view *readback)
{
	struct inspection *inspection = xcalloc(1, sizeof(*inspection));

	inspection->job = (struct sm_job){ work, .done = done };
	inspection->readback = readback;
	inspection->planned = plan_get(manager_view(host->manager)->plan);
	host->offload(host, &inspection->job);
	return inspection;
}

json_t *inspection_report(const struct inspection *inspection)
{
	return inspection->is_done ? json_incref(inspection->report) : NULL;
}

void inspection_release(struct inspection *inspection)
{
	if (!inspection)
		return;
	inspection->is_released = true;
	free_if_unwanted(inspection);
}
