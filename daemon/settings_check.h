/*
 * Checks settings and partitions against the fabric, so that a mistake shows before a host fails.
 * The dry run, the reload and the partition edits warn from the same checks as status does.
 */
#pragma once

#include <jansson.h>

#include "config/config.h"
#include "fabric/attr_cache.h"
#include "fabric/problems.h"
#include "fabric/view.h"

/* All of it is borrowed. */
struct checked_settings {
	const struct view *view;
	const struct policy *policy;
	const struct config *config;
	const struct attr_cache *attr_cache; /* May be NULL. */
	const struct partition *only; /* The partition that was edited, or NULL to check all. */
};

/*
 * Raises and clears the problems `no-full-member`, `sl-blocked` and `too-few-vls`. The SA and the
 * sweep raise those of the other checks.
 */
void settings_check_raise(const struct checked_settings *checked, struct problems *problems);
/* Appends a warning for all that the fabric refutes. Only a view with a plan is checked. */
void settings_check_warn(const struct checked_settings *checked, json_t *warnings);
