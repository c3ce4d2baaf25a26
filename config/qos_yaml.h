/* Reads and prints the `qos` section of weft.yaml. */
#pragma once

#include "config/qos.h"
#include "config/yaml_fields.h"

/*
 * `qos` must start zeroed, and `section` may be absent. Returns 0, or -EINVAL with the file, line,
 * column and cause in `err`. In both cases the caller frees qos->services and qos->partitions.
 */
int qos_yaml_read(struct field section, struct qos *qos, struct error *err);
/* Prints nothing if QoS is not enabled. */
void qos_yaml_print(const struct qos *qos, FILE *out);
/* Prints `common` as the `default` subsection, and for each port type only what differs from it. */
void qos_yaml_print_briefly(const struct qos *qos, const struct qos_port *common, FILE *out);
