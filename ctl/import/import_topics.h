/* The settings of OpenSM that weft has no equivalent for, grouped by what weft does instead. */
#pragma once

struct topic {
	const char *meaning;
	/*
	 * The settings of upstream's OpenSM and of NVIDIA's, as words like NAME=VALUE|VALUE. The
	 * listed values need no note, being OpenSM's default or what weft does anyway. "*" matches
	 * any value. "@FILE" matches a path that ends in FILE and does not exist. A setting that is
	 * empty or "(null)" never needs a note, so "NAME=" lists no other value. "NAME=@" means the
	 * same, for a setting that names a file.
	 */
	const char *upstream, *nvidia;
};

/* Ends with a topic whose meaning is NULL. */
extern const struct topic import_topics[];
