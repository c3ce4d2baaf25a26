#include "mad/response_stats.h"

#include <sys/param.h>

#include "mad/io.h"

enum {
	MAX_STRETCH = 4,
	SLOW_FACTOR = 8,
	LOSS_WEIGHT = 8, /* So that a target which loses one SMP in ten stays near 0. */
	MANY_LOSSES = 5 * LOSS_WEIGHT / 2,
	LOSS_MEMORY_MS = 3000,
};

#define NEVER_SLOW_US MILLISECONDS(10)

static bool has_recent_loss(const struct target_stats *target, uint64_t now_us)
{
	return (uint32_t)(now_us / 1000) - target->lost_ms < LOSS_MEMORY_MS;
}

void response_stats_count_loss(struct target_stats *target, uint64_t sent_us, uint64_t now_us)
{
	if (!has_recent_loss(target, now_us))
		target->losses = 0;
	if (!target->losses || (int32_t)(sent_us / 1000 - target->lost_ms) >= 0) {
		target->losses = MIN(target->losses + LOSS_WEIGHT, 3 * MANY_LOSSES);
		target->lost_ms = now_us / 1000;
	}
}

void response_stats_count_reply(struct target_stats *target, uint64_t now_us)
{
	if (!has_recent_loss(target, now_us))
		target->losses = 0;
	target->losses -= target->losses > 0;
}

static void set_reply_time(struct response_stats *all, struct target_stats *target,
			   uint8_t reply_time)
{
	all->reply_times[target->reply_time] -= target->reply_time > 0;
	target->reply_time = reply_time;
	all->reply_times[reply_time] += reply_time > 0;
}

void response_stats_time_reply(struct response_stats *all, struct target_stats *target,
			       uint64_t took_us, unsigned retries, uint64_t timeout_us)
{
	set_reply_time(all, target, MIN(64 - __builtin_clzll(took_us | 1), REPLY_TIME_BUCKETS - 1));
	if (retries)
		target->timeout_level = MIN(target->timeout_level + retries, MAX_STRETCH);
	else if (took_us < timeout_us / 4)
		target->timeout_level = 0;
}

void response_stats_forget(struct response_stats *all, struct target_stats *target)
{
	set_reply_time(all, target, 0);
	target->timeout_level = target->losses = 0;
}

uint64_t response_stats_median_us(const struct response_stats *all)
{
	uint32_t total = 0, quicker = 0, bucket = 0;

	for (unsigned i = 0; i < REPLY_TIME_BUCKETS; i++)
		total += all->reply_times[i];
	while (2 * (quicker += all->reply_times[bucket]) < total)
		bucket++;
	return UINT64_C(1) << bucket;
}

bool response_stats_is_slow(const struct response_stats *all, const struct target_stats *target,
			    uint64_t waited_us)
{
	uint64_t took_us = MAX(UINT64_C(1) << target->reply_time, waited_us);

	return target->silent ||
	       (took_us > NEVER_SLOW_US && took_us > SLOW_FACTOR * response_stats_median_us(all));
}

bool response_stats_misses_often(const struct target_stats *target, uint64_t now_us)
{
	return target->losses >= MANY_LOSSES && has_recent_loss(target, now_us);
}
