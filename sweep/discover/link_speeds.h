/*
 * The speeds and widths that a port supports, has enabled and runs at, and those that `link_speeds`
 * and `link_widths` would have it enable. PortInfo has three fields for speeds, and shows FDR10 as
 * QDR, so that takes NVIDIA's ExtendedPortInfo too. A change acts when the link next trains.
 */
#pragma once

#include "sweep/survey.h"

/* A bit for each enum link_speed, and the bits of LinkWidthSupported. */
struct link_modes {
	unsigned speeds, widths;
};

/* These are of a port whose PortInfo is known. */
struct link_modes link_speeds_supported(const struct survey *survey, uint32_t port);
/* Only what is supported too. */
struct link_modes link_speeds_enabled(const struct survey *survey, uint32_t port);
enum link_speed link_speeds_active(const struct survey *survey, uint32_t port);

/* Call it before a new PortInfo replaces the port's last. */
void link_speeds_note_enabled(struct survey *survey, uint32_t port, const uint8_t *info);
/* The port's link has been down. */
void link_speeds_note_training(struct survey *survey, uint32_t port);

/* Changes the fields of a PortInfo that are not as configured, and leaves the others. */
void link_speeds_put(const struct survey *survey, uint32_t port, uint8_t *info);
/* Reads ExtendedPortInfo in the background if it matters, and sets it if it is not as configured.
 */
void link_speeds_note_port_info(struct survey *survey, uint32_t port);
/* The same for every port, if speeds are configured. */
void link_speeds_see_to_all_fdr10(struct survey *survey);

static inline enum link_speed fastest_of(unsigned speeds)
{
	return speeds ? 31 - __builtin_clz(speeds) : SPEED_UNKNOWN;
}
