/* Which kind of device each node is, and how it looks when the power comes on. */
#pragma once

#include "sim/state.h"

/* Capability bits beside those of mad/capabilities.h. */
enum {
	CAP_NOTICE = 0x4,
	CAP_TRAP = 0x8,
	CAP_LED_INFO = 0x200,
	CAP_SYSTEM_GUID = 0x800,
	CAP_EXTERNAL_P_KEY_TRAP = 0x1000,
	CAP_COMMUNICATION_MANAGEMENT = 0x10000,
	CAP_DIRECTED_NOTICE = 0x200000,
	CAP_MASK_NOTICE = 0x400000,
	CAP_LOCAL_CHANGES_NOTICE = 0x4000000,
};

/* Chooses by the node's device ID, its cables' speeds and the seed. Once, at the start. */
void sim_model_choose(struct sim *sim, uint32_t node);
/* The node becomes what it was made as, without these of enum sim_feature. Reset it next. */
void sim_model_remove(struct sim *sim, uint32_t node, unsigned features);
/* Resets all that a manager or a host can set. Link states are left alone. */
void sim_model_reset(struct sim *sim, uint32_t node);

/* LinkSpeedSupported, LinkSpeedExtSupported and LinkSpeedExtSupported2. */
unsigned sim_model_speeds(const struct sim_model *model);
unsigned sim_model_extended_speeds(const struct sim_model *model);
unsigned sim_model_extended_speeds2(const struct sim_model *model);
