#include "mad/infiniband/attributes.h"

#include <assert.h>

#include "mad/encoding.h"
#include "mad/nvidia.h"
#include "mad/smp.h"

/*
 * A field is given as in the specification's tables, by its offset and its length in bits. Calls of
 * libibmad would cost a table look-up for each field, whereas get_bits() and put_bits() compile to
 * a shift and a mask. test_codec.c checks every field against libibmad. No field crosses a 32-bit
 * boundary.
 */
static inline uint32_t get_bits(const uint8_t *data, unsigned offset, unsigned length)
{
	return get32(data + (size_t)offset / 32 * 4) << offset % 32 >> (32 - length);
}

static inline void put_bits(uint8_t *data, unsigned offset, unsigned length, uint32_t value)
{
	uint8_t *word = data + (size_t)offset / 32 * 4;
	unsigned shift = 32 - offset % 32 - length;
	uint32_t mask = UINT32_MAX >> (32 - length) << shift;

	put32(word, (get32(word) & ~mask) | (value << shift & mask));
}

/*
 * Each list of FIELD()s below gives the members of a struct, with the offset and length of each
 * one's field. The same list is expanded with DECODE and with ENCODE.
 */
#define DECODE(member, offset, length) info->member = get_bits(from, offset, length);
#define ENCODE(member, offset, length) put_bits(to, offset, length, info->member);

/* Modifiers */

uint32_t ib_encode_modifier(uint16_t attribute, struct smp_modifier modifier)
{
	switch (attribute) {
	case UMAD_SM_ATTR_PORT_INFO:
	case NVIDIA_EXTENDED_PORT_INFO:
		return modifier.port | (modifier.extended_speeds ? PORT_INFO_EXTENDED : 0);
	case UMAD_SM_ATTR_PKEY_TABLE:
		return (uint32_t)modifier.port << 16 | modifier.block;
	case UMAD_SM_ATTR_SLVL_TABLE:
		return (uint32_t)modifier.in_port << 8 | modifier.port;
	case UMAD_SM_ATTR_VL_ARB_TABLE:
		return (uint32_t)modifier.block << 16 | modifier.port;
	case UMAD_SM_ATTR_MCAST_FT:
		return (uint32_t)modifier.position << MFT_POSITION_SHIFT | modifier.block;
	case UMAD_SM_ATTR_SM_INFO:
		return modifier.control;
	default:
		return modifier.block;
	}
}

struct smp_modifier ib_decode_modifier(uint16_t attribute, uint32_t modifier)
{
	switch (attribute) {
	case UMAD_SM_ATTR_PORT_INFO:
	case NVIDIA_EXTENDED_PORT_INFO:
		return MODIFIER(.port = modifier, .extended_speeds = modifier >> 31);
	case UMAD_SM_ATTR_PKEY_TABLE:
		return MODIFIER(.block = modifier, .port = modifier >> 16);
	case UMAD_SM_ATTR_SLVL_TABLE:
		return MODIFIER(.port = modifier, .in_port = modifier >> 8);
	case UMAD_SM_ATTR_VL_ARB_TABLE:
		return MODIFIER(.block = modifier >> 16, .port = modifier);
	case UMAD_SM_ATTR_MCAST_FT:
		return MODIFIER(.block = modifier, .position = modifier >> MFT_POSITION_SHIFT);
	case UMAD_SM_ATTR_SM_INFO:
		return MODIFIER(.control = modifier <= SMINFO_DISCOVER ? modifier : 0);
	default:
		return MODIFIER(.block = modifier);
	}
}

/* NodeInfo (IBA 14.2.5.3) */

enum { NODE_SYSTEM_GUID = 4, NODE_GUID = 12, NODE_PORT_GUID = 20 };

#define NODE_INFO_FIELDS(FIELD)            \
	FIELD(base_version, 0, 8)          \
	FIELD(class_version, 8, 8)         \
	FIELD(type, 16, 8)                 \
	FIELD(port_count, 24, 8)           \
	FIELD(partition_capacity, 224, 16) \
	FIELD(device_id, 240, 16)          \
	FIELD(revision, 256, 32)           \
	FIELD(local_port, 288, 8)          \
	FIELD(vendor_id, 296, 24)

