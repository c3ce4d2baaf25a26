#include "util/thread.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "util/log.h"

pthread_t thread_start(const char *name, void *(*run)(void *argument), void *argument)
{
	sigset_t all, before;
	pthread_t thread;
	int rc;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	rc = pthread_create(&thread, NULL, run, argument);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (rc) {
		log_error("cannot start the thread %s: %s", name, strerror(rc));
		abort();
	}
	pthread_setname_np(thread, name);
	return thread;
}
