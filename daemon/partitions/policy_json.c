#include "daemon/partitions/policy_json.h"

#include <stdlib.h>

#include "config/partition.h"

const char *const origin_words[] = { "implied", "file", "run-time" };

/* Only a lack of memory fails here; see util/alloc.h. */
static void append(json_t *list, json_t *item)
{
	if (json_array_append_new(list, item))
		abort();
}

json_t *members_encode(const struct partition *partition)
{
	json_t *members = json_array();

	for (size_t i = 0; i < partition->member_count; i++) {
		char *word = member_format(&partition->members[i]);

		append(members, json_string(word));
		free(word);
	}
	return members;
}
