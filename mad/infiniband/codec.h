/* The InfiniBand codec. This module has its packets; attributes.c and pma.c have the rest. */
#pragma once

#include "mad/codec.h"

extern const struct codec infiniband_codec;
