/* The master's side of sa/image.h: it takes an image of its tables, and serves it page by page. */
#pragma once

#include "sa/image.h"
#include "sa/state.h"

enum { MAX_IMAGE_READERS = 64 };

struct image_reader {
	uint32_t port;
	uint64_t asked_us;
	uint64_t policy_serial; /* Of the last image that it got whole. */
};

/* Starts zeroed, but for `encode_policy`. */
struct image_source {
	char *(*encode_policy)(const struct policy *policy); /* NULL if there is none to serve. */
	struct policy *encoded; /* Our reference to the one that `policy_text` is of. */
	char *policy_text;
	char *drains_text;
	uint64_t policy_serial; /* Counts the policies that have been encoded. */
	struct image_reader readers[MAX_IMAGE_READERS];
	struct blob image;
	uint64_t generation, taken_us, paged_us;
};

extern const struct sa_layout image_layout;

void image_source_release(struct image_source *source);
/* Copies the text. */
void image_set_drains(struct image_source *source, const char *text);
/* Answers a GetTable. `policy` is the one in force. */
int image_serve(struct image_source *source, const struct sa_state *state, struct policy *policy,
		struct query *query);
/* Whether a standby that is following us has yet to read `policy`. */
bool image_is_awaited(const struct image_source *source, const struct policy *policy,
		      uint64_t now_us);
