/* The commands about the administrator's record as a whole: `backup` and `forget`. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "config/number.h"
#include "config/quote.h"
#include "daemon/commands/handlers.h"
#include "store/record_file.h"
#include "util/alloc.h"
#include "util/log.h"

void cmd_backup(struct call *call)
{
	struct manager *manager = call->host->manager;
	struct guid2lid guid2lid = { 0 };
	const struct fabric *fabric = manager_view(manager)->fabric;

	/* A standby assigns no LIDs, so its backup has the LIDs that it read from the ports. */
	for (uint32_t i = 0; manager_status(manager)->state != SM_MASTER && i < fabric->port_count;
	     i++) {
		const struct endpoint *endpoint = fabric_endpoint_of(fabric, i);

		if (fabric_is_live_end_port(fabric, i) && endpoint->found_lid &&
		    endpoint->found_lid <= MAX_UNICAST_LID &&
		    endpoint->found_lid % (1U << endpoint->lmc) == 0)
			guid2lid_set(&guid2lid, &(struct lid_lease){ endpoint->guid,
								     .lid = endpoint->found_lid,
								     .lmc = endpoint->lmc });
	}
	record_restore_lids(&guid2lid, manager_evidence(manager).guid2lid);

	struct record_keeper *keeper = manager_record_keeper(manager);
	char *text =
		record_encode(&keeper->record, &(struct record_extras){ .guid2lid = &guid2lid });

	record_keeper_show(keeper);
	call->reply.head = reply_pack("{s:s}", "backup", text);
	guid2lid_release(&guid2lid);
	free(text);
}

/*
 * Matches a manager by its port GUID, or by the name that call_warn_of_standbys() prints, with or
 * without the port number.
 */
static bool is_called(const struct record_item *manager, const char *name)
{
	const char *text = manager->text ?: "";
	size_t length = strlen(name);
	uint64_t guid;

	if (number_read_hex64(name, GUID_DIGITS, &guid) && guid == manager->guid)
		return true;
	return length && !strncasecmp(text, name, length) &&
	       (!text[length] || strchr(": ", text[length]));
}

static bool finish_forgetting(struct call *call)
{
	const uint64_t *guid = call->state;

	if (manager_standby_lags(call->host->manager))
		return false;
	call->reply.head = reply_pack("{s:o}", "forgotten", reply_guid(*guid));
	call_warn_of_standbys(call);
	return true;
}

static bool is_running(const struct sweep_status *status, uint64_t guid)
{
	for (size_t i = 0; i < status->manager_count; i++)
		if (status->managers[i].guid == guid)
			return true;
	return guid == status->own_guid;
}

void cmd_forget(struct call *call)
{
	struct manager *manager = call->host->manager;
	const struct record *record = &manager_record_keeper(manager)->record;
	const char *name = call_text(call, "manager");
	uint64_t guid = 0;
	size_t count = 0;

	if (call_refuse_unless_master(call))
		return;
	RECORD_FOREACH (at, record, ITEM_MANAGER, ANY_SCOPE) {
		if (is_called(&record->items[at], name)) {
			guid = record->items[at].guid;
			count++;
		}
	}
	if (count != 1) {
		reply_refuse(&call->reply, count ? ERROR_AMBIGUOUS : ERROR_NOT_FOUND,
			     "%s manager is known as %s; give its name or its port's GUID, as the "
			     "warning does",
			     count ? "more than one" : "no", quote(name).text);
	} else if (is_running(manager_status(manager), guid)) {
		reply_refuse(&call->reply, ERROR_CONFLICT,
			     "that manager is running: stop it first");
	} else {
		log_info("forgetting the manager %s", quote(name).text);
		manager_forget(manager, guid);
		call->state = xmemdup(&guid, 1, sizeof(guid));
		call_wait(call, finish_forgetting);
	}
}
