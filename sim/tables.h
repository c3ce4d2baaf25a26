/*
 * The devices' tables, which take memory only once they are written. Forwarding entries that were
 * never written hold garbage, the same at each reading. Callers check indices against capacities.
 */
#pragma once

#include "sim/state.h"

enum { SIM_LFT_BLOCK_SIZE = 64, SIM_NO_PORT = 255, SIM_MAX_PKEYS = 128, SIM_MAX_GUIDS = 32 };
enum { SIM_ARBITRATION_SIZE = 4 * 64 };
/* A switch whose linear table holds no LID has a random one of this size instead. */
enum { SIM_RANDOM_ENTRIES = 1024, SIM_RANDOM_BLOCK_SIZE = 16 };

/* These take a switch index, and ignore LinearFDBTop and MulticastFDBTop. */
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

/* The tables that sim_pkeys() and sim_guids() show, and VLArb's four parts, for writing. */
uint16_t *sim_pkey_table(struct sim *sim, uint32_t port);
uint64_t *sim_guid_table(const struct sim *sim, uint32_t port);
uint8_t *sim_arbitration_table(struct sim *sim, uint32_t port);

/* Frees all of a node's tables, which leaves them as at power-on. */
void sim_tables_forget(struct sim *sim, uint32_t node);
