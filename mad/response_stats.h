/*
 * How each target of the request window has been answering: how fast, and how many SMPs it misses.
 * The window sets its timeouts by these figures, and the sweep decides how long to wait.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { REPLY_TIME_BUCKETS = 32 };

struct target_stats {
	/* The bit length of the last reply's time in microseconds; 0 before the first reply. */
	uint8_t reply_time;
	/*
	 * A first try gets the timeout of the retry with this number, because the target has
	 * recently needed that long.
	 */
	uint8_t timeout_level;
	bool silent;
	uint8_t lost_requests; /* Requests that failed with all their retries; up to 2. */
	/* A score that rises with each timeout, and falls a little with each reply. */
	uint8_t losses;
	uint32_t lost_ms; /* When the last timeout was. */
};

/* What is known of all targets together. Starts zeroed. */
struct response_stats {
	uint32_t reply_times[REPLY_TIME_BUCKETS]; /* The number of targets with each reply_time. */
};

/* A try that left at `sent_us` has timed out. Tries that were in flight together count as one. */
void response_stats_count_loss(struct target_stats *target, uint64_t sent_us, uint64_t now_us);
void response_stats_count_reply(struct target_stats *target, uint64_t now_us);
/*
 * The reply came `took_us` after the last try, which was retry number `retries` (0 for a first
 * try).
 */
void response_stats_time_reply(struct response_stats *all, struct target_stats *target,
			       uint64_t took_us, unsigned retries, uint64_t timeout_us);
/* Forgets the target's reply time and losses. */
void response_stats_forget(struct response_stats *all, struct target_stats *target);

/* The median of the targets' reply times, rounded up to a power of two. */
uint64_t response_stats_median_us(const struct response_stats *all);
/* `waited_us` is the age of the target's oldest request in flight, or 0. */
bool response_stats_is_slow(const struct response_stats *all, const struct target_stats *target,
			    uint64_t waited_us);
bool response_stats_misses_often(const struct target_stats *target, uint64_t now_us);
