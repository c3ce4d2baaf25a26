#include "ctl/commands/pcap.h"

#include <endian.h>

#define PCAP_MAGIC UINT32_C(0xa1b2c3d4)

enum { LINKTYPE_ERF = 197, ERF_INFINIBAND = 21, ERF_VARYING_LENGTH = 4, ERF_SIZE = 16 };
/* Byte offsets in a UD packet without a GRH. */
enum { LRH = 0, BTH = 8, DETH = 20, PAYLOAD = 28, ICRC = PAYLOAD + MAD_SIZE, VCRC = ICRC + 4 };
enum { PACKET_SIZE = VCRC + 2, RECORD_SIZE = ERF_SIZE + PACKET_SIZE };
enum { NEXT_HEADER_BTH = 2, UD_SEND_ONLY = 0x64, MANAGEMENT_VL = 15, MILLION = 1000000 };

void pcap_write_header(FILE *out)
{
	struct {
		uint32_t magic;
		uint16_t major, minor;
		uint32_t zone, accuracy, snap_length, link_type;
	} header = { PCAP_MAGIC, 2, 4, 0, 0, UINT16_MAX, LINKTYPE_ERF };

	fwrite(&header, sizeof(header), 1, out);
}

static void build_packet(uint8_t *packet, const struct pcap_mad *mad)
{
	bool is_smp = mad_is_smp(mad->bytes);

	packet[LRH] = is_smp ? MANAGEMENT_VL << 4 : 0;
	packet[LRH + 1] = mad->sl << 4 | NEXT_HEADER_BTH;
	put16(packet + LRH + 2, mad->dlid);
	put16(packet + LRH + 4, VCRC / 4);
	put16(packet + LRH + 6, mad->slid);
	packet[BTH] = UD_SEND_ONLY;
	put16(packet + BTH + 2, FULL_DEFAULT_PKEY);
	put32(packet + BTH + 4, mad->destination_qp);
	put32(packet + DETH, is_smp ? 0 : UMAD_QKEY);
	put32(packet + DETH + 4, mad->source_qp);
	memcpy(packet + PAYLOAD, mad->bytes, MAD_SIZE);
}

void pcap_write_mad(FILE *out, const struct pcap_mad *mad)
{
	uint64_t seconds = mad->time_us / MILLION, microseconds = mad->time_us % MILLION;
	uint32_t header[] = { seconds, microseconds, RECORD_SIZE, RECORD_SIZE };
	struct {
		uint64_t time; /* Seconds, in 32.32 fixed point. */
		uint8_t type, flags;
		uint16_t record_length, losses, wire_length;
	} erf = { htole64(seconds << 32 | (microseconds << 32) / MILLION),
		  ERF_INFINIBAND,
		  ERF_VARYING_LENGTH,
		  htobe16(RECORD_SIZE),
		  0,
		  htobe16(PACKET_SIZE) };
	uint8_t packet[PACKET_SIZE] = { 0 };

	build_packet(packet, mad);
	fwrite(header, sizeof(header), 1, out);
	fwrite(&erf, sizeof(erf), 1, out);
	fwrite(packet, sizeof(packet), 1, out);
}
