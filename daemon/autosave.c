#include "daemon/autosave.h"

/* A retry may have to write every row, so retries are infrequent. */
#define RETRY_US SECONDS(5)

static void on_written(void *owner, const struct error *failure)
{
	struct autosave *autosave = owner;

	autosave->is_writing = false;
	autosave->is_failing = failure;
	if (failure) {
		autosave->failure = *failure;
		autosave->is_due = true;
		autosave->retry_us = autosave->io->now_us(autosave->io) + RETRY_US;
		problems_raise(autosave->problems, STORE_PROBLEM, autosave->subject,
			       "%s are not being saved: %s", autosave->what, failure->text);
	} else {
		problems_clear(autosave->problems, STORE_PROBLEM, autosave->subject);
	}
	if (autosave->ended)
		autosave->ended(autosave);
}

uint64_t autosave_run(struct autosave *autosave)
{
	if (!autosave->store || !autosave->is_due || autosave->is_writing)
		return NO_DEADLINE;
	if (autosave->io->now_us(autosave->io) < autosave->retry_us)
		return autosave->retry_us;
	autosave->is_due = false;
	autosave->is_writing = true;
	store_put(autosave->store, autosave->collect(autosave), on_written, autosave);
	return NO_DEADLINE;
}

void autosave_flush(struct autosave *autosave)
{
	autosave->retry_us = 0;
	autosave_run(autosave);
}
