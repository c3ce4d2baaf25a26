/* weftd's command line. */
#pragma once

#include <stdbool.h>

#include "config/config.h"

enum { EXIT_USAGE = 2, FLAGS_PROCEED = -1, FLAG_OVERRIDES_MAX = 8 };

/* `source` points into this struct and into argv, so neither may move. */
struct flags {
	struct config_source source;
	struct config_override overrides[FLAG_OVERRIDES_MAX];
	const char *instance; /* As typed; NULL for none. */
	bool check, once;
};

/* Returns FLAGS_PROCEED, or the status to exit with, having printed the help or the mistake. */
int flags_parse(struct flags *flags, int argc, char **argv);
/* Sets `key` in place of the file and of any flag, which errors call `flag`. Borrows all three. */
void flags_override(struct flags *flags, const char *key, const char *value, const char *flag);
/* Whether a flag sets `key`. */
bool flags_set(const struct flags *flags, const char *key);
