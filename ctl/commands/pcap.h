/* Writes MADs to a file that Wireshark decodes: pcap with ERF records, as ibdump writes it. */
#pragma once

#include <stdio.h>

#include "mad/wire.h"

struct pcap_mad {
	uint64_t time_us; /* Since the epoch. */
	uint16_t slid, dlid;
	uint32_t source_qp, destination_qp;
	uint8_t sl;
	uint8_t bytes[MAD_SIZE];
};

/* Neither function reports write errors: check the stream with ferror(). */
void pcap_write_header(FILE *out);
/*
 * The kernel passes up no packet headers, so the LRH, BTH and DETH are made up from the MAD's
 * address. The P_Key is the default one, and both CRCs are 0.
 */
void pcap_write_mad(FILE *out, const struct pcap_mad *mad);
