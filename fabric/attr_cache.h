/*
 * What the sweep knows of each port's attributes, as its agent last gave or acknowledged them. The
 * SA and the daemon ask here instead of sending an SMP. Ports and switches have the indices of the
 * views. Each call returns false if the port has no such attribute, or if it has not been read.
 * Only the loop's thread may call.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct cached_port {
	uint32_t sm_lid, guid_capacity; /* MasterSMLID and GUIDCap, of end ports. */
	bool is_disabled;
};

struct cached_switch {
	uint32_t lft_top;
	uint32_t enforcement_capacity; /* The P_Key table size of each external port. */
};

/* Borrowed until the sweep next runs. An empty entry is 0, and so are all from `count` on. */
struct cached_pkeys {
	const uint16_t *keys;
	size_t count;
};

enum { CACHED_PORT_WORDS = 4 };

struct attr_cache {
	/*
	 * For the SA's records alone, which copy an attribute to the wire: the data that a Get to
	 * the end port would return, of NodeInfo, SwitchInfo, PortInfo, GUIDInfo, P_KeyTable,
	 * SL2VL, VLArb, MFT or SMInfo. Keys read as 0, and so do SL2VL and VLArb tables that were
	 * never written.
	 */
	bool (*get)(const struct attr_cache *cache, uint32_t end_port, uint16_t attribute,
		    uint32_t modifier, uint8_t data[64]);

	bool (*port_info)(const struct attr_cache *cache, uint32_t port, struct cached_port *info);
	bool (*switch_info)(const struct attr_cache *cache, uint32_t port0,
			    struct cached_switch *info);
	bool (*pkeys)(const struct attr_cache *cache, uint32_t end_port,
		      struct cached_pkeys *table);
	/* The VL on which a packet of that SL leaves by `out`. Only a switch looks at port `in`. */
	bool (*vl)(const struct attr_cache *cache, uint32_t in, uint32_t out, unsigned sl,
		   unsigned *vl);
	/* The switch's MFT entry for one MLID: a bit for each port number. */
	bool (*mft_ports)(const struct attr_cache *cache, uint32_t sw, uint32_t mlid_index,
			  uint64_t ports[CACHED_PORT_WORDS]);
	/* Whether the end port is our own, or has a recognised SM that answers SMInfo. */
	bool (*has_sm)(const struct attr_cache *cache, uint32_t end_port);
};
