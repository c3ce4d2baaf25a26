/* The settings of OpenSM that weft has no equal for, by what their loss means. */
#pragma once

struct topic {
	const char *meaning;
	/*
	 * Each is words like NAME=VALUE|VALUE. The values need no note: OpenSM's default, and what
	 * weft does anyway. "*" is any value. "@FILE" is a path that ends so and leads nowhere.
	 * Nothing is "(null)", and marks a setting that names a file if "@" stands alone.
	 */
	const char *upstream, *nvidia;
};

/* Ending in a NULL meaning. */
extern const struct topic import_topics[];
