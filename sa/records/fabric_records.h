/* The records that describe the fabric: nodes, ports, links, managers and the ports' tables. */
#pragma once

#include "sa/records/scan.h"

/* NULL for any other attribute. */
const struct record_kind *record_kind_of(uint16_t attribute);
