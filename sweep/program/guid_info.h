/* Writes alias GUIDs into the ports' GUIDInfo. A port that has never had one is left alone. */
#pragma once

#include "sweep/survey.h"

/* Reads the blocks, and writes those that differ. */
void guid_info_write(struct survey *survey);
/* The number of ports that still lack their alias GUIDs. */
uint32_t guid_info_unfinished(const struct survey *survey);
/* Gives a GUIDInfo block as it should be. False if the port has no such block. */
bool guid_info_block(const struct survey *survey, uint32_t port, uint32_t block, uint64_t *guids);