static void decode_node_info(const uint8_t *from, struct node_info *info)
{
	info->system_guid = get64(from + NODE_SYSTEM_GUID);
	info->guid = get64(from + NODE_GUID);
	info->port_guid = get64(from + NODE_PORT_GUID);
	NODE_INFO_FIELDS(DECODE)
}

static void encode_node_info(const struct node_info *info, uint8_t *to)
{
	put64(to + NODE_SYSTEM_GUID, info->system_guid);
	put64(to + NODE_GUID, info->guid);
	put64(to + NODE_PORT_GUID, info->port_guid);
	NODE_INFO_FIELDS(ENCODE)
}

/* SwitchInfo (IBA 14.2.5.4) */

#define SWITCH_INFO_WRITABLE(FIELD)     \
	FIELD(lft_top, 48, 16)          \
	FIELD(lifetime, 88, 5)          \
	FIELD(port_state_change, 93, 1) \
	FIELD(mft_top, 144, 16)

#define SWITCH_INFO_READ_ONLY(FIELD)         \
	FIELD(lft_capacity, 0, 16)           \
	FIELD(mft_capacity, 32, 16)          \
	FIELD(optimized_sl2vl, 94, 2)        \
	FIELD(enforcement_capacity, 112, 16) \
	FIELD(can_enforce_inbound, 128, 1)   \
	FIELD(can_enforce_outbound, 129, 1)  \
	FIELD(enhanced_port0, 132, 1)

static void decode_switch_info(const uint8_t *from, struct switch_info *info)
{
	memcpy(info->as_read, from, SMP_DATA_SIZE);
	SWITCH_INFO_WRITABLE(DECODE)
	SWITCH_INFO_READ_ONLY(DECODE)
}

static void encode_switch_info(const struct switch_info *info, uint8_t *to)
{
	memcpy(to, info->as_read, SMP_DATA_SIZE);
	SWITCH_INFO_WRITABLE(ENCODE)
}

/* PortInfo (IBA 14.2.5.6) */

enum { PORT_M_KEY = 0, PORT_GID_PREFIX = 8 };

#define PORT_INFO_WRITABLE(FIELD)             \
	FIELD(lid, 128, 16)                   \
	FIELD(sm_lid, 144, 16)                \
	FIELD(m_key_lease_s, 208, 16)         \
	FIELD(state, 260, 4)                  \
	FIELD(physical_state, 264, 4)         \
	FIELD(link_down_default, 268, 4)      \
	FIELD(m_key_protection, 272, 2)       \
	FIELD(lmc, 277, 3)                    \
	FIELD(sm_sl, 292, 4)                  \
	FIELD(vl_high_limit, 304, 8)          \
	FIELD(vl_stall_count, 336, 3)         \
	FIELD(head_of_queue_lifetime, 339, 5) \
	FIELD(enforce_inbound, 348, 1)        \
	FIELD(enforce_outbound, 349, 1)       \
	FIELD(client_reregister, 408, 1)      \
	FIELD(subnet_timeout, 411, 5)         \
	FIELD(phy_error_threshold, 424, 4)    \
	FIELD(overrun_threshold, 428, 4)

#define PORT_INFO_READ_ONLY(FIELD)         \
	FIELD(capabilities, 160, 32)       \
	FIELD(vlarb_high_capacity, 312, 8) \
	FIELD(vlarb_low_capacity, 320, 8)  \
	FIELD(guid_capacity, 400, 8)       \
	FIELD(capabilities2, 480, 16)

/* The fields that hold codes. */
#define LINK_WIDTH_ENABLED 232, 8
#define LINK_WIDTH_SUPPORTED 240, 8
#define LINK_WIDTH_ACTIVE 248, 8
#define LINK_SPEED_SUPPORTED 256, 4
#define LINK_SPEED_ACTIVE 280, 4
#define LINK_SPEED_ENABLED 284, 4
#define NEIGHBOR_MTU 288, 4
#define VL_CAP 296, 4
#define MTU_CAP 332, 4
#define OPERATIONAL_VLS 344, 4
#define CLIENT_REREGISTER 408, 1
#define LINK_SPEED_EXT_ACTIVE2 449, 2
#define LINK_SPEED_EXT_SUPPORTED2 451, 2
#define LINK_SPEED_EXT_ENABLED2 453, 3
#define LINK_SPEED_EXT_ACTIVE 496, 4
#define LINK_SPEED_EXT_SUPPORTED 500, 4
#define LINK_SPEED_EXT_ENABLED 507, 5

