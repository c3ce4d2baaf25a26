/* The QoS settings within struct config: SL2VL and VL arbitration tables, and the SLs of paths. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { QOS_SLS = 16, QOS_ARBITRATION_ENTRIES = 64, QOS_DROP = 15, QOS_MAX_RANGES = 1024 };

enum qos_port_type { QOS_ADAPTER, QOS_SWITCH, QOS_SWITCH_PORT0, QOS_ROUTER, QOS_PORT_TYPES };

struct qos_arbitration {
	struct qos_weight {
		uint8_t vl, weight;
	} entries[QOS_ARBITRATION_ENTRIES];
	uint8_t count;
};

struct qos_port {
	uint8_t sl2vl[QOS_SLS];
	struct qos_arbitration high, low;
	uint8_t high_limit;
	uint8_t max_vls; /* Data VLs; 0 for all that the link has. */
};

/* A range of service IDs or of P_Keys, and the SL that their paths get. */
struct qos_range {
	uint64_t first_id, last_id;
	uint8_t sl;
};

struct qos {
	bool enabled; /* If false, ports keep the tables that they have. */
	struct qos_port ports[QOS_PORT_TYPES]; /* With every default filled in. */
	/*
	 * In each list, the first range that matches decides. A match in `services` overrides the
	 * partition's SL.
	 */
	struct qos_range *services;
	size_t service_count;
	struct qos_range *partitions; /* config_load() has applied these to the policy. */
	size_t partition_count;
};

/* Returns the entry of `services` that decides the SL of that service ID, or NULL. */
static inline const struct qos_range *qos_service(const struct qos *qos, uint64_t id)
{
	for (size_t i = 0; i < qos->service_count; i++)
		if (id >= qos->services[i].first_id && id <= qos->services[i].last_id)
			return &qos->services[i];
	return NULL;
}

/* Returns the number of QoS classes: one more than the highest data VL in the switches' SL2VL. */
static inline unsigned qos_class_count(const struct qos *qos)
{
	unsigned count = 1;

	for (unsigned sl = 0; qos->enabled && sl < QOS_SLS; sl++) {
		unsigned vl = qos->ports[QOS_SWITCH].sl2vl[sl];

		if (vl != QOS_DROP && vl >= count)
			count = vl + 1;
	}
	return count;
}
