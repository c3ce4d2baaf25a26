/* Converts one setting's value from text to its member of struct config, and back. */
#pragma once

#include "config/options.h"
#include "config/settings.h"

/*
 * Parses `text` into the member at option->offset from `base`. Returns 0, or -EINVAL with the
 * accepted values in `err`; the caller adds where the text came from.
 */
int option_value_parse(void *base, const struct option_spec *option, const char *text,
		       const char *const *engines, struct error *err);
/*
 * Returns the value in its canonical form, which option_value_parse() accepts. For a secret key it
 * returns "not shown". The caller frees the result.
 */
char *option_value_format(const struct config *config, const struct option_spec *option);
/* Frees the member, if it is a string. */
void option_value_release(struct config *config, const struct option_spec *option);
