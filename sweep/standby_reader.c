#include "sweep/standby_reader.h"

#include <sys/param.h>

#include "sweep/survey.h"

/* A reading delays the start of the next by this much for each of its Gets. */
#define US_PER_GET 100
/* Long enough for a master to finish a repair. */
#define REREAD_PAUSE_US SECONDS(1)

static bool has_request(const struct standby_reader *reader, unsigned stage)
{
	const struct reading_request *request = reader->requests;

	while (request && request->stage != stage)
		request = request->next;
	return request;
}

static void move_requests(struct standby_reader *reader, unsigned from, unsigned to)
{
	for (struct reading_request *request = reader->requests; request; request = request->next)
		if (request->stage == from)
			request->stage = to;
}

void standby_reader_interrupt(struct standby_reader *reader)
{
	if (!reader->reading)
		return;
	reader->next_us =
		MAX(reader->next_us, reader->began_us + reader->reading->gets * US_PER_GET);
	reading_put(reader->reading);
	reader->reading = NULL;
	move_requests(reader, REQUEST_READING, REQUEST_WAITING);
}

void standby_reader_fail(struct standby_reader *reader, const char *reason)
{
	standby_reader_interrupt(reader);
	for (struct reading_request *request = reader->requests; request; request = request->next)
		if (request->stage == REQUEST_WAITING)
			error_format(&request->failure, "%s", reason);
	move_requests(reader, REQUEST_WAITING, REQUEST_DONE);
}

void standby_reader_add(struct standby_reader *reader, struct reading_request *request)
{
	request->next = reader->requests;
	reader->requests = request;
}

void standby_reader_withdraw(struct standby_reader *reader, struct reading_request *request)
{
	struct reading_request **at = &reader->requests;

	while (*at != request)
		at = &(*at)->next;
	*at = request->next;
	reading_put(request->reading);
	if (!has_request(reader, REQUEST_READING))
		standby_reader_interrupt(reader);
}

void standby_reader_receive(struct standby_reader *reader, const struct mad_packet *packet)
{
	if (reader->reading)
		reading_receive(reader->reading, packet);
}

/*
 * Tables that are read while the master rewrites them can show a hole or a loop that never existed.
 * So a fault counts only if a second reading finds one too.
 */
static void hand_out(struct standby_reader *reader, struct reading_request *request)
{
	if (request->needs_tables && *reader->reading->fault.text && !request->has_seen_fault) {
		request->has_seen_fault = true;
		reader->next_us = survey_now(reader->survey) + REREAD_PAUSE_US;
		return;
	}
	request->stage = REQUEST_DONE;
	if (reading_serves(reader->reading, request, &request->failure))
		request->reading = reading_get(reader->reading);
}

uint64_t standby_reader_run(struct standby_reader *reader)
{
	uint64_t deadline;

	if (!reader->reading) {
		if (!has_request(reader, REQUEST_WAITING))
			return NO_DEADLINE;
		if (survey_now(reader->survey) < reader->next_us)
			return reader->next_us;
		move_requests(reader, REQUEST_WAITING, REQUEST_READING);
		reader->began_us = survey_now(reader->survey);
		reader->reading = reading_begin(reader->survey);
	}
	if (!reading_run(reader->reading, reader->requests, &deadline))
		return deadline;
	for (struct reading_request *request = reader->requests; request; request = request->next)
		if (request->stage == REQUEST_READING)
			hand_out(reader, request);
	standby_reader_interrupt(reader);
	return has_request(reader, REQUEST_WAITING) ? reader->next_us : NO_DEADLINE;
}
