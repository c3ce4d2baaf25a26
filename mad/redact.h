/* Removes the keys from a MAD, so that a trace of it may be shown to anybody. */
#pragma once

#include "mad/wire.h"

/*
 * Zeroes M_Keys, SM_Keys, SA keys and service keys, and all data whose layout is not known to be
 * free of keys. Takes any bytes.
 */
void mad_redact(uint8_t mad[MAD_SIZE]);
