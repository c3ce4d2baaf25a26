/*
 * The file `m_keys`. It holds the current M_Key, the earlier M_Keys that ports may still have, and
 * the SM_Key, SA key and list of allowed managers. No error message contains a key.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/error.h"
#include "util/manager_trust.h"

#define KEY_FILE "m_keys"

enum { KEY_HISTORY_EARLIER = 8 };

/* Starts zeroed. */
struct key_history {
	uint64_t current; /* 0 for none. */
	uint32_t protection, lease_s; /* Those of the current M_Key, or 0 if there is none. */
	/* Newest first. No entry is 0 or equal to `current`. */
	uint64_t earlier[KEY_HISTORY_EARLIER];
	size_t earlier_count;
	struct manager_trust trust;
};

/*
 * Appends `key` as the oldest of the earlier keys, unless it is 0 or already known. Returns false
 * if the list is full.
 */
bool key_file_add_earlier(struct key_history *history, uint64_t key);

/* Returns 0, or -EBADMSG with a message that names `path`. */
int key_file_decode(struct key_history *history, const char *text, const char *path,
		    struct error *err);
/*
 * Reads the file in a state directory. A missing file leaves `history` unchanged. Returns 0 or a
 * negative errno.
 */
int key_file_read(struct key_history *history, const char *directory, struct error *err);
/* The caller frees the text. */
char *key_file_encode(const struct key_history *history);
