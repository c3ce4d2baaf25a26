/*
 * The devices' tables: LFT, MFT, SL2VL, VLArb, P_Keys and GUIDs. A table is allocated only when
 * first written, so that large fabrics fit in memory. A forwarding entry that was never written
 * holds garbage, which is the same at every read. Callers must check indices against the
 * capacities.
 */
#pragma once

#include "sim/state.h"

enum { SIM_LFT_BLOCK_SIZE = 64, SIM_NO_PORT = 255, SIM_MAX_PKEYS = 128, SIM_MAX_GUIDS = 32 };
enum { SIM_ARBITRATION_SIZE = 4 * 64 };
/* A switch whose LinearFDBCap is 0 has a RandomForwardingTable of this size instead. */
enum { SIM_RANDOM_ENTRIES = 1024, SIM_RANDOM_BLOCK_SIZE = 16 };

/*
 * The forwarding tables are addressed by switch index. LinearFDBTop and MulticastFDBTop are not
 * applied here.
 */
unsigned sim_lft_entry(const struct sim *sim, uint32_t sw, unsigned lid);
void sim_lft_write(struct sim *sim, uint32_t sw, unsigned block, const uint8_t *ports);
/* The port of the first valid entry that covers the LID, or else the switch's DefaultPort. */
unsigned sim_random_lookup(const struct sim *sim, uint32_t sw, unsigned lid);
/* `index` counts from FIRST_MLID. */
uint16_t sim_mft_mask(const struct sim *sim, uint32_t sw, unsigned index, unsigned position);
void sim_mft_write(struct sim *sim, uint32_t sw, unsigned index, unsigned position, uint16_t mask);
unsigned sim_mft_positions(const struct sim *sim, uint32_t sw);

/* SL 0 is in the highest four bits. On an adapter, `in_number` is 0. */
uint64_t sim_sl2vl(const struct sim *sim, uint32_t out, unsigned in_number);
void sim_sl2vl_write(struct sim *sim, uint32_t out, unsigned in_number, uint64_t map);

/* Writable forms of the P_Key table, the GUID table and the four blocks of VLArb. */
uint16_t *sim_pkey_table(struct sim *sim, uint32_t port);
uint64_t *sim_guid_table(const struct sim *sim, uint32_t port);
uint8_t *sim_arbitration_table(struct sim *sim, uint32_t port);

/* Frees all of a node's tables, which returns them to their state at power-on. */
void sim_tables_forget(struct sim *sim, uint32_t node);
