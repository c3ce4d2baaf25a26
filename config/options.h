/*
 * The table of weft.yaml's single-valued settings. Each row gives a setting's key, its default, the
 * values that it accepts, and its member of struct config. Parsing and printing both use the table.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum option_kind {
	OPTION_NUMBER, /* uint32_t, from `min` to `max`. */
	OPTION_CHOICE, /* uint32_t, one of `choices`. */
	OPTION_BOOL, /* bool */
	OPTION_KEY, /* uint64_t, never shown. */
	OPTION_GUID, /* uint64_t */
	OPTION_PREFIX, /* uint64_t */
	OPTION_PORT, /* char * */
	OPTION_ADDRESS, /* char *: empty, or as listen_address_read() takes it. */
	OPTION_USER, /* char *: empty, or the name or the number of a user. */
	OPTION_PATH, /* char *: at most `max` bytes, and empty only if the default is. */
	OPTION_ENGINE, /* char *: an engine's name, or a plug-in's absolute path. */
};

struct option_choice {
	const char *word;
	uint32_t value;
	uint8_t code; /* For an MTU or a rate: the code that MADs and partitions.conf use. */
};

enum { RATE_CODE_MIN = 2, RATE_CODE_MAX = 25 };

extern const struct option_choice option_mtus[], option_rates[];

/* Returns the word for `value`, which must be one of the choices. */
const char *option_word_of(const struct option_choice *choices, uint32_t value);
/* Returns the value of the choice that has this code, or 0 if there is none. */
uint32_t option_value_of_code(const struct option_choice *choices, unsigned code);

struct option_spec {
	const char *key;
	size_t offset; /* The offset of the setting's member in struct config. */
	const char *initial; /* The default, written as in the file. NULL means the first engine. */
	enum option_kind kind;
	uint32_t min, max;
	bool needs_restart;
	/*
	 * Ports or switches hold this setting, so a change must be written to them. The member must
	 * be a uint32_t.
	 */
	bool reaches_ports;
	const struct option_choice *choices; /* The last one has a NULL word. */
};

/* The settings, in the order in which they are printed. The last row has a NULL key. */
extern const struct option_spec option_specs[];

#define OPTIONS_FOREACH(option) \
	for (const struct option_spec *(option) = option_specs; (option)->key; (option)++)

/* Ignores letter case. Returns NULL if there is no such key. */
const struct option_spec *option_find(const char *key);
