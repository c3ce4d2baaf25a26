/* Removes the keys from a MAD, so that a trace of it may be shown to anybody. */
#pragma once

#include "mad/wire.h"

/*
 * Zeroes M_Keys, SM_Keys, SA keys and service keys, and data that might hold a key: that of
 * vendors' SMP attributes, of unknown SA attributes and of unknown classes. Accepts any bytes.
 */
void mad_redact(uint8_t mad[MAD_SIZE]);
