/* Gives attributes back as their agents last gave or acknowledged them; see fabric/attr_cache.h. */
#pragma once

#include "sweep/program/program.h"

bool attr_cache_get(const struct program *program, uint32_t end_port, uint16_t attribute,
		    uint32_t modifier, uint8_t data[SMP_DATA_SIZE]);
