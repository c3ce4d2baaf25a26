/*
 * The MGIDs of IPoIB (RFC 4391). A host takes the parameters of all its IPoIB groups from the
 * partition's broadcast group.
 */
#pragma once

#include "fabric/groups.h"

bool mgid_is_ipoib(const uint8_t mgid[16]);
bool mgid_is_broadcast(const uint8_t mgid[16]);
/* Whether the MGID stands for an IPv6 address in ff02::1:ff00:0/104. */
bool mgid_is_solicited_node(const uint8_t mgid[16]);
/* The group of 224.0.0.1 or ff02::1, which every interface on that broadcast group joins. */
void ipoib_all_hosts_mgid(uint8_t mgid[16], const uint8_t broadcast[16], bool ipv6);
/* The P_Key that is embedded in an IPoIB MGID. */
uint16_t ipoib_pkey_of(const uint8_t mgid[16]);
/* The broadcast group with the scope and P_Key of an IPoIB MGID, or NULL. */
struct group *ipoib_broadcast_of(const struct groups *groups, const uint8_t mgid[16]);
