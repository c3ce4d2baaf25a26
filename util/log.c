#include "util/log.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"

#define US_PER_S UINT64_C(1000000)

enum { LINE_SIZE = 2048, MAX_REPEATED_LINES = 256, LONGEST_PERIOD_S = 3600 };
/* A line that comes once a minute is a repeat too, so one quiet short period is not enough. */
enum { FORGOTTEN_AFTER_S = 300 };

struct repeated_line {
	char *text;
	uint64_t since_us;
	unsigned period_s, repeats; /* The repeats are those since `since_us`. */
};

const char *log_prefix(enum log_level level)
{
	return level == LEVEL_ERROR ? "error: " : level == LEVEL_WARNING ? "warning: " : "";
}

static void write_to_stderr(enum log_level level, const char *line)
{
	fprintf(stderr, "%s%s\n", log_prefix(level), line);
}

static log_sink_fn *current_sink = write_to_stderr;
static _Atomic enum log_level current_level = LEVEL_INFO;

void log_set_sink(log_sink_fn *sink)
{
	current_sink = sink;
}

void log_set_level(enum log_level level)
{
	current_level = level;
}

enum log_level log_get_level(void)
{
	return current_level;
}

void log_write(enum log_level level, const char *format, ...)
{
	char line[LINE_SIZE];
	va_list args;

	if (level > current_level)
		return;
	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	current_sink(level, line);
}

bool log_limit_allows(struct log_limit *limit, uint64_t now_us)
{
	if (now_us - limit->since_us >= LOG_BURST_SECONDS * US_PER_S) {
		if (limit->suppressed)
			log_info("%u similar messages were left out", limit->suppressed);
		*limit = (struct log_limit){ .since_us = now_us };
	}
	if (limit->lines == LOG_BURST_LINES) {
		limit->suppressed++;
		return false;
	}
	limit->lines++;
	return true;
}

void log_repeats_warn(struct log_repeats *repeats, uint64_t now_us, const char *format, ...)
{
	char text[LINE_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	for (size_t i = 0; i < repeats->count; i++) {
		if (!strcmp(repeats->lines[i].text, text)) {
			repeats->lines[i].repeats++;
			return;
		}
	}
	if (!log_limit_allows(&repeats->limit, now_us))
		return;
	log_warning("%s", text);
	if (repeats->count == MAX_REPEATED_LINES)
		return;
	GROW(repeats->lines, repeats->capacity, repeats->count + 1);
	repeats->lines[repeats->count++] =
		(struct repeated_line){ xstrdup(text), now_us, .period_s = LOG_BURST_SECONDS };
}

/* Returns false if the line has not come again for long, and may be forgotten. */
static bool flush_line(struct repeated_line *line, uint64_t now_us)
{
	if (now_us - line->since_us < line->period_s * US_PER_S)
		return true;
	if (line->repeats)
		log_warning("%s (%u more time%s in %u s)", line->text, line->repeats,
			    line->repeats == 1 ? "" : "s",
			    (unsigned)((now_us - line->since_us) / US_PER_S));
	else if (line->period_s >= FORGOTTEN_AFTER_S)
		return false;
	*line = (struct repeated_line){ line->text, now_us,
					.period_s = MIN(line->period_s * 6, LONGEST_PERIOD_S) };
	return true;
}

void log_repeats_flush(struct log_repeats *repeats, uint64_t now_us)
{
	size_t kept = 0;

	for (size_t i = 0; i < repeats->count; i++) {
		if (flush_line(&repeats->lines[i], now_us))
			repeats->lines[kept++] = repeats->lines[i];
		else
			free(repeats->lines[i].text);
	}
	repeats->count = kept;
}

void log_repeats_release(struct log_repeats *repeats)
{
	for (size_t i = 0; i < repeats->count; i++)
		free(repeats->lines[i].text);
	free(repeats->lines);
}