/* In LinkSpeedExtEnabled and LinkSpeedExtEnabled2, 0 means no change, so "none" has a code. */
enum { NO_EXTENDED_SPEED = 30, NO_EXTENDED_SPEED2 = 6 };

/* Each of the three fields has a bit for each of its speeds, from the slowest. */
static unsigned speeds_of(unsigned basic, unsigned extended, unsigned extended2)
{
	return (basic * SPEEDS_SDR & SPEEDS_BASIC) | (extended * SPEEDS_FDR & SPEEDS_EXTENDED) |
	       (extended2 & 1) * SPEEDS_XDR;
}

/* From the lowest, the field's bits stand for 1x, 4x, 8x, 12x and 2x. */
static unsigned widths_of(unsigned field)
{
	return (field & 1) << 1 | (field >> 1 & 1) << 4 | (field >> 2 & 1) << 8 |
	       (field >> 3 & 1) << 12 | (field >> 4 & 1) << 2;
}

static unsigned width_field_of(unsigned widths)
{
	unsigned field = 0;

	for (; widths; widths &= widths - 1)
		field |= width_to_code(__builtin_ctz(widths));
	return field;
}

static void decode_link_modes(const uint8_t *from, struct port_info *info)
{
	unsigned enabled = get_bits(from, LINK_SPEED_EXT_ENABLED);
	unsigned active2 = get_bits(from, LINK_SPEED_EXT_ACTIVE2);

	info->speeds_supported = speeds_of(get_bits(from, LINK_SPEED_SUPPORTED),
					   get_bits(from, LINK_SPEED_EXT_SUPPORTED),
					   get_bits(from, LINK_SPEED_EXT_SUPPORTED2));
	info->speeds_enabled = speeds_of(get_bits(from, LINK_SPEED_ENABLED),
					 enabled == NO_EXTENDED_SPEED ? 0 : enabled,
					 get_bits(from, LINK_SPEED_EXT_ENABLED2));
	info->speeds_active = speeds_of(get_bits(from, LINK_SPEED_ACTIVE),
					get_bits(from, LINK_SPEED_EXT_ACTIVE), active2 != 0) |
			      (active2 > 1 ? SPEEDS_BEYOND_XDR : 0);
	info->widths_supported = widths_of(get_bits(from, LINK_WIDTH_SUPPORTED));
	info->widths_enabled = widths_of(get_bits(from, LINK_WIDTH_ENABLED));
	info->width = width_from_code(get_bits(from, LINK_WIDTH_ACTIVE));
	info->new_widths = info->toggled_speeds = 0;
}

/*
 * A field that is not being changed is sent as 0, which means "no change". No source confirms that
 * meaning for LinkSpeedExtEnabled2, so that field is sent back as it was read.
 */
static void encode_link_modes(const struct port_info *info, uint8_t *to)
{
	unsigned toggled = info->toggled_speeds, speeds = info->speeds_enabled ^ toggled;
	unsigned extended = (speeds & SPEEDS_EXTENDED) / SPEEDS_FDR ?: NO_EXTENDED_SPEED;

	put_bits(to, LINK_WIDTH_ENABLED, width_field_of(info->new_widths));
	put_bits(to, LINK_SPEED_ENABLED,
		 toggled & SPEEDS_BASIC ? (speeds & SPEEDS_BASIC) / SPEEDS_SDR : 0);
	put_bits(to, LINK_SPEED_EXT_ENABLED, toggled & SPEEDS_EXTENDED ? extended : 0);
	if (toggled & SPEEDS_XDR)
		put_bits(to, LINK_SPEED_EXT_ENABLED2, speeds & SPEEDS_XDR ? 1 : NO_EXTENDED_SPEED2);
}

uint64_t ib_decode_m_key(const uint8_t *as_read)
{
	return get64(as_read + PORT_M_KEY);
}

