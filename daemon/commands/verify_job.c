#include "daemon/commands/verify_job.h"

#include <stdlib.h>

#include "daemon/loop.h"
#include "daemon/control/reply.h"
#include "daemon/control/side_job.h"
#include "routing/quality/quality_json.h"
#include "routing/quality/quality.h"
#include "util/alloc.h"

struct inspection {
	struct side_job side;
	struct view *readback;
	struct plan *planned;
	json_t *report;
};

static void work(struct sm_job *job)
{
	struct inspection *inspection = CONTAINER_OF(job, struct inspection, side.job);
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

static void destroy(struct side_job *side)
{
	struct inspection *inspection = CONTAINER_OF(side, struct inspection, side);

	json_decref(inspection->report);
	free(inspection);
}

struct inspection *inspection_start(struct control_host *host, struct view *readback)
{
	struct inspection *inspection = xcalloc(1, sizeof(*inspection));

	inspection->side = (struct side_job){ .job.work = work, .destroy = destroy };
	inspection->readback = readback;
	inspection->planned = plan_get(manager_view(host->manager)->plan);
	side_job_start(&inspection->side, host);
	return inspection;
}

json_t *inspection_report(const struct inspection *inspection)
{
	return inspection->side.is_done ? json_incref(inspection->report) : NULL;
}

void inspection_release(struct inspection *inspection)
{
	if (inspection)
		side_job_release(&inspection->side);
}
