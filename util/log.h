/*
 * The log of the whole process. Any thread may write to it. Only the main thread sets the level and
 * the sink.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The values are syslog's priorities. */
enum log_level { LEVEL_ERROR = 3, LEVEL_WARNING = 4, LEVEL_INFO = 6, LEVEL_DEBUG = 7 };

/* A sink receives each line, without a newline. The default sink writes to standard error. */
typedef void log_sink_fn(enum log_level level, const char *line);

/* Returns "error: ", "warning: " or "", for a sink that has no other way to show the level. */
const char *log_prefix(enum log_level level);
void log_set_sink(log_sink_fn *sink);
void log_set_level(enum log_level level);
enum log_level log_get_level(void);
__attribute__((format(printf, 2, 3))) void log_write(enum log_level level, const char *format, ...);

#define log_error(...) log_write(LEVEL_ERROR, __VA_ARGS__)
#define log_warning(...) log_write(LEVEL_WARNING, __VA_ARGS__)
#define log_info(...) log_write(LEVEL_INFO, __VA_ARGS__)
#define log_debug(...) log_write(LEVEL_DEBUG, __VA_ARGS__)

enum { LOG_BURST_LINES = 50, LOG_BURST_SECONDS = 10 };

/*
 * A rate limit for messages that the fabric can trigger without end, such as those about traps. It
 * allows LOG_BURST_LINES lines in each LOG_BURST_SECONDS. Starts zeroed.
 */
struct log_limit {
	uint64_t since_us;
	unsigned lines, suppressed;
};

/*
 * Returns whether the caller may log one more line. The first call of a new period logs how many
 * lines were suppressed in the last one.
 */
bool log_limit_allows(struct log_limit *limit, uint64_t now_us);

/*
 * Folds the warnings that the fabric repeats. A line is logged the first time. Its repeats are
 * counted, and the count is logged after LOG_BURST_SECONDS, and then ever more rarely. Starts
 * zeroed.
 */
struct log_repeats {
	struct repeated_line *lines;
	size_t count, capacity;
	struct log_limit limit; /* For lines that are new. */
};

__attribute__((format(printf, 3, 4))) void
log_repeats_warn(struct log_repeats *repeats, uint64_t now_us, const char *format, ...);
/* Call it regularly. It logs the counts that are due, and forgets the lines that have stopped. */
void log_repeats_flush(struct log_repeats *repeats, uint64_t now_us);
void log_repeats_release(struct log_repeats *repeats);