void ib_decode_port_info(const uint8_t *as_read, struct port_info *info)
{
	/* With a copy, the compiler knows that no store into `info` changes the input. */
	uint8_t from[SMP_DATA_SIZE];

	memcpy(from, as_read, SMP_DATA_SIZE);
	memcpy(info->as_read, from, SMP_DATA_SIZE);
	info->m_key = ib_decode_m_key(from);
	info->subnet_prefix = get64(from + PORT_GID_PREFIX);
	info->mtu_capacity = mtu_from_code(get_bits(from, MTU_CAP));
	info->neighbor_mtu = mtu_from_code(get_bits(from, NEIGHBOR_MTU));
	info->vl_capacity = vls_from_code(get_bits(from, VL_CAP));
	info->operational_vls = vls_from_code(get_bits(from, OPERATIONAL_VLS));
	info->has_vlarb = get_bits(from, VL_CAP) > 1;
	decode_link_modes(from, info);
	PORT_INFO_WRITABLE(DECODE)
	PORT_INFO_READ_ONLY(DECODE)
}

static void encode_port_info(const struct port_info *info, uint8_t *to)
{
	memcpy(to, info->as_read, SMP_DATA_SIZE);
	put64(to + PORT_M_KEY, info->m_key);
	put64(to + PORT_GID_PREFIX, info->subnet_prefix);
	if (info->neighbor_mtu)
		put_bits(to, NEIGHBOR_MTU, mtu_to_code(info->neighbor_mtu));
	if (info->operational_vls)
		put_bits(to, OPERATIONAL_VLS, vls_to_code(info->operational_vls));
	encode_link_modes(info, to);
	PORT_INFO_WRITABLE(ENCODE)
}

void ib_show_port_info(const uint8_t *as_read, uint8_t *to)
{
	memcpy(to, as_read, SMP_DATA_SIZE);
	put64(to + PORT_M_KEY, 0);
	put_bits(to, CLIENT_REREGISTER, 0);
}

/* SMInfo (IBA 14.2.5.13) */

enum { SM_INFO_GUID = 0, SM_INFO_KEY = 8 };

#define SM_INFO_FIELDS(FIELD)    \
	FIELD(activity, 128, 32) \
	FIELD(priority, 160, 4)  \
	FIELD(state, 164, 4)

static void decode_sm_info(const uint8_t *from, struct sm_info *info)
{
	info->guid = get64(from + SM_INFO_GUID);
	info->sm_key = get64(from + SM_INFO_KEY);
	SM_INFO_FIELDS(DECODE)
}

static void encode_sm_info(const struct sm_info *info, uint8_t *to)
{
	put64(to + SM_INFO_GUID, info->guid);
	put64(to + SM_INFO_KEY, info->sm_key);
	SM_INFO_FIELDS(ENCODE)
}

/* Notice (IBA 13.4.8.2) */

#define NOTICE_FIELDS(FIELD)        \
	FIELD(is_generic, 0, 1)     \
	FIELD(producer_type, 8, 24) \
	FIELD(number, 32, 16)       \
	FIELD(issuer_lid, 48, 16)

#define NOTICE_TYPE 1, 7
enum { TYPE_INFORMATIONAL = 4 };

/* Byte offsets in DataDetails (OpenSM, ib_types.h, ib_mad_notice_attr_t). */
enum { THRESHOLD_PORT = 4 };
enum { CHANGE_LID = 2, CHANGE_HAS_FLAGS = 5, CHANGE_CAPABILITIES = 6, CHANGE_FLAGS = 10 };
enum { BAD_KEY_SOURCE_LID = 2, BAD_KEY_DESTINATION_LID = 4, BAD_KEY_SWITCH_PORT = 50 };

enum { CHANGED_WIDTH = 2, CHANGED_SPEED = 4, CHANGED_SM_PRIORITY = 8 };

