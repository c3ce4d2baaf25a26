/* MADs as a capture file, in the form that ibdump writes: pcap, with ERF records. */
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

/* Errors are left in the stream. */
void pcap_write_header(FILE *out);
/* The headers around the MAD are made up from its address. P_Key is the default, and CRCs are 0. */
void pcap_write_mad(FILE *out, const struct pcap_mad *mad);
