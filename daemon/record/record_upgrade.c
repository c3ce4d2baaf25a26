#include "daemon/record/record_upgrade.h"

#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "config/number.h"
#include "daemon/partitions/policy_json.h"
#include "daemon/record/record_policy.h"
#include "fabric/drains.h"
#include "util/alloc.h"
#include "util/log.h"
#include "util/text.h"

enum { PARTITIONS, DRAINS, SOURCE, DOCUMENT_COUNT };
enum { DRAINS_VERSION = 1 };

static const char *const names[] = { "partitions.json", "drains.json", "partitions-source" };

static int take_partitions(struct record *record, const char *text, struct error *err)
{
	struct policy *policy = policy_decode(text, err);

	if (!policy)
		return -EBADMSG;
	policy->is_defined = true; /* No other was stored. */
	record_set_policy(record, policy);
	policy_put(policy);
	return 0;
}

static bool take_drain(struct record *record, json_t *object, uint32_t position)
{
	struct record_item item = { ITEM_DRAIN, .position = position };
	const char *guid;
	json_int_t number;

	if (json_unpack(object, "{s:s, s:I, s:s}", "guid", &guid, "port", &number, "name",
			&item.text) ||
	    !number_read_hex64(guid, GUID_DIGITS, &item.guid) || number < 0 ||
	    number > NODE_MAX_PORTS || !text_is_printable(item.text))
		return false;
	item.scope = number;
	record_put(record, &item);
	return true;
}

static int take_drain_list(struct record *record, json_t *document, struct error *err)
{
	json_t *list = json_object_get(document, "drains");
	json_int_t version = json_integer_value(json_object_get(document, "version"));

	if (version != DRAINS_VERSION || !json_is_array(list))
		return error_set(err, -EBADMSG, "it lacks its version or its list");
	if (json_array_size(list) > MAX_DRAINS)
		return error_set(err, -EBADMSG, "it has more than %d drains", MAX_DRAINS);
	for (size_t i = 0; i < json_array_size(list); i++)
		if (!take_drain(record, json_array_get(list, i), i))
			return error_set(err, -EBADMSG, "drain %zu has a bad guid, port or name",
					 i + 1);
	record_end(record);
	return 0;
}

static int take_drains(struct record *record, const char *text, struct error *err)
{
	json_error_t why;
	json_t *document = json_loads(text, JSON_REJECT_DUPLICATES, &why);
	int rc = document ? take_drain_list(record, document, err)
			  : error_set(err, -EBADMSG, "line %d is not JSON", why.line);

	json_decref(document);
	return rc;
}

static struct record begin(void)
{
	return record_begin(&(struct record){ 0 }, WRITER_UNVERSIONED);
}

int record_upgrade_decode(const char *partitions, const char *drains, struct record *record,
			  struct error *err)
{
	*record = begin();

	int rc = *partitions ? take_partitions(record, partitions, err) : 0;

	if (rc == 0 && *drains)
		rc = take_drains(record, drains, err);
	if (rc < 0)
		record_release(record);
	return rc;
}

static int load_document(struct store *store, unsigned which, struct record *record,
			 struct error *err)
{
	char *text;
	int rc = store_read(store, names[which], &text, err);

	if (text)
		rc = (which == PARTITIONS ? take_partitions : take_drains)(record, text, err);
	free(text);
	if (rc == 0)
		return 0;

	char *path = store_path(store, names[which]);

	if (which == PARTITIONS)
		error_format(err,
			     "cannot read the partitions that were last enforced, so the fabric is "
			     "left as it is: %s. Restore %s, or move it away to go on with only "
			     "those that are configured",
			     err->text, path);
	else
		error_format(err,
			     "%s cannot be used: %s; restore it, or move it away to end all drains",
			     path, err->text);
	free(path);
	return rc;
}

int record_upgrade_load(struct store *store, struct record *record, bool *overrides_file,
			struct error *err)
{
	struct error ignored;
	char *source;

	store_read(store, names[SOURCE], &source, &ignored);
	*overrides_file = source && !strcmp(source, "master\n");
	free(source);
	record_release(record);
	*record = begin();
	return load_document(store, PARTITIONS, record, err)
		       ?: load_document(store, DRAINS, record, err);
}

void record_upgrade_retire(struct store *store)
{
	for (size_t i = 0; i < DOCUMENT_COUNT; i++) {
		char *from = store_path(store, names[i]), *to = xasprintf("%s.0.1.0", from);

		if (rename(from, to) == 0)
			log_info("%s is now part of the record, and is kept as %s", names[i], to);
		free(from);
		free(to);
	}
}
