/*
 * The speeds and widths that a port supports, has enabled and runs at, and those that the settings
 * `link_speeds` and `link_widths` want it to enable. PortInfo shows FDR10 as QDR, so this module
 * also reads NVIDIA's ExtendedPortInfo. A change takes effect when the link next trains.
 */
#pragma once

#include "sweep/survey.h"

/* Two sets, as in struct port_info: bit n stands for enum link_speed n, or for width n. */
struct link_modes {
	unsigned speeds, widths;
};

struct port_modes {
	struct link_modes supported, enabled; /* Only what is supported counts as enabled. */
};

/* The port's PortInfo must be known. */
struct port_modes link_speeds_of(const struct survey *survey, uint32_t port);
/* The speed that the link runs at, by that PortInfo of the port. */
enum link_speed link_speeds_active(const struct survey *survey, uint32_t port,
				   const struct port_info *info);
/* Whether the port's link is up, and no read is pending that may change its speed or width. */
bool link_speeds_is_known(const struct survey *survey, uint32_t port);

/* Call it before a new PortInfo replaces the port's last. */
void link_speeds_note_enabled(struct survey *survey, uint32_t port, const struct port_info *info);
/* Call it when the port's link has been down, and so has trained again. */
void link_speeds_note_training(struct survey *survey, uint32_t port);

/* Makes a Set(PortInfo) change the speeds and widths that are not as configured. */
void link_speeds_put(const struct survey *survey, uint32_t port, struct port_info *info);
/* Reads ExtendedPortInfo in the background if it matters, and corrects it if need be. */
void link_speeds_note_port_info(struct survey *survey, uint32_t port);
/* Reads and corrects ExtendedPortInfo on all ports that need it, if `link_speeds` is set. */
void link_speeds_see_to_all_fdr10(struct survey *survey);

/* The fastest of a set of speeds, or the widest of a set of widths; 0 for an empty set. */
static inline unsigned highest_of(unsigned set)
{
	return set ? 31 - __builtin_clz(set) : 0;
}
