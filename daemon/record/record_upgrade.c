#include "daemon/record/record_upgrade.h"

#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "config/number.h"
#include "config/partition.h"
#include "config/quote.h"
#include "daemon/record/record_merge.h"
#include "daemon/record/record_policy.h"
#include "fabric/drains.h"
#include "store/document.h"
#include "store/record_file.h"
#include "util/alloc.h"
#include "util/log.h"
#include "util/rng.h"
#include "util/text.h"

enum { PARTITIONS, DRAINS, SOURCE, DOCUMENT_COUNT };
enum { PARTITIONS_VERSION = 1, DRAINS_VERSION = 1 };
enum { MAX_NIBBLE = 15, MAX_MTU = 4096 };
/* The writers of the two sides of a merge. Neither appears in the record that results. */
enum { WRITER_FILES = WRITER_UNVERSIONED + 1, WRITER_RECORD, WRITER_MERGE };

/*
 * What the old files held when they were last converted. Comparing with it shows which edits were
 * made under release 0.1.0 after a rollback, and which were made in the record.
 */
#define BASE_FILE "record-at-upgrade"

#define GROUP_FORMAT "{s:s, s:I, s:I, s:I, s:I, s:I, s:I, s:I}"
#define PARTITION_FORMAT "{s:s, s:I, s:s, s:I, s:b, s:b, s:o, s:o}"

static const char *const names[] = { "partitions.json", "drains.json", "partitions-source" };
/* By enum partition_origin. */
static const char *const origins[] = { "implied", "file", "run-time" };

static bool within(json_int_t value, json_int_t max)
{
	return value >= 0 && value <= max;
}

static bool decode_group(json_t *object, struct partition_group *group)
{
	json_int_t qkey, flow_label, rate, mtu, sl, traffic_class, scope;
	const char *mgid;

	if (json_unpack_ex(object, NULL, JSON_STRICT, GROUP_FORMAT, "mgid", &mgid, "qkey", &qkey,
			   "flow_label", &flow_label, "rate_mbps", &rate, "mtu", &mtu, "sl", &sl,
			   "traffic_class", &traffic_class, "scope", &scope))
		return false;
	*group = (struct partition_group){ .qkey = qkey,
					   .flow_label = flow_label,
					   .rate_mbps = rate,
					   .mtu = mtu,
					   .sl = sl,
					   .traffic_class = traffic_class,
					   .scope = scope };
	return inet_pton(AF_INET6, mgid, group->mgid) == 1 && within(qkey, UINT32_MAX) &&
	       within(flow_label, GROUP_FLOW_LABEL_MAX) && within(rate, UINT32_MAX) &&
	       within(mtu, MAX_MTU) && within(sl, MAX_NIBBLE) && within(traffic_class, UINT8_MAX) &&
	       within(scope, MAX_NIBBLE);
}

static bool decode_lists(json_t *members, json_t *groups, struct partition *partition)
{
	bool is_sound = json_is_array(members) && json_is_array(groups);
	struct member_list list = { 0 };
	struct error ignored;

	partition->group_count = json_array_size(groups);
	partition->groups = xcalloc(partition->group_count, sizeof(*partition->groups));
	for (size_t i = 0; is_sound && i < json_array_size(members); i++) {
		const char *word = json_string_value(json_array_get(members, i));

		is_sound = word && member_parse(&list, word, MEMBER_LIMITED, NULL, &ignored) == 0;
	}
	partition->members = list.members;
	partition->member_count = list.count;
	for (size_t i = 0; is_sound && i < partition->group_count; i++)
		is_sound = decode_group(json_array_get(groups, i), &partition->groups[i]);
	return is_sound;
}

/* The caller frees the partition's name, members and groups, even after a failure. */
static bool decode_partition(json_t *object, struct partition *partition)
{
	const char *name, *origin;
	json_t *members, *groups;
	json_int_t pkey, sl;
	int ipoib, index0;

	if (json_unpack_ex(object, NULL, JSON_STRICT, PARTITION_FORMAT, "name", &name, "pkey",
			   &pkey, "origin", &origin, "sl", &sl, "ipoib", &ipoib, "index0", &index0,
			   "members", &members, "groups", &groups))
		return false;
	*partition = (struct partition){ xstrdup(name), pkey, .sl = sl, .ipoib = ipoib,
					 .index0 = index0 };
	while (strcmp(origin, origins[partition->origin]) != 0)
		if (partition->origin++ == ORIGIN_RUN_TIME)
			return false;
	return text_is_printable(name) && pkey && within(pkey, PKEY_DEFAULT) &&
	       within(sl, MAX_NIBBLE) && decode_lists(members, groups, partition) &&
	       (!ipoib || partition->group_count);
}

