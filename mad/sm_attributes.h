/*
 * The subnet management attributes (IBA 14.2.5) in decoded form: host byte order, MTUs in bytes,
 * and VLs and link widths as counts. The sweep knows attributes only in this form, and a codec
 * (mad/codec.h) translates to and from the wire. Attributes are named by libibumad's IDs.
 */
#pragma once

#include <assert.h>
#include <infiniband/umad_sm.h>
#include <infiniband/umad_types.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { PERMISSIVE_LID = 0xffff, FIRST_MLID = 0xc000, FULL_DEFAULT_PKEY = 0xffff, GSI_QP = 1 };

/* Buffer sizes, each the largest that any codec needs. A codec states its own sizes. */
enum {
	MAX_MAD_SIZE = 256,
	MAX_SMP_DATA = 64,
	MAX_PORT_INFO_SIZE = 64,
	MAX_SWITCH_INFO_SIZE = 64,
	MAX_NOTICE_SIZE = 64,
	MAX_PKEYS_PER_BLOCK = 32,
	MAX_GUIDS_PER_BLOCK = 8,
	MAX_VLARB_PER_BLOCK = 32,
};

/* Plans and the order of writes count in LFT blocks, so every codec must have this block size. */
enum { LIDS_PER_BLOCK = 64 };
/* An MFT block has 512 bits, however a codec divides them into port masks. */
enum { MFT_BLOCK_WORDS = 8 };
enum { VPORTS_PER_BLOCK = 128 };

/* The longest directed route (IBA 14.2.1.2). */
enum { DR_MAX_HOPS = 63 };

struct dr_path {
	uint8_t hops;
	uint8_t port[DR_MAX_HOPS + 1]; /* The exit port of each hop, from index 1. */
};

static inline bool dr_path_equal(const struct dr_path *a, const struct dr_path *b)
{
	return a->hops == b->hops && !memcmp(a->port + 1, b->port + 1, a->hops);
}

/* What a Set(SMInfo) tells the other SM to do. */
enum { SMINFO_HANDOVER = 1, SMINFO_ACKNOWLEDGE, SMINFO_DISABLE, SMINFO_STANDBY, SMINFO_DISCOVER };

/* A decoded AttributeModifier. The members that an attribute does not use must be 0. */
struct smp_modifier {
	uint16_t block; /* Of a table. The blocks of a VLArbitrationTable count from 1. */
	uint8_t port; /* A port number; for SL2VL, the output port. */
	union {
		uint8_t in_port; /* SL2VL */
		uint8_t position; /* MFT: which group of ports the masks are for. */
		uint8_t extended_speeds; /* PortInfo: 1 says that the SM understands them. */
		uint8_t control; /* Set(SMInfo): SMINFO_HANDOVER and so on; 0 if it is none. */
	};
};

#define MODIFIER(...) ((struct smp_modifier){ __VA_ARGS__ })
#define ZERO_MODIFIER MODIFIER(0)

static inline bool smp_modifier_equal(struct smp_modifier a, struct smp_modifier b)
{
	return a.block == b.block && a.port == b.port && a.in_port == b.in_port;
}

/* IBA 14.2.5.3. */
struct node_info {
	uint64_t system_guid, guid, port_guid;
	uint32_t vendor_id, revision;
	uint16_t partition_capacity, device_id;
	uint8_t base_version, class_version;
	uint8_t type; /* enum node_type, or any other number from a faulty agent. */
	uint8_t port_count;
	uint8_t local_port; /* The port by which the SMP arrived. */
};

/* IBA 14.2.5.4. A Set changes the first four members, and sends the rest back as it was read. */
struct switch_info {
	uint32_t lft_top;
	uint32_t mft_top; /* An MLID. FIRST_MLID - 1 hides all entries, and 0 hides none. */
	uint8_t lifetime; /* A time code. */
	bool port_state_change; /* In a Set, true clears the bit. */

	uint32_t lft_capacity, mft_capacity;
	uint16_t enforcement_capacity; /* The P_Key table size of each external port. */
	uint8_t optimized_sl2vl;
	bool can_enforce_inbound, can_enforce_outbound, enhanced_port0;
	uint8_t as_read[MAX_SWITCH_INFO_SIZE]; /* Only the codec looks into these bytes. */
};

enum { PHYSICAL_SLEEP = 1, PHYSICAL_POLLING, PHYSICAL_DISABLED, PHYSICAL_LINK_UP = 5 };

/* A set of link speeds has the bit 1 << speed for each enum link_speed of the fabric model. */
enum {
	SPEEDS_SDR = 1 << 1,
	SPEEDS_FDR10 = 1 << 4, /* Never in PortInfo; see struct extended_port_info. */
	SPEEDS_FDR = 1 << 5,
	SPEEDS_XDR = 1 << 9,
	SPEEDS_BEYOND_XDR = 1 << 10, /* A LinkSpeedExtActive2 that weft does not know. */
	SPEEDS_BASIC = 7 * SPEEDS_SDR, /* SDR to QDR. */
	SPEEDS_EXTENDED = 15 * SPEEDS_FDR, /* FDR to NDR. */
};

/*
 * IBA 14.2.5.6. An MTU, a VL count or a width whose code is unknown decodes as 0. A set of widths
 * has the bit 1 << n for a link of width n. Extended speeds and XDR are valid only if the
 * capability masks of the end port announce them.
 */