static void decode_notice(const uint8_t *from, struct trap_notice *info)
{
	const uint8_t *details = from + NOTICE_DETAILS;

	*info = (struct trap_notice){ 0 };
	memcpy(info->as_read, from, SMP_DATA_SIZE);
	NOTICE_FIELDS(DECODE)
	switch (info->is_generic ? info->number : 0) {
	case UMAD_SM_LINK_INTEGRITY_THRESHOLD_TRAP ... UMAD_SM_WATCHDOG_TIMER_EXPIRED_TRAP:
		info->port = details[THRESHOLD_PORT];
		break;
	case UMAD_SM_LOCAL_CHANGES_TRAP:
		info->capabilities = get32(details + CHANGE_CAPABILITIES);
		info->link_modes_changed =
			get16(details + CHANGE_FLAGS) & (CHANGED_WIDTH | CHANGED_SPEED);
		info->sm_priority_changed = get16(details + CHANGE_FLAGS) & CHANGED_SM_PRIORITY;
		break;
	case UMAD_SM_BAD_MKEY_TRAP ... UMAD_SM_BAD_SWITCH_PKEY_TRAP:
		info->source_lid = get16(details + BAD_KEY_SOURCE_LID);
		if (info->number != UMAD_SM_BAD_MKEY_TRAP)
			info->destination_lid = get16(details + BAD_KEY_DESTINATION_LID);
		if (info->number == UMAD_SM_BAD_SWITCH_PKEY_TRAP)
			info->port = details[BAD_KEY_SWITCH_PORT];
		break;
	default:
		break;
	}
}

static void encode_trap_144(const struct trap_notice *info, uint8_t *to)
{
	uint8_t *details = to + NOTICE_DETAILS;

	put_bits(to, NOTICE_TYPE, TYPE_INFORMATIONAL);
	put16(details + CHANGE_LID, info->issuer_lid);
	details[CHANGE_HAS_FLAGS] = info->sm_priority_changed;
	put32(details + CHANGE_CAPABILITIES, info->capabilities);
	put16(details + CHANGE_FLAGS, info->sm_priority_changed ? CHANGED_SM_PRIORITY : 0);
	NOTICE_FIELDS(ENCODE)
}

/* Tables, and the rest */

enum { LED_MASK = 0x80 };

/* Each word of a decoded MFT block holds four masks, the first of them in its lowest bits. */
static uint64_t reverse_masks(uint64_t word)
{
	const uint64_t even = UINT64_C(0x0000ffff0000ffff);

	word = word << 32 | word >> 32;
	return (word & even) << 16 | (word >> 16 & even);
}

static bool decode_nvidia(uint16_t attribute, const uint8_t *from, union smp_data *data)
{
	switch (attribute) {
	case NVIDIA_GENERAL_INFO:
		data->general_info = (struct general_info){
			.has_adaptive_routing = get32(from) & GENERAL_AR,
			.has_private_lfts = get32(from) & GENERAL_PRIVATE_LFT,
			.has_virtualization = get32(from) & GENERAL_VIRTUALIZATION,
		};
		return true;
	case NVIDIA_AR_INFO:
		data->adaptive_features = ar_info_features(from);
		return true;
	case NVIDIA_PRIVATE_LFT_INFO:
		data->adaptive_features = from[PRIVATE_LFT_MODE] ? ADAPTIVE_PRIVATE_LFT : 0;
		return true;
	case NVIDIA_EXTENDED_PORT_INFO:
		data->extended_port_info = (struct extended_port_info){
			.fdr10_supported = from[MLNX_SUPPORTED] & MLNX_FDR10,
			.fdr10_enabled = from[MLNX_ENABLED] & MLNX_FDR10,
			.fdr10_active = from[MLNX_ACTIVE] & MLNX_FDR10,
		};
		return true;
	case NVIDIA_VIRTUALIZATION_INFO:
		data->vport_top = from[VIRTUALIZATION_FLAGS] & VIRTUALIZATION_ENABLED
					  ? get16(from + VIRTUALIZATION_TOP)
					  : 0;
		return true;
	case NVIDIA_VPORT_STATE:
		for (unsigned i = 0; i < VPORTS_PER_BLOCK; i++)
			data->vport_states[i] = vport_state(from, i);
		return true;
	default:
		return false;
	}
}

