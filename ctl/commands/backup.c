#include "ctl/commands/backup.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "config/text_file.h"
#include "ctl/formats.h"
#include "ctl/output_file.h"
#include "store/database.h"
#include "store/directory.h"
#include "store/document.h"
#include "store/port_mark.h"
#include "store/record_file.h"
#include "util/alloc.h"

#define DEFAULT_STATE_DIR "/var/lib/weft"

static int run_backup(const struct invocation *invocation)
{
	json_t *answer = invocation_ask(invocation, "backup", NULL);

	if (is_error(answer))
		return invocation_fail(invocation, answer);

	FILE *file = output_file_create(invocation);

	if (file)
		fputs(json_string_value(field(answer, "backup")) ?: "", file);
	json_decref(answer);

	int status = file ? output_file_close(invocation, file) : CLI_FAILED;

	if (status == CLI_DONE && invocation->json && strcmp(invocation->args[0], "-") != 0)
		fputs("{\"written\": true}\n", invocation->out);
	return status;
}

/* Restoring */

struct backup {
	struct record record;
	struct guid2lid guid2lid;
	size_t restored_lids;
};

/*
 * Removes a byte order mark, carriage returns and blank lines, which an editor or a mail program
 * may have added. Returns the new length.
 */
static size_t tidy(char *text, size_t size)
{
	size_t length = 0;

	for (size_t at = strncmp(text, UTF8_BOM, strlen(UTF8_BOM)) ? 0 : strlen(UTF8_BOM);
	     at < size; at++)
		if (text[at] != '\r' && (text[at] != '\n' || (length && text[length - 1] != '\n')))
			text[length++] = text[at];
	return length;
}

static int read_backup(const char *path, struct backup *backup, struct error *err)
{
	size_t size;
	char *text;
	int rc = text_file_read_within(path, (size_t)DOCUMENT_MAX_MIB << 20, &text, &size, err);

	if (rc < 0)
		return rc;
	rc = record_decode(text, tidy(text, size), &backup->record,
			   &(struct record_extras){ .guid2lid = &backup->guid2lid }, err);
	free(text);
	return rc < 0 ? error_set(err, rc, "%s is no backup that can be restored: %s", path,
				  err->text)
		      : 0;
}

/*
 * If the backup knows only one manager, that is the manager being moved. It is dropped from the
 * record, or the restored daemon would wait for it as for a missing standby.
 */
static void drop_lone_manager(struct record *record)
{
	size_t count = 0;
	uint64_t writer;

	RECORD_FOREACH (at, record, ITEM_MANAGER, ANY_SCOPE)
		count++;
	if (count != 1 || getrandom(&writer, sizeof(writer), 0) != sizeof(writer))
		return;

	struct record draft = record_begin(record, writer | UINT64_C(1) << 63);

	record_drop(&draft, ITEM_MANAGER, ANY_SCOPE);
	record_end(&draft);
	record_release(record);
	*record = draft;
}

static bool has_decisions(const struct record *record)
{
	for (size_t i = 0; i < record->count; i++)
		if (record->items[i].kind != ITEM_MANAGER && record->items[i].kind != ITEM_JOB)
			return true;
	return false;
}

/* Refuses to overwrite a record that has changes which the backup lacks. */
static int check_present_record(const char *path, const struct record *backup, struct error *err)
{
	struct record present = { 0 };
	char *text;
	int rc = document_read(path, &text, err);

	if (text && record_decode(text, strlen(text), &present, NULL, err) < 0)
		rc = error_set(err, -EEXIST, "%s cannot be read (%s): move it away first", path,
			       err->text);

	enum record_order order = record_order(&present, backup);

	if (has_decisions(&present) && (order == RECORD_NEWER || order == RECORD_DIVERGED))
		rc = error_set(
			err, -EEXIST,
			"%s has edits that the backup lacks: move it away first, if they are to go",
			path);
	record_release(&present);
	free(text);
	return rc;
}

