#include "util/log.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>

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
	char line[2048];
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
	if (now_us - limit->since_us >= LOG_BURST_SECONDS * UINT64_C(1000000)) {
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
