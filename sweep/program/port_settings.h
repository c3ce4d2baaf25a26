/*
 * What a port's PortInfo should hold: its LID, M_Key, timers, MTU and VLs. This module compares and
 * fills in the attribute; sweep/program/ports.h sends it.
 */
#pragma once

#include "sweep/survey.h"

/* Whether the port, as it was last read, lacks something that is worth a Set. */
bool port_settings_need_set(const struct survey *survey, uint32_t port);
/* Whether a Set would change the port's MTU or its VLs. */
bool port_settings_change_link(const struct survey *survey, uint32_t port);
/*
 * Fills in a Set, for a request whose owner is the survey. A `state` of 0 leaves PortState alone.
 */
void port_settings_fill(const struct smp_request *request, enum port_state state,
			struct port_info *info);
/* Whether two configurations agree in every option that has `reaches_ports`. */
bool port_settings_equal(const struct config *a, const struct config *b);
/*
 * A hash, never 0, of the settings that agents need not echo. It is stored at a clean stop, so that
 * the next start can tell whether the ports still have the right settings.
 */
uint64_t port_settings_digest(const struct survey *survey);
