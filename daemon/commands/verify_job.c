#include "daemon/commands/verify_job.h"

#include <stdlib.h>

#include "daemon/control/reply.h"
#include "daemon/control/side_job.h"
#include "daemon/loop.h"
#include "routing/quality/quality.h"
#include "routing/quality/quality_json.h"
#include "util/alloc.h"

struct verify_job {
	struct side_job side;
	struct view *readback;
	struct plan *planned;
	json_t *report;
};

static void work(struct sm_job *job)
{
	struct verify_job *verify_job = CONTAINER_OF(job, struct verify_job, side.job);
	const struct plan *read = verify_job->readback->plan;
	const struct plan *planned = verify_job->planned ?: read;
	uint64_t start_us = loop_now_us();
	json_t *report = quality_json_create(verify_job->readback->fabric, read);

	json_object_update_new(report,
			       reply_pack("{s:s?, s:s?, s:I, s:I}", "reason", planned->reason,
					  "refusal", planned->refusal, "differing_blocks",
					  (json_int_t)quality_count_changed_blocks(planned, read),
					  "check_us", (json_int_t)(loop_now_us() - start_us)));
	verify_job->report = report;
	view_put(verify_job->readback);
	plan_put(verify_job->planned);
}

static void destroy(struct side_job *side)
{
	struct verify_job *verify_job = CONTAINER_OF(side, struct verify_job, side);

	json_decref(verify_job->report);
	free(verify_job);
}

struct verify_job *verify_job_start(struct control_host *host, struct view *readback)
{
	struct verify_job *verify_job = xcalloc(1, sizeof(*verify_job));

	verify_job->side = (struct side_job){ .job.work = work, .destroy = destroy };
	verify_job->readback = readback;
	verify_job->planned = plan_get(manager_view(host->manager)->plan);
	side_job_start(&verify_job->side, host);
	return verify_job;
}

json_t *verify_job_report(const struct verify_job *verify_job)
{
	return verify_job->side.is_done ? json_incref(verify_job->report) : NULL;
}

void verify_job_release(struct verify_job *verify_job)
{
	if (verify_job)
		side_job_release(&verify_job->side);
}
