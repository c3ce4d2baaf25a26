/* Takes PortInfo and SwitchInfo, from a Get or from the reply to a Set, into the survey. */
#pragma once

#include "sweep/survey.h"

uint32_t port_info_modifier(const struct survey *survey, uint32_t port);
/* Updates the record and the model's port, but no link. False, changing nothing, for nonsense. */
bool port_info_take(struct survey *survey, uint32_t index, const uint8_t *info);
/* What both ends of the port's link can do, as wire codes. */
unsigned link_mtu_code(const struct survey *survey, uint32_t port);
unsigned link_vls_code(const struct survey *survey, uint32_t port);
/* Brings the MTU and VLs in the model's two ports up to date. */
void link_agree(struct survey *survey, uint32_t index);

/* `port` is the switch's port 0. */
void switch_info_take(struct survey *survey, uint32_t port, const uint8_t *info);
/* The start of a Set(SwitchInfo) that changes nothing. */
void switch_info_copy(const struct survey *survey, uint32_t port, uint8_t *data);