bool ib_decode(uint16_t attribute, struct encoded from, union smp_data *data)
{
	if (from.length < SMP_DATA_SIZE)
		return false;
	switch (attribute) {
	case UMAD_SM_ATTR_NODE_INFO:
		decode_node_info(from.bytes, &data->node_info);
		return true;
	case UMAD_SM_ATTR_SWITCH_INFO:
		decode_switch_info(from.bytes, &data->switch_info);
		return true;
	case UMAD_SM_ATTR_PORT_INFO:
		ib_decode_port_info(from.bytes, &data->port_info);
		return true;
	case UMAD_SM_ATTR_SM_INFO:
		decode_sm_info(from.bytes, &data->sm_info);
		return true;
	case UMAD_ATTR_NOTICE:
		decode_notice(from.bytes, &data->notice);
		return true;
	case UMAD_SM_ATTR_LED_INFO:
		data->led_on = from.bytes[0] & LED_MASK;
		return true;
	case UMAD_SM_ATTR_NODE_DESC:
	case UMAD_SM_ATTR_LINEAR_FT:
	case UMAD_SM_ATTR_VL_ARB_TABLE:
		memcpy(data, from.bytes, SMP_DATA_SIZE); /* These three consist of single bytes. */
		return true;
	case UMAD_SM_ATTR_MCAST_FT:
		for (size_t i = 0; i < MFT_BLOCK_WORDS; i++)
			data->mft[i] = reverse_masks(get64(from.bytes + 8 * i));
		return true;
	case UMAD_SM_ATTR_PKEY_TABLE:
		for (size_t i = 0; i < PKEY_BLOCK_SIZE; i++)
			data->pkeys[i] = get16(from.bytes + 2 * i);
		return true;
	case UMAD_SM_ATTR_GUID_INFO:
		for (size_t i = 0; i < GUID_BLOCK_SIZE; i++)
			data->guids[i] = get64(from.bytes + 8 * i);
		return true;
	case UMAD_SM_ATTR_SLVL_TABLE:
		data->sl2vl = get64(from.bytes);
		return true;
	default:
		return decode_nvidia(attribute, from.bytes, data);
	}
}

struct encoded ib_encode(uint16_t attribute, const union smp_data *data, uint8_t *to)
{
	memset(to, 0, SMP_DATA_SIZE);
	switch (attribute) {
	case UMAD_SM_ATTR_NODE_INFO:
		encode_node_info(&data->node_info, to);
		break;
	case UMAD_SM_ATTR_SWITCH_INFO:
		encode_switch_info(&data->switch_info, to);
		break;
	case UMAD_SM_ATTR_PORT_INFO:
		encode_port_info(&data->port_info, to);
		break;
	case UMAD_SM_ATTR_SM_INFO:
		encode_sm_info(&data->sm_info, to);
		break;
	case UMAD_ATTR_NOTICE:
		encode_trap_144(&data->notice, to);
		break;
	case UMAD_SM_ATTR_LED_INFO:
		to[0] = data->led_on ? LED_MASK : 0;
		break;
	case UMAD_SM_ATTR_LINEAR_FT:
	case UMAD_SM_ATTR_VL_ARB_TABLE:
		memcpy(to, data, SMP_DATA_SIZE);
		break;
	case UMAD_SM_ATTR_MCAST_FT:
		for (size_t i = 0; i < MFT_BLOCK_WORDS; i++)
			put64(to + 8 * i, reverse_masks(data->mft[i]));
		break;
	case UMAD_SM_ATTR_PKEY_TABLE:
		for (size_t i = 0; i < PKEY_BLOCK_SIZE; i++)
			put16(to + 2 * i, data->pkeys[i]);
		break;
	case UMAD_SM_ATTR_GUID_INFO:
		for (size_t i = 0; i < GUID_BLOCK_SIZE; i++)
			put64(to + 8 * i, data->guids[i]);
		break;
	case UMAD_SM_ATTR_SLVL_TABLE:
		put64(to, data->sl2vl);
		break;
	case NVIDIA_EXTENDED_PORT_INFO:
		to[MLNX_CHANGE] = MLNX_FDR10;
		to[MLNX_ENABLED] = data->extended_port_info.fdr10_enabled ? MLNX_FDR10 : 0;
		break;
	default:
		assert(!"weft writes no other attribute");
	}
	return (struct encoded){ to, SMP_DATA_SIZE };
}
