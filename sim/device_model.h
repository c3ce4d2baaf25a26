/* Chooses each node's capabilities and table sizes, and sets the node's state at power-on. */
#pragma once

#include "sim/state.h"

/* The CapabilityMask bits that mad/capabilities.h does not define. */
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

/* Chooses the model from the node's device ID, its links' speeds and the seed. Called once. */
void sim_model_choose(struct sim *sim, uint32_t node);
/*
 * Restores the node's original model, less `features` (enum sim_feature). The caller must then
 * reset the node.
 */
void sim_model_remove(struct sim *sim, uint32_t node, unsigned features);
/* Resets everything that an SM or a host can set, but leaves the links' states alone. */
void sim_model_reset(struct sim *sim, uint32_t node);

/* LinkWidthSupported. */
unsigned sim_port_widths(const struct sim *sim, uint32_t port);
/* LinkSpeedSupported, LinkSpeedExtSupported and LinkSpeedExtSupported2. */
unsigned sim_model_speeds(const struct sim_model *model);
unsigned sim_model_extended_speeds(const struct sim_model *model);
unsigned sim_model_extended_speeds2(const struct sim_model *model);
