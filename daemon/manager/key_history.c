#include "daemon/manager/key_history.h"

#include <stdlib.h>
#include <string.h>

#include "config/config.h"

int key_history_load(struct key_history *history, struct store *store, struct error *err)
{
	char *text = NULL;
	int rc = store ? store_read(store, KEY_FILE, &text, err) : 0;

	if (text) {
		char *path = store_path(store, KEY_FILE);

		rc = key_file_decode(history, text, path, err);
		free(path);
	}
	free(text);
	return rc;
}

static bool trusts_equal(const struct manager_trust *a, const struct manager_trust *b)
{
	return a->has_sm_key == b->has_sm_key && a->sm_key == b->sm_key && a->sa_key == b->sa_key &&
	       a->manager_count == b->manager_count &&
	       !memcmp(a->managers, b->managers, a->manager_count * sizeof(*a->managers));
}

bool key_history_advance(struct key_history *history, const struct config *config)
{
	struct key_history next = { .current = config->m_key,
				    .trust = config_keys_of(config).trust };

	if (next.current) {
		next.protection = config->m_key_protection;
		next.lease_s = config->m_key_lease_s;
	}
	if (next.current == history->current && next.protection == history->protection &&
	    next.lease_s == history->lease_s && trusts_equal(&next.trust, &history->trust))
		return false;
	key_file_add_earlier(&next, history->current);
	for (size_t i = 0; i < history->earlier_count; i++)
		key_file_add_earlier(&next, history->earlier[i]);
	*history = next;
	return true;
}

struct store_write *key_history_write(const struct key_history *history)
{
	return store_document(KEY_FILE, key_file_encode(history));
}