static struct policy *decode_partitions(json_t *list, struct error *err)
{
	size_t count = json_array_size(list), sound = 0;
	struct partition *partitions = xcalloc(count, sizeof(*partitions));
	struct policy *policy = NULL;

	while (sound < count && decode_partition(json_array_get(list, sound), &partitions[sound]))
		sound++;
	if (sound < count)
		error_format(err, "partition number %zu is malformed", sound + 1);
	else if (!count || partitions[0].pkey != PKEY_DEFAULT)
		error_format(err, "the default partition is missing");
	else
		policy = policy_create(partitions, count, err);
	for (size_t i = 0; i < count; i++) {
		free(partitions[i].name);
		free(partitions[i].members);
		free(partitions[i].groups);
	}
	free(partitions);
	return policy;
}

static struct policy *decode_policy(const char *text, struct error *err)
{
	json_error_t why;
	json_t *root = json_loads(text, JSON_REJECT_DUPLICATES, &why);
	json_int_t version = json_integer_value(json_object_get(root, "version"));
	struct policy *policy = NULL;

	if (!root)
		error_format(err, "it is not JSON: %s", quote(why.text).text);
	else if (version > PARTITIONS_VERSION)
		error_format(err, "it is from a newer release of weft");
	else if (version != PARTITIONS_VERSION)
		error_format(err, "it has no version");
	else
		policy = decode_partitions(json_object_get(root, "partitions"), err);
	json_decref(root);
	return policy;
}

