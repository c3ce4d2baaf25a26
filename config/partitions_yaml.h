/* Reads and prints the `partitions` section of weft.yaml. */
#pragma once

#include "config/settings.h"
#include "config/yaml_fields.h"

/*
 * Returns a policy with one reference for the caller, or NULL with the file, line, column and cause
 * in `err`. `config` supplies the node-name-map and the default IPoIB MTU and rate.
 */
struct policy *partitions_yaml_read(struct field section, const struct config *config,
				    struct error *err);
/*
 * Prints a policy that partitions_yaml_read() made. A pattern appears as the GUIDs that it matched.
 */
void partitions_yaml_print(const struct policy *policy, FILE *out);
