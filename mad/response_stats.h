/*
 * How each target of the request window has been answering: how fast, whether it is silent, and
 * whether it loses SMPs. The window sets its timeouts by this, and the sweep its waits.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { REPLY_TIME_BUCKETS = 32 };

struct target_stats {
	uint8_t reply_time; /* The bit length of the last, in microseconds; 0 before the first. */
	uint8_t stretch; /* Its first tries wait as long as this retry, since it has needed that. */
	bool silent;
	uint8_t lost_requests; /* Since its last reply, up to 2. */
	uint8_t losses; /* Rises with each recent timeout, and falls a little with each reply. */
	uint32_t lost_ms; /* When the last timeout was. */
};

/* What is known of all targets together. Starts zeroed. */
struct response_stats {
	uint32_t reply_times[REPLY_TIME_BUCKETS]; /* How many targets have each. */
};

/* A try that left at `sent_us` has timed out. Tries that were in flight together count as one. */
void response_stats_count_loss(struct target_stats *target, uint64_t sent_us, uint64_t now_us);
void response_stats_count_reply(struct target_stats *target, uint64_t now_us);
/* The reply came `took_us` after the last try, which followed so many retries. */
void response_stats_time_reply(struct response_stats *all, struct target_stats *target,
			       uint64_t took_us, unsigned retries, uint64_t timeout_us);
/* Forgets its reply time and its losses. */
void response_stats_forget(struct response_stats *all, struct target_stats *target);

/* The least time that half the targets beat, rounded up to a power of two. */
uint64_t response_stats_median_us(const struct response_stats *all);
/* `waited_us` is the age of the target's oldest request in flight, or 0. */
bool response_stats_is_slow(const struct response_stats *all, const struct target_stats *target,
			    uint64_t waited_us);
bool response_stats_misses_often(const struct target_stats *target, uint64_t now_us);
