/* weftd's command line. */
#pragma once

#include <stdbool.h>

#include "config/config.h"

enum { EXIT_USAGE = 2, FLAGS_PROCEED = -1, FLAG_OVERRIDES_MAX = 8 };

/* `source` points into this struct and into argv, so neither may move. */
struct flags {
	struct config_source source;
	struct config_override overrides[FLAG_OVERRIDES_MAX];
	bool check, once;
};

/* Returns FLAGS_PROCEED, or the status to exit with, having printed the help or the mistake. */
int flags_parse(struct flags *flags, int argc, char **argv);
