/* What a port's PortInfo should hold: its address, keys, timers, MTU and VLs. Sends nothing. */
#pragma once

#include "sweep/survey.h"

/* Whether the port, as it was last read, lacks something that is worth a Set. */
bool port_settings_need_set(const struct survey *survey, uint32_t port);
/* Whether that would change its MTU or its VLs. */
bool port_settings_change_link(const struct survey *survey, uint32_t port);
/* The data of a Set, for a request that the survey owns. State 0 leaves the state alone. */
void port_settings_fill(const struct smp_request *request, enum port_state state,
			struct port_info *info);
/* Whether two configurations agree in every option that has `reaches_ports`. */
bool port_settings_equal(const struct config *a, const struct config *b);
/* Stands for the settings that agents need not echo; never 0. */
uint64_t port_settings_digest(const struct survey *survey);
