#include "daemon/policy_store.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/policy_json.h"
#include "util/alloc.h"
#include "util/log.h"

#define DOCUMENT "partitions.json"
#define FORMER_DOCUMENT "partitions-before-takeover.json"
#define SOURCE_DOCUMENT "partitions-source"

static const char *const source_words[] = { "ours\n", "master\n", "unknown\n" };

struct policy *policy_store_load(struct store *store, struct error *err)
{
	char *text = NULL;
	int rc = store ? store_read(store, DOCUMENT, &text, err) : 0;

	if (rc == 0 && !text)
		return policy_create(NULL, 0, err);

	struct policy *policy = text ? policy_decode(text, err) : NULL;
	char *path = store_path(store, DOCUMENT);

	if (policy)
		policy->is_defined = true; /* No other is stored. */
	else /* Any guess would either open a partition or cut its jobs off. */
		error_format(err,
			     "cannot read the partitions that were last enforced, so the fabric is "
			     "left as it is: %s. Restore %s, or move it away to go on with only "
			     "those that are configured",
			     err->text, path);
	free(path);
	free(text);
	return policy;
}

int policy_store_write(struct store *store, const struct policy *policy, struct error *err)
{
	return store ? store_put_now(store, store_document(DOCUMENT, policy_encode(policy)), err)
		     : 0;
}

enum policy_source policy_store_load_source(struct store *store)
{
	enum policy_source source = SOURCE_OURS;
	struct error ignored;
	char *text = NULL;

	if (store && store_read(store, SOURCE_DOCUMENT, &text, &ignored) < 0)
		return SOURCE_UNKNOWN;
	while (text && source < SOURCE_UNKNOWN && strcmp(text, source_words[source]) != 0)
		source++;
	free(text);
	return source;
}

void policy_store_write_source(struct store *store, enum policy_source source)
{
	struct error err;

	if (store &&
	    store_put_now(store, store_document(SOURCE_DOCUMENT, xstrdup(source_words[source])),
			  &err) < 0)
		log_warning("cannot store whose partitions are in force: %s", err.text);
}

void policy_store_set_aside(struct store *store, const struct policy *policy)
{
	struct error err;

	if (store &&
	    store_put_now(store, store_document(FORMER_DOCUMENT, policy_encode(policy)), &err) < 0)
		log_warning("our own partitions cannot be set aside: %s", err.text);
}
