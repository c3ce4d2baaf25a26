/*
 * The SA records that describe the fabric: NodeRecord, PortInfoRecord, SwitchInfoRecord,
 * LinkRecord, SMInfoRecord, and the records of the ports' and switches' tables.
 */
#pragma once

#include "sa/records/scan.h"

/* Returns NULL for an attribute that is none of these. */
const struct record_kind *record_kind_of(uint16_t attribute);