struct port_info {
	/* A Set writes these. */
	uint64_t m_key, subnet_prefix;
	uint32_t lid, sm_lid;
	uint16_t m_key_lease_s;
	uint16_t neighbor_mtu; /* In a Set, 0 sends back what was read. */
	uint8_t operational_vls; /* Data VLs. In a Set, 0 sends back what was read. */
	uint8_t m_key_protection, lmc, sm_sl, vl_high_limit, vl_stall_count;
	uint8_t subnet_timeout, head_of_queue_lifetime; /* Time codes. */
	uint8_t phy_error_threshold, overrun_threshold;
	bool enforce_inbound, enforce_outbound;

	/* In a Set these are commands, and 0 means no change. See port_info_clear_commands(). */
	uint8_t state; /* enum port_state; 5 is ActiveDefer. */
	uint8_t physical_state, link_down_default;
	bool client_reregister;
	uint16_t new_widths; /* The widths to enable. Decodes as 0. */
	uint16_t toggled_speeds; /* The speeds_enabled bits to invert. Decodes as 0. */

	/* A Set ignores these, except that toggled_speeds applies to speeds_enabled. */
	uint32_t capabilities;
	uint16_t capabilities2, mtu_capacity;
	uint16_t speeds_supported, speeds_enabled, speeds_active;
	uint16_t widths_supported, widths_enabled;
	uint8_t width, vl_capacity, guid_capacity;
	uint8_t vlarb_low_capacity, vlarb_high_capacity; /* Entries. */
	bool has_vlarb; /* A port with a single data VL has no VLArbitrationTable. */

	/* A Set sends all other fields back from these bytes. Only the codec looks into them. */
	uint8_t as_read[MAX_PORT_INFO_SIZE];
};

/*
 * Turns a PortInfo that was read into a Set that changes nothing. An agent refuses a Set of some
 * states that it reports, such as Init or LinkUp (Linux, qib_mad.c). It also echoes
 * ClientReregister, which must not be sent again.
 */
static inline void port_info_clear_commands(struct port_info *info)
{
	info->state = info->physical_state = info->link_down_default = 0;
	info->client_reregister = false;
}

/* IBA 14.2.5.13. */
struct sm_info {
	uint64_t guid, sm_key;
	uint32_t activity;
	uint8_t priority;
	uint8_t state; /* enum sm_state, or any other number from a faulty SM. */
};

/* The Notice of a trap (IBA 13.4.8.2). Only trap 144 can be encoded. */
struct trap_notice {
	bool is_generic;
	uint16_t number;
	uint32_t producer_type; /* enum node_type */
	uint32_t issuer_lid;

	/* From DataDetails; 0 for the traps that lack them. */
	uint8_t port; /* Traps 129 to 131, and 259. */
	uint32_t source_lid; /* Traps 256 to 259: who sent the packet with the bad key. */
	uint32_t destination_lid; /* Traps 257 to 259. */
	uint32_t capabilities; /* Trap 144, like the next two. */
	bool link_modes_changed; /* LinkWidthEnabled or LinkSpeedEnabled. */
	bool sm_priority_changed;
	uint8_t as_read[MAX_NOTICE_SIZE]; /* For the SA, which forwards it to subscribers. */
};

struct vlarb_entry {
	uint8_t vl, weight;
};

/* NVIDIA's GeneralInfo: which of its other attributes the device has. */
struct general_info {
	bool has_adaptive_routing, has_private_lfts, has_virtualization;
};

/* NVIDIA's ExtendedPortInfo. A Set writes only `fdr10_enabled`. */
struct extended_port_info {
	bool fdr10_supported, fdr10_enabled, fdr10_active;
};

/* The data of one SMP. The SMP's attribute ID says which member is valid. */
union smp_data {
	struct port_info port_info;
	struct node_info node_info;
	struct switch_info switch_info;
	struct sm_info sm_info;
	struct trap_notice notice;
	uint8_t description[UMAD_LEN_SMP_DATA];
	bool led_on;
	uint8_t lft[LIDS_PER_BLOCK]; /* The exit port for each LID. */
	uint64_t mft[MFT_BLOCK_WORDS]; /* A port mask for each MLID; see mft_mask_get(). */
	uint16_t pkeys[MAX_PKEYS_PER_BLOCK];
	uint64_t guids[MAX_GUIDS_PER_BLOCK];
	uint64_t sl2vl; /* Four bits for each SL, with SL 0 in the highest. */
	struct vlarb_entry vlarb[MAX_VLARB_PER_BLOCK];

	/* NVIDIA's attributes; see mad/nvidia_devices.h. */
	struct general_info general_info;
	struct extended_port_info extended_port_info;
	/* ARInfo, PrivateLFTInfo: the enum adaptive_feature bits that are on. */
	unsigned adaptive_features;
	uint16_t vport_top; /* VirtualizationInfo: the highest index; 0 if virtualization is off. */
	uint8_t vport_states[VPORTS_PER_BLOCK]; /* enum port_state */
};

/*
 * Returns port mask number `index` from `words`, which holds consecutive masks of `ports` bits
 * each. `ports` must divide 64.
 */
static inline uint64_t mft_mask_get(const uint64_t *words, unsigned ports, unsigned index)
{
	assert(ports > 0);
	return words[index * ports / 64] >> index * ports % 64 & UINT64_MAX >> (64 - ports);
}

static inline void mft_mask_set(uint64_t *words, unsigned ports, unsigned index, uint64_t mask)
{
	words[index * ports / 64] ^= (mft_mask_get(words, ports, index) ^ mask)
				     << index * ports % 64;
}
