#include "daemon/key_history.h"

#include <errno.h>
#include <stdlib.h>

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

int key_history_advance(struct key_history *history, const struct config *config,
			struct store *store, struct error *err)
{
	struct key_history next = { .current = config->m_key };

	if (next.current) {
		next.protection = config->m_key_protection;
		next.lease_s = config->m_key_lease_s;
	}
	if (next.current == history->current && next.protection == history->protection &&
	    next.lease_s == history->lease_s)
		return 0;
	key_file_add_earlier(&next, history->current);
	for (size_t i = 0; i < history->earlier_count; i++)
		key_file_add_earlier(&next, history->earlier[i]);
	if (store &&
	    store_put_now(store, store_document(KEY_FILE, key_file_encode(&next)), err) < 0)
		return error_set(err, -EIO, "the M_Key must be stored before it is set: %s",
				 err->text);
	*history = next;
	return 0;
}
