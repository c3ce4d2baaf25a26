/* The `partitions` section of weft.yaml. */
#pragma once

#include "config/settings.h"
#include "config/yaml_fields.h"

/*
 * Takes the names and IPoIB defaults from `config`. The caller gets one reference; NULL, with the
 * file, place and cause in `err`, on any mistake.
 */
struct policy *partitions_yaml_read(struct field section, const struct config *config,
				    struct error *err);
/* Of a policy that was read here. Patterns come out as the GUIDs that they matched. */
void partitions_yaml_print(const struct policy *policy, FILE *out);
