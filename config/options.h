/* The table of settings. One row gives a setting's key, default, accepted values and member. */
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
	OPTION_PATH, /* char *, of at most `max` bytes. Empty only if that is the default. */
	OPTION_ENGINE, /* char *: a name, or an absolute path as above. */
};

struct option_choice {
	const char *word;
	uint32_t value;
	uint8_t code; /* On the wire and in partitions.conf, for an MTU or a rate. */
};

enum { RATE_CODE_MIN = 2, RATE_CODE_MAX = 25 };

extern const struct option_choice option_mtus[], option_rates[];

/* `value` must be one of the choices. */
const char *option_word_of(const struct option_choice *choices, uint32_t value);
/* 0 if no choice has the code. */
uint32_t option_value_of_code(const struct option_choice *choices, unsigned code);

struct option_spec {
	const char *key;
	size_t offset; /* Of the member in struct config. */
	const char *initial; /* As the file would give it. NULL for the first engine. */
	enum option_kind kind;
	uint32_t min, max;
	bool needs_restart;
	const struct option_choice *choices; /* Ending in a NULL word. */
};

/* In the order of printing, ending in a NULL key. */
extern const struct option_spec option_specs[];

#define OPTIONS_FOREACH(option) \
	for (const struct option_spec *(option) = option_specs; (option)->key; (option)++)

/* Ignores letter case. NULL if there is no such key. */
const struct option_spec *option_find(const char *key);
