/* Parses weftd's command line. Most flags become overrides of the configuration file's settings. */
#pragma once

#include <stdbool.h>

#include "config/config.h"

enum { EXIT_USAGE = 2, FLAGS_PROCEED = -1, FLAG_OVERRIDES_MAX = 8 };

/* `source` points into this struct and into argv, so neither may be moved or freed. */
struct flags {
	struct config_source source;
	struct config_override overrides[FLAG_OVERRIDES_MAX];
	const char *instance; /* The argument of --instance as it was given, or NULL. */
	bool check, once;
};

/*
 * Returns FLAGS_PROCEED, or an exit status after printing the help, the version or a usage error.
 */
int flags_parse(struct flags *flags, int argc, char **argv);
/*
 * Sets the setting `key`, overriding the file and any flag. Error messages name `flag` as the
 * value's source. Borrows all three strings.
 */
void flags_override(struct flags *flags, const char *key, const char *value, const char *flag);
/* Returns whether a flag overrides the setting `key`. */
bool flags_set(const struct flags *flags, const char *key);
