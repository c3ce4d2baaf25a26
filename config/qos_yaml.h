/* The `qos` section of weft.yaml. */
#pragma once

#include "config/qos.h"
#include "config/yaml_fields.h"

/*
 * `qos` starts zeroed, and `section` may be absent. Returns 0, or -EINVAL with the file, place and
 * cause in `err`. The caller frees its two lists either way.
 */
int qos_yaml_read(struct field section, struct qos *qos, struct error *err);
/* Prints nothing unless it is enabled. */
void qos_yaml_print(const struct qos *qos, FILE *out);
/* With `common` as the default, and only what differs from that. */
void qos_yaml_print_briefly(const struct qos *qos, const struct qos_port *common, FILE *out);