static int take_partitions(struct record *record, const char *text, struct error *err)
{
	struct policy *policy = decode_policy(text, err);

	if (!policy)
		return -EBADMSG;
	policy->is_defined = true; /* Release 0.1.0 stored only defined policies. */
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

/* Makes the draft's drains those of `source`. Only the differences are stamped. */
static void set_drains(struct record *draft, const struct record *source)
{
	RECORD_FOREACH (at, draft, ITEM_DRAIN, ANY_SCOPE)
		if (!record_get(source, &draft->items[at]))
			record_remove(draft, &draft->items[at]);
	RECORD_FOREACH (at, source, ITEM_DRAIN, ANY_SCOPE)
		if (!record_get(draft, &source->items[at]))
			record_put(draft, &source->items[at]);
	record_end(draft);
}

static int replace_drains(struct record *draft, const char *text, struct error *err)
{
	struct record listed = begin();
	int rc = take_drains(&listed, text, err);

	set_drains(draft, &listed);
	record_release(&listed);
	return rc;
}

/* A missing file changes nothing, because a crash may have come between two renames. */
static int load_document(struct store *store, unsigned which, struct record *record,
			 struct error *err)
{
	char *text;
	int rc = store_read(store, names[which], &text, err);

	if (text)
		rc = (which == PARTITIONS ? take_partitions : replace_drains)(record, text, err);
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

static int load_documents(struct store *store, struct record *draft, struct error *err)
{
	return load_document(store, PARTITIONS, draft, err)
		       ?: load_document(store, DRAINS, draft, err);
}

/* Without a base, all that either side holds counts as its edit, and the merge grants less. */
static struct record load_base(struct store *store)
{
	struct record base = { 0 };
	struct error ignored;
	char *text;

	store_read(store, BASE_FILE, &text, &ignored);
	if (text && record_decode(text, strlen(text), &base, NULL, &ignored) < 0)
		record_release(&base);
	free(text);
	return base;
}

/* Makes the draft's partitions and drains those of `source`. */
static int set_decisions(struct record *draft, const struct record *source, struct error *err)
{
	struct policy *policy = record_policy(source, err);

	if (!policy)
		return error_set(err, -EBADMSG,
				 "cannot merge %s with the file " RECORD_FILE
				 ": %s. Move one of them out of the state directory",
				 names[PARTITIONS], err->text);
	record_set_policy(draft, policy);
	policy_put(policy);
	set_drains(draft, source);
	return 0;
}

/*
 * Release 0.1.0 did not enforce what only the record grants, and the administrator may have given
 * those hosts to others since. So the files count as having decided each item that the record
 * changed, which makes such a grant a conflict.
 */
static void contest_grants(struct record *files, const struct record *ours)
{
	if (record_next(files, ITEM_PARTITION, ANY_SCOPE, SIZE_MAX) == SIZE_MAX)
		return;
	for (size_t i = 0; i < ours->count && ours->items[i].kind <= ITEM_MEMBER; i++) {
		const struct record_item *item = &ours->items[i], *theirs = record_get(files, item);

		if (item->is_removed || item->stamp.writer != WRITER_RECORD)
			continue;
		if (theirs)
			record_put(files, theirs);
		else
			record_remove(files, item);
	}
	record_end(files);
}

/* Stores a copy of the record as it was, and adds the item that raises the problem to `draft`. */
static int enter_conflict(struct store *store, const struct record *record, struct record *draft,
			  const struct conflicts *conflicts, struct error *err)
{
	char *copy = record_encode(record, NULL);
	char *name = xasprintf("conflict-%08" PRIx32, (uint32_t)rng_digest(copy, strlen(copy)));
	char *text =
		xasprintf("the edits made before and after a rollback to 0.1.0 conflict, over "
			  "%s%s, and what grants less is in force. The state directory keeps "
			  "the earlier edits as %s, and the later ones as *.0.1.0",
			  conflicts->first.text, conflicts->count > 1 ? " and more" : "", name);
	int rc = store_put_now(store, store_document(name, copy), err);

	record_put(draft, &(struct record_item){ ITEM_CONFLICT, .text = text });
	free(text);
	free(name);
	return rc;
}

/* The result is an edit of `record`, so it is newer than the copies that other managers hold. */
static int merge_files(struct store *store, const struct record *base, struct record *files,
		       struct record *record, uint64_t writer, struct error *err)
{
	struct record ours = record_begin(base, WRITER_RECORD),
		      draft = record_begin(record, writer);
	struct conflicts conflicts = { 0 };
	int rc = set_decisions(&ours, record, err);

	contest_grants(files, &ours);

	struct record merged = record_merge(&ours, files, WRITER_MERGE, &conflicts);

	rc = rc ?: set_decisions(&draft, &merged, err);
	if (rc == 0 && conflicts.count)
		rc = enter_conflict(store, record, &draft, &conflicts, err);
	if (record_end(&draft) && rc == 0)
		log_info("the edits made under release 0.1.0 have been merged into the record");
	record_release(&merged);
	record_release(&ours);
	record_release(record);
	*record = draft;
	return rc;
}

static bool has_masters_partitions(struct store *store)
{
	struct error ignored;
	char *source;

	store_read(store, names[SOURCE], &source, &ignored);

	bool is_masters = source && !strcmp(source, "master\n");

	free(source);
	return is_masters;
}

bool record_upgrade_is_due(struct store *store)
{
	bool is_due = false;

	for (size_t i = 0; i < DOCUMENT_COUNT; i++) {
		char *path = store_path(store, names[i]);

		is_due |= !access(path, F_OK);
		free(path);
	}
	return is_due;
}

int record_upgrade_load(struct store *store, struct record *record, uint64_t writer,
			bool *overrides_file, struct error *err)
{
	if (!record->writer_count) {
		*overrides_file = has_masters_partitions(store);
		record_release(record);
		*record = begin();
		return load_documents(store, record, err);
	}

	struct record base = load_base(store), files = record_begin(&base, WRITER_FILES);
	int rc = load_documents(store, &files, err);

	if (rc == 0 && files.is_changed) {
		*overrides_file = has_masters_partitions(store);
		rc = merge_files(store, &base, &files, record, writer, err);
	}
	record_release(&files);
	record_release(&base);
	return rc;
}

static int store_base(struct store *store, struct error *err)
{
	struct record old = load_base(store), base = record_begin(&old, WRITER_UNVERSIONED);
	int rc = load_documents(store, &base, err);
	char *path = store_path(store, BASE_FILE), *text = record_encode(&base, NULL);

	rc = rc ?: document_write(path, text, err);
	free(text);
	free(path);
	record_release(&base);
	record_release(&old);
	return rc;
}

bool record_upgrade_retire(struct store *store)
{
	struct error err;

	if (store_base(store, &err) < 0) {
		log_warning("the files of release 0.1.0 keep their names for now: %s", err.text);
		return false;
	}
	for (size_t i = 0; i < DOCUMENT_COUNT; i++) {
		char *from = store_path(store, names[i]), *to = xasprintf("%s.0.1.0", from);

		if (rename(from, to) == 0)
			log_info("the record replaces %s, which is kept as %s", names[i], to);
		free(from);
		free(to);
	}
	return true;
}
