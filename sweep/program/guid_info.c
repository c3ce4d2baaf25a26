#include "sweep/program/guid_info.h"

#include <string.h>

#include "fabric/names.h"

bool guid_info_block(const struct survey *survey, uint32_t port, uint32_t block, uint64_t *guids)
{
	uint64_t guid = fabric_guid_of(survey->fabric, port);
	uint32_t capacity = survey_port_info(survey, port).guid_capacity ?: 1;
	uint32_t size = survey->codec->guids_per_block;

	if (block * size >= capacity)
		return false;
	for (uint32_t i = 0; i < size; i++) {
		uint32_t index = block * size + i;

		guids[i] = index ? aliases_get(survey->aliases, guid, index) : guid;
	}
	return true;
}

static void fill(const struct smp_request *request, union smp_data *data)
{
	const struct survey *survey = request->owner;

	guid_info_block(survey, request->subject, request->modifier.block, data->guids);
}

static void on_written(const struct smp_request *request, const struct smp_result *result)
{
	struct survey *survey = request->owner;

	if (result->outcome == SMP_REJECTED) {
		problems_raise(survey->problems, "aliases-refused", request->subject,
			       "%s refuses its alias GUIDs: %s",
			       port_label(survey->fabric, request->subject).text,
			       smp_failure_text(result));
	} else if (!result->data) {
		survey->ports[request->subject].writes.guids_written = false;
		survey_write_failed(survey, request->subject, FAILED_INFO, result);
	}
}

/* The block is read first, since a port keeps its aliases through our restart or a takeover. */
static void on_read(const struct smp_request *request, const struct smp_result *result)
{
	static const struct smp_handler write = { fill, on_written, .queue = QUEUE_PORTS };
	struct survey *survey = request->owner;
	uint64_t wanted[MAX_GUIDS_PER_BLOCK];

	if (!result->data)
		on_written(request, result);
	else if (!survey_is_ready(survey, request->subject))
		survey->ports[request->subject].writes.guids_written = false;
	else if (guid_info_block(survey, request->subject, request->modifier.block, wanted) &&
		 memcmp(wanted, result->data->guids,
			survey->codec->guids_per_block * sizeof(*wanted)) != 0)
		survey_send(survey, &write, survey, request->subject, UMAD_SM_ATTR_GUID_INFO,
			    request->modifier);
}

/* The port of these aliases, if it is admitted and lacks them; otherwise NO_INDEX. */
static uint32_t port_in_need(const struct survey *survey, const struct port_aliases *entry)
{
	uint32_t port = fabric_port_by_guid(survey->fabric, entry->port_guid);

	if (port == NO_INDEX || !survey->ports[port].writes.admitted ||
	    survey->ports[port].health.mute)
		return NO_INDEX;
	return entry->stale || !survey->ports[port].writes.guids_written ? port : NO_INDEX;
}

void guid_info_write(struct survey *survey)
{
	static const struct smp_handler read = { .done = on_read, .queue = QUEUE_PORTS };
	struct aliases *aliases = survey->aliases;

	for (struct port_aliases *entry = aliases->ports; entry < aliases->ports + aliases->count;
	     entry++) {
		uint32_t port = port_in_need(survey, entry);
		uint64_t guids[MAX_GUIDS_PER_BLOCK];

		if (port == NO_INDEX || !survey_can_write(survey, port, FAILED_INFO))
			continue;
		entry->stale = false;
		survey->ports[port].writes.guids_written = true;
		problems_clear(survey->problems, "aliases-refused", port);
		for (uint32_t block = 0; block * survey->codec->guids_per_block < entry->count &&
					 guid_info_block(survey, port, block, guids);
		     block++)
			survey_send(survey, &read, survey, port, UMAD_SM_ATTR_GUID_INFO,
				    MODIFIER(.block = block));
	}
	aliases->any_stale = false;
}

uint32_t guid_info_unfinished(const struct survey *survey)
{
	const struct aliases *aliases = survey->aliases;
	uint32_t count = 0;

	for (size_t i = 0; !aliases->any_stale && i < aliases->count; i++)
		count += port_in_need(survey, &aliases->ports[i]) != NO_INDEX;
	return count;
}
