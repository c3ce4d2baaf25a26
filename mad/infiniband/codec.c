#include "mad/infiniband/codec.h"

#include <sys/param.h>

#include "mad/encoding.h"
#include "mad/infiniband/attributes.h"
#include "mad/infiniband/pma.h"
#include "mad/smp.h"

static unsigned fit_vls(unsigned most)
{
	return vls_from_code(vls_to_code(most));
}

static enum mad_kind classify(const struct mad_packet *packet)
{
	const uint8_t *mad = packet->bytes;

	if (mad[MAD_BASE_VERSION] != UMAD_BASE_VERSION)
		return MAD_IGNORED;
	if (mad[MAD_CLASS] == UMAD_CLASS_PERF_MGMT)
		return MAD_PERFORMANCE;
	if (!mad_is_smp(mad))
		return MAD_IGNORED;
	if (packet->timed_out == mad_is_response(mad))
		return packet->timed_out ? MAD_IGNORED : MAD_SMP_REQUEST;
	return mad[MAD_CLASS] == UMAD_CLASS_SUBN_DIRECTED_ROUTE ? MAD_SMP_REPLY : MAD_IGNORED;
}

static uint32_t tid_of(const struct mad_packet *packet)
{
	return get32(packet->bytes + MAD_TID_LOW);
}

static size_t build_smp(uint8_t *mad, const struct smp *smp, const struct dr_path *path)
{
	static const struct dr_path no_hops;

	smp_build(mad, smp->method, smp->attribute,
		  ib_encode_modifier(smp->attribute, smp->modifier), smp->tid, path ?: &no_hops);
	if (!path)
		smp_route_by_lid(mad, UMAD_CLASS_SUBN_LID_ROUTED);
	put64(mad + SMP_M_KEY, smp->m_key);
	if (smp->data.length)
		memcpy(mad + SMP_DATA, smp->data.bytes, smp->data.length);
	return MAD_SIZE;
}

static size_t build_response(uint8_t *mad, const struct mad_packet *request, uint16_t status,
			     struct encoded data)
{
	memcpy(mad, request->bytes, MAD_SIZE);
	smp_turn_around(mad, status);
	if (data.length)
		memcpy(mad + SMP_DATA, data.bytes, data.length);
	return MAD_SIZE;
}

static size_t build_trap_repress(uint8_t *mad, const struct mad_packet *trap, uint64_t m_key)
{
	memcpy(mad, trap->bytes, MAD_SIZE);
	mad[MAD_METHOD] = UMAD_METHOD_TRAP_REPRESS;
	put64(mad + SMP_M_KEY, m_key);
	return MAD_SIZE;
}

static bool parse_smp(const uint8_t *mad, size_t length, struct smp *smp)
{
	if (length < MAD_SIZE || mad[MAD_BASE_VERSION] != UMAD_BASE_VERSION)
		return false;

	uint16_t attribute = get16(mad + MAD_ATTRIBUTE);

	*smp = (struct smp){
		.method = mad[MAD_METHOD],
		.attribute = attribute,
		.status = smp_status(mad),
		.modifier = ib_decode_modifier(attribute, get32(mad + MAD_MODIFIER)),
		.tid = get32(mad + MAD_TID_LOW),
		.m_key = get64(mad + SMP_M_KEY),
		.data = { mad + SMP_DATA, SMP_DATA_SIZE },
	};
	return true;
}

static bool return_path(const uint8_t *request, struct dr_path *path)
{
	path->hops = MIN(request[SMP_HOP_COUNT], DR_MAX_HOPS);
	memcpy(path->port, request + SMP_RETURN_PATH, sizeof(path->port));
	return request[MAD_CLASS] == UMAD_CLASS_SUBN_DIRECTED_ROUTE;
}

const struct codec infiniband_codec = {
	.base_version = UMAD_BASE_VERSION,
	.class_version = 1,
	.port_info_size = SMP_DATA_SIZE,
	.pkeys_per_block = PKEY_BLOCK_SIZE,
	.guids_per_block = GUID_BLOCK_SIZE,
	.vlarb_per_block = VLARB_BLOCK_SIZE,
	.mlids_per_block = MFT_BLOCK_SIZE,
	.ports_per_mask = MFT_MASK_PORTS,
	.fit_vls = fit_vls,

	.classify = classify,
	.tid_of = tid_of,
	.build_smp = build_smp,
	.build_response = build_response,
	.build_trap_repress = build_trap_repress,
	.parse_smp = parse_smp,
	.answers = smp_answers,
	.return_path = return_path,

	.decode_modifier = ib_decode_modifier,
	.decode = ib_decode,
	.encode = ib_encode,
	.decode_port_info = ib_decode_port_info,
	.decode_m_key = ib_decode_m_key,
	.show_port_info = ib_show_port_info,

	.counter_bits = ib_counter_bits,
	.build_pma = ib_build_pma,
	.parse_pma = ib_parse_pma,
};