/* The daemon would take such a file for edits that are newer than the restored record. */
static int check_old_file(const char *directory, const char *name, struct error *err)
{
	char *path = xasprintf("%s/%s", directory, name);
	int rc = 0;

	if (!access(path, F_OK))
		rc = error_set(
			err, -EEXIST,
			"%s is from release 0.1.0, and may have edits that the backup lacks: "
			"move it away first, if they are to go",
			path);
	free(path);
	return rc;
}

/* Where they clash, the backup's LIDs replace those that the new manager has assigned meanwhile. */
static int restore_lids(const char *directory, struct backup *backup, struct error *err)
{
	struct database *database = database_open(directory, err);
	struct guid2lid present = { 0 }, guid2lid = { 0 };

	if (!database)
		return -EIO;
	database_get_lids(database, &present);
	backup->restored_lids = record_restore_lids(&guid2lid, &backup->guid2lid);
	record_restore_lids(&guid2lid, &present);

	int rc = database_put_lids(database, guid2lid.leases, guid2lid.count, err);

	guid2lid_release(&guid2lid);
	guid2lid_release(&present);
	database_close(database);
	return rc;
}

static int restore_into(const char *directory, void *context, struct error *err)
{
	struct backup *backup = context;
	char *path = xasprintf("%s/" RECORD_FILE, directory);
	int rc = check_present_record(path, &backup->record, err)
			 ?: check_old_file(directory, "partitions.json", err)
 ?: check_old_file(directory, "drains.json", err)
			 ?: restore_lids(directory, backup, err);

	drop_lone_manager(&backup->record);

	/*
	 * The restored record overrides the configuration file, since the new host's file may be
	 * older than the record or lack its partitions.
	 */
	char *text =
		record_encode(&backup->record, &(struct record_extras){ .overrides_file = true });

	rc = rc ?: document_write(path, text, err);
	free(text);
	free(path);
	return rc;
}

/*
 * A running daemon may keep its state elsewhere, and then a restore into the default directory
 * would silently have no effect.
 */
static bool has_daemon(const struct invocation *invocation)
{
	json_t *status = invocation_ask(invocation, "status", NULL);
	bool has_answered = !is_error(status);

	json_decref(status);
	return has_answered;
}

static json_t *answer_restore(const struct invocation *invocation)
{
	const char *directory = invocation_value(invocation, "state-dir");
	struct backup backup = { 0 };
	struct error err;

	if (!directory && has_daemon(invocation))
		return error_json(
			ERROR_CONFLICT,
			"weftd is running: stop it first, and give --state-dir unless its "
			"state is in " DEFAULT_STATE_DIR);
	directory = directory ?: DEFAULT_STATE_DIR;

	int rc = read_backup(invocation->args[0], &backup, &err)
			 ?: port_mark_check_place(directory, &err) ?: state_directory_edit(directory, restore_into,
						 &backup, &err);

	record_release(&backup.record);
	guid2lid_release(&backup.guid2lid);
	if (rc)
		return error_from_errno(rc, &err);
	return json_pack("{s:b, s:I}", "restored", true, "lids", (json_int_t)backup.restored_lids);
}

static void show_restore(FILE *out, const json_t *answer)
{
	fprintf(out, "The record and the LIDs of %s ports have been restored. Start weftd.\n",
		cell_at(answer, "lids").text);
}

const struct command backup_command = {
	"backup",      "FILE",	      "save the partitions, drains, disabled ports and LIDs",
	.min_args = 1, .max_args = 1, .run = run_backup,
};

const struct command restore_command = {
	"restore",
	"FILE",
	"put a backup into the state of a weftd that is stopped",
	"  --state-dir DIR   where that state is, if not in " DEFAULT_STATE_DIR "\n",
	(const char *const[]){ "state-dir=", NULL },
	.min_args = 1,
	.max_args = 1,
	.answer = answer_restore,
	.show = show_restore,
};
