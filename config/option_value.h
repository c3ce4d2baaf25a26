/* One setting's value, from text to its member of struct config and back. */
#pragma once

#include "config/options.h"
#include "config/settings.h"

/*
 * Sets what is at the option's offset from `base`. Returns 0, or -EINVAL with what is accepted in
 * `err`; the caller says where the text was.
 */
int option_value_parse(void *base, const struct option_spec *option, const char *text,
		       const char *const *engines, struct error *err);
/* The one spelling of the value, which option_value_parse() accepts; never a key. The caller frees
 * it. */
char *option_value_format(const struct config *config, const struct option_spec *option);
/* Frees the member, if it is a string. */
void option_value_release(struct config *config, const struct option_spec *option);
