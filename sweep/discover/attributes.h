/* Takes PortInfo and SwitchInfo, from a Get or from the reply to a Set, into the survey. */
#pragma once

#include "sweep/survey.h"

struct smp_modifier port_info_modifier(const struct survey *survey, uint32_t port);
/*
 * Stores the PortInfo and updates the model's port, but not its link. Returns false, and changes
 * nothing, if the PortState is invalid.
 */
bool port_info_take(struct survey *survey, uint32_t index, const struct port_info *info);
struct link_settings {
	unsigned mtu, data_vls;
};

/*
 * The MTU and the number of data VLs that both ends of the port's link should have. A link that is
 * Armed or Active keeps what it has, because a change would mean taking it down.
 */
struct link_settings link_settings_of(const struct survey *survey, uint32_t port);
/* Brings the MTU and VLs in the model's two ports up to date. */
void link_agree(struct survey *survey, uint32_t index);

/* `port` is the switch's port 0. */
void switch_info_take(struct survey *survey, uint32_t port, const struct switch_info *info);
/* Gives the data of a Set(SwitchInfo) that changes nothing. */
void switch_info_copy(const struct survey *survey, uint32_t port, struct switch_info *info);
