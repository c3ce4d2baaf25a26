/*
 * InfiniBand's layouts of the subnet management attributes and their modifiers. All but
 * ib_encode_modifier() implement members of struct codec, which documents them.
 */
#pragma once

#include "mad/codec.h"

uint32_t ib_encode_modifier(uint16_t attribute, struct smp_modifier modifier);
struct smp_modifier ib_decode_modifier(uint16_t attribute, uint32_t modifier);
bool ib_decode(uint16_t attribute, struct encoded from, union smp_data *data);
struct encoded ib_encode(uint16_t attribute, const union smp_data *data, uint8_t *to);
void ib_decode_port_info(const uint8_t *as_read, struct port_info *info);
uint64_t ib_decode_m_key(const uint8_t *as_read);
void ib_show_port_info(const uint8_t *as_read, uint8_t *to);
