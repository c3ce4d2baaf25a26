#include "daemon/log_sink.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "util/log.h"

/* The journal takes a leading <N> as the priority; see sd-daemon(3). */
static void write_to_journal(enum log_level level, const char *line)
{
	fprintf(stderr, "<%d>%s\n", level, line);
}

static void write_with_time(enum log_level level, const char *line)
{
	struct timespec now;
	struct tm local;
	char date[32];

	clock_gettime(CLOCK_REALTIME, &now);
	strftime(date, sizeof(date), "%F %T", localtime_r(&now.tv_sec, &local));
	fprintf(stderr, "%s.%03ld %s%s\n", date, now.tv_nsec / 1000000, log_prefix(level), line);
}

/*
 * Child processes inherit JOURNAL_STREAM, so it counts only if it matches our own standard error.
 */
static bool stderr_is_journal(void)
{
	const char *stream = getenv("JOURNAL_STREAM");
	struct stat status;
	char ours[48];

	if (!stream || fstat(STDERR_FILENO, &status) < 0)
		return false;
	snprintf(ours, sizeof(ours), "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
	return !strcmp(stream, ours);
}

void log_sink_install(void)
{
	tzset();
	log_set_sink(stderr_is_journal() ? write_to_journal : write_with_time);
}
