/*
 * The M_Key, those before it, which ports may still hold, and whom the manager trusts, as a
 * document. No error shows a key.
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
	uint32_t protection, lease_s; /* The current one's; 0 if there is none. */
	uint64_t earlier[KEY_HISTORY_EARLIER]; /* The latest first; none is 0 or the current one. */
	size_t earlier_count;
	struct manager_trust trust;
};

/* Makes `key` the oldest, unless it is 0 or known. False if there is no room for it. */
bool key_file_add_earlier(struct key_history *history, uint64_t key);

/* Returns 0, or -EBADMSG naming `path`. */
int key_file_decode(struct key_history *history, const char *text, const char *path,
		    struct error *err);
/* From a state directory, which need not have the file. Returns 0 or a negative errno. */
int key_file_read(struct key_history *history, const char *directory, struct error *err);
/* The caller frees the text. */
char *key_file_encode(const struct key_history *history);
