#include "fabric/counter_totals.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"

enum { BYTES_PER_WORD = 4, PORTS_PER_STEP = 1024 };

/* The first array comes from calloc(), since clearing 100 MB with memset() would stall the loop. */
static void *extend(void *array, size_t count, size_t new_count, size_t size)
{
	if (!array)
		return xcalloc(new_count, size);
	array = xreallocarray(array, new_count, size);
	memset((char *)array + count * size, 0, (new_count - count) * size);
	return array;
}

/* Grows in fixed steps: the arrays are too large to double for one more host. */
void counter_totals_grow(struct counter_totals *counter_totals, uint32_t port_count)
{
	if (port_count > counter_totals->capacity) {
		size_t capacity = roundup(port_count, PORTS_PER_STEP);

		counter_totals->counters.ports =
			extend(counter_totals->counters.ports, counter_totals->capacity, capacity,
			       sizeof(*counter_totals->counters.ports));
		counter_totals->readings =
			extend(counter_totals->readings, counter_totals->capacity, capacity,
			       sizeof(*counter_totals->readings));
		counter_totals->capacity = capacity;
	}
	counter_totals->counters.count = MAX(counter_totals->counters.count, port_count);
}

/*
 * How much a counter has gained. If it fell, it was cleared by us, a tool or a reboot, so its whole
 * value is new. Only a fall from near the top of 64 bits is a wrap; the narrow counters stop at
 * their maximum instead.
 */
static uint64_t advance(uint64_t last, uint64_t value)
{
	bool has_wrapped = last > UINT64_MAX / 4 * 3 && last != UINT64_MAX && value < last / 4;

	return value >= last || has_wrapped ? value - last : value;
}

/* Returns the gain, in the totals' units. */
static uint64_t take(struct counter_totals *counter_totals, uint32_t port,
		     const struct reading *reading, enum counter kind)
{
	struct reading *last = &counter_totals->readings[port].last;
	uint32_t bit = 1u << kind;

	if (!(reading->known & bit))
		return 0;

	/* New firmware may offer a wider counter, whose value is unrelated to the old one's. */
	bool is_another = last->known & bit & (last->wide ^ reading->wide);
	uint64_t gain = is_another ? 0 : advance(last->values[kind], reading->values[kind]);

	if (kind == COUNTER_TRANSMIT_BYTES || kind == COUNTER_RECEIVE_BYTES)
		gain *= BYTES_PER_WORD;
	counter_totals->changed |= last->values[kind] != reading->values[kind];
	counter_totals->counters.ports[port].totals[kind] += gain;
	last->values[kind] = reading->values[kind];
	last->known |= bit;
	last->wide = (last->wide & ~bit) | (reading->wide & bit);
	return gain;
}

void counter_totals_enter(struct counter_totals *counter_totals, uint32_t port,
			  const struct reading *reading, uint64_t now_us)
{
	struct port_counters *counters = &counter_totals->counters.ports[port];
	struct port_readings *readings = &counter_totals->readings[port];
	/* A first reading gives no rate, since its errors may be years old. */
	uint32_t timed = counters->read_us && now_us > counters->read_us ? readings->last.known : 0;

	readings->span_us = timed ? now_us - counters->read_us : 0;
	for (int kind = 0; kind < COUNTER_KINDS; kind++) {
		uint64_t gain = take(counter_totals, port, reading, kind);

		if (!(timed >> kind & 1))
			gain = 0;
		counters->rates[kind] = gain ? (float)gain * 1e6F / (float)readings->span_us : 0;
		if (kind < COUNTER_ERROR_KINDS)
			readings->gains[kind] = MIN(gain, UINT32_MAX);
	}
	counters->read_us = now_us;
}

void counter_totals_start_from(struct counter_totals *counter_totals, uint32_t port,
			       const struct reading *reading, uint32_t kinds)
{
	struct reading *last = &counter_totals->readings[port].last;
	bool has_restarted = !last->known;

	for (int kind = 0; kind < COUNTER_KINDS; kind++)
		has_restarted |= (last->known & reading->known) >> kind & 1 &&
				 reading->values[kind] < last->values[kind];
	for (int kind = 0; has_restarted && kind < COUNTER_KINDS; kind++)
		if ((kinds & reading->known) >> kind & 1)
			last->values[kind] = reading->values[kind];
}

void counter_totals_amend(struct counter_totals *counter_totals, uint32_t port,
			  const struct reading *reading)
{
	for (int kind = 0; kind < COUNTER_KINDS; kind++)
		take(counter_totals, port, reading, kind);
}

void counter_totals_drop_rates(struct counter_totals *counter_totals, uint32_t port)
{
	struct port_readings *readings = &counter_totals->readings[port];

	if (!readings->span_us)
		return;
	readings->span_us = 0;
	memset(readings->gains, 0, sizeof(readings->gains));
	memset(counter_totals->counters.ports[port].rates, 0,
	       sizeof(counter_totals->counters.ports[port].rates));
}

void counter_totals_clear(struct counter_totals *counter_totals, uint32_t port)
{
	memset(counter_totals->counters.ports[port].totals, 0,
	       sizeof(counter_totals->counters.ports[port].totals));
	counter_totals_drop_rates(counter_totals, port);
	counter_totals->changed = true;
}

void counter_totals_release(struct counter_totals *counter_totals)
{
	free(counter_totals->counters.ports);
	free(counter_totals->readings);
	*counter_totals = (struct counter_totals){ 0 };
}
