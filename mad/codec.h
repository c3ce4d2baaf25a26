/*
 * The wire half of a dialect (sweep/dialect.h): how its management packets and attributes are laid
 * out, and how large they are. The request window and the sweep reach the wire only through this
 * table. No function keeps state. parse_smp(), parse_pma() and decode() check the length of their
 * input; the others do not.
 */
#pragma once

#include "mad/io.h"
#include "mad/sm_attributes.h"

/* An attribute as it is on the wire. The bytes are borrowed. */
struct encoded {
	const uint8_t *bytes;
	size_t length;
};

/* The header of an SMP (IBA 14.2.1.1 and 14.2.1.2), and where its data is. */
struct smp {
	uint8_t method;
	uint16_t attribute;
	uint16_t status; /* Without the direction bit. */
	struct smp_modifier modifier;
	uint32_t tid; /* The lower half. The kernel owns the upper. */
	uint64_t m_key;
	struct encoded data;
};

/* The kind of a received packet, which decides the part of the manager that handles it. */
enum mad_kind {
	MAD_IGNORED, /* Another base version or class, or an SMP that nothing waits for. */
	MAD_SMP_REQUEST,
	MAD_SMP_REPLY, /* Or one of our directed-route requests, returned unanswered. */
	MAD_PERFORMANCE,
};

enum pma_attribute { PMA_CLASS_PORT_INFO, PMA_COUNTERS, PMA_COUNTERS_EXTENDED };

/* Counters are numbered as in the model's enum counter. */
enum { PMA_COUNTER_KINDS = 17, PMA_FIRST_TRAFFIC_COUNTER = 12, PMA_TRANSMIT_WAIT = 16 };

struct pma_request {
	enum pma_attribute attribute;
	uint32_t tid;
	uint8_t port;
	uint32_t clear; /* A bit for each counter to clear, which makes the request a Set. */
};

/* What a performance management agent (PMA) offers besides PortCounters. */
struct pma_capabilities {
	bool wide_traffic; /* It has PortCountersExtended. */
	bool wide_errors; /* Its PortCountersExtended has the error counters too. */
	bool transmit_wait;
};

struct pma_reply {
	enum { PMA_ANSWERED, PMA_REFUSED, PMA_BUSY, PMA_REDIRECTED } outcome;
	struct pma_capabilities capabilities; /* From ClassPortInfo. */
	uint64_t counters[PMA_COUNTER_KINDS]; /* Those that the agent lacks are undefined. */
	/* Where to ask instead. The LID is 0 if the new address needs another Q_Key. */
	struct mad_address redirect;
	uint16_t redirect_pkey;
};

struct codec {
	uint8_t base_version, class_version; /* Of its SMPs. */
	size_t port_info_size; /* How much of port_info.as_read is used. */
	unsigned pkeys_per_block, guids_per_block, vlarb_per_block;
	unsigned mlids_per_block, ports_per_mask; /* Of the MFT. */
	/* The largest number of data VLs that a port can be set to, up to `most`; at least 1. */
	unsigned (*fit_vls)(unsigned most);

	/* These two accept a MAD of any class. */
	enum mad_kind (*classify)(const struct mad_packet *packet);
	uint32_t (*tid_of)(const struct mad_packet *packet);

	/* SMPs. Each function that writes one needs MAX_MAD_SIZE bytes, and returns its length. */
	/* The SMP is LID-routed if `path` is NULL, and otherwise directed all the way. */
	size_t (*build_smp)(uint8_t *mad, const struct smp *smp, const struct dr_path *path);
	/* Answers a request that parse_smp() accepts. Empty `data` echoes the request's. */
	size_t (*build_response)(uint8_t *mad, const struct mad_packet *request, uint16_t status,
				 struct encoded data);
	size_t (*build_trap_repress)(uint8_t *mad, const struct mad_packet *trap, uint64_t m_key);
	/* Returns false if the MAD is too short, or has another base version. */
	bool (*parse_smp)(const uint8_t *mad, size_t length, struct smp *smp);
	/* Whether a parsed reply is for the attribute, modifier and route of our request. */
	bool (*answers)(const uint8_t *reply, const uint8_t *request);
	/* Gives the arrival port of each hop of a parsed request. False if it is LID-routed. */
	bool (*return_path)(const uint8_t *request, struct dr_path *path);

	/* Attributes. */
	struct smp_modifier (*decode_modifier)(uint16_t attribute, uint32_t modifier);
	/* False if the attribute is unknown, or the data too short for it. */
	bool (*decode)(uint16_t attribute, struct encoded from, union smp_data *data);
	/* Writes up to MAX_SMP_DATA bytes. A PortInfo or SwitchInfo is encoded as for a Set. */
	struct encoded (*encode)(uint16_t attribute, const union smp_data *data, uint8_t *to);
	/* Decodes the port_info.as_read of an earlier reply. */
	void (*decode_port_info)(const uint8_t *as_read, struct port_info *info);
	/* Decodes only the M_Key, which is cheaper and is needed for every SMP. */
	uint64_t (*decode_m_key)(const uint8_t *as_read);
	/* Copies a PortInfo for a PortInfoRecord, without M_Key and ClientReregister. */
	void (*show_port_info)(const uint8_t *as_read, uint8_t *to);

	/* Performance management. */
	const uint8_t *counter_bits; /* The width of each counter in PortCounters. */
	size_t (*build_pma)(uint8_t *mad, const struct pma_request *request);
	/*
	 * Returns false if the packet is not a complete GetResp. A response about another attribute
	 * counts as PMA_REFUSED.
	 */
	bool (*parse_pma)(const struct mad_packet *packet, enum pma_attribute asked,
			  struct pma_reply *reply);
};
