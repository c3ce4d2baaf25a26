#include "ctl/commands/trace.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "ctl/commands/pcap.h"
#include "ctl/output_file.h"
#include "ctl/table.h"
#include "util/quantity.h"

enum { POLL_US = 50000, USUAL_PACKETS = 1000000 };

struct limits {
	uint64_t packets, seconds; /* 0 seconds for no limit. */
};

struct recording {
	FILE *file;
	uint64_t limit, written, lost;
};

static volatile sig_atomic_t is_stopping;

static void stop(int number)
{
	is_stopping = true;
}

/*
 * SA_RESETHAND lets a second signal end weftctl at once, in case the daemon or the file's reader is
 * stuck.
 */
static void stop_on_signals(unsigned seconds)
{
	struct sigaction action = { .sa_handler = stop, .sa_flags = SA_RESTART | SA_RESETHAND };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGALRM, &action, NULL);
	alarm(seconds);
}

static int read_limits(const struct invocation *invocation, struct limits *limits,
		       struct error *err)
{
	const char *packets = invocation_value(invocation, "packets");
	const char *duration = invocation_value(invocation, "duration");

	*limits = (struct limits){ .packets = USUAL_PACKETS };
	if (packets && (!text_to_number(packets, INT64_MAX, &limits->packets) || !limits->packets))
		return error_set(err, -EINVAL, "--packets takes a number from 1, not \"%s\"",
				 packets);
	if (duration && (!text_to_seconds(duration, &limits->seconds) || !limits->seconds))
		return error_set(err, -EINVAL,
				 "--duration takes a time such as 30s or 5m, not \"%s\"", duration);
	return 0;
}

static int check_trace(const struct invocation *invocation, struct error *err)
{
	struct limits limits;

	return read_limits(invocation, &limits, err);
}

static void write_packet(FILE *file, const json_t *packet, uint16_t own_lid)
{
	const json_t *hex = field(packet, "mad");
	bool sent = json_is_true(field(packet, "sent"));
	uint16_t far_lid = field_integer(packet, "lid");
	uint32_t far_qp = field_integer(packet, "qpn");
	struct pcap_mad mad = { .time_us = field_integer(packet, "time_us"),
				.sl = field_integer(packet, "sl") };

	for (size_t i = 0; i < MAD_SIZE && 2 * i + 1 < json_string_length(hex); i++) {
		const char *digits = json_string_value(hex) + 2 * i;

		mad.bytes[i] = strtoul((char[]){ digits[0], digits[1], '\0' }, NULL, 16);
	}

	uint32_t own_qp = !mad_is_smp(mad.bytes);

	if (far_lid == PERMISSIVE_LID)
		own_lid = PERMISSIVE_LID;
	mad.slid = sent ? own_lid : far_lid;
	mad.dlid = sent ? far_lid : own_lid;
	mad.source_qp = sent ? own_qp : far_qp;
	mad.destination_qp = sent ? far_qp : own_qp;
	pcap_write_mad(file, &mad);
}

/*
 * Takes ownership of `answer`. Returns an error if the daemon stopped answering, and otherwise
 * NULL.
 */
static json_t *write_until_stopped(const struct invocation *invocation, struct recording *recording,
				   json_t *answer)
{
	bool is_last = false;

	while (!is_last && recording->written < recording->limit && !fflush(recording->file)) {
		json_t *last = answer;

		if (!is_stopping && !json_is_true(field(last, "more")))
			usleep(POLL_US);
		is_last = is_stopping;
		answer = invocation_ask(invocation, "trace",
					json_pack("{s:I}", "from", field_integer(last, "next")));
		json_decref(last);
		if (is_error(answer))
			return answer;

		const json_t *packets = field(answer, "packets");

		recording->lost += field_integer(answer, "lost");
		for (size_t i = 0;
		     i < json_array_size(packets) && recording->written < recording->limit;
		     i++, recording->written++)
			write_packet(recording->file, json_array_get(packets, i),
				     field_integer(answer, "own_lid"));
		is_last &= !json_is_true(field(answer, "more"));
	}
	json_decref(answer);
	return NULL;
}

static int run_trace(const struct invocation *invocation)
{
	struct limits limits;
	struct error err;

	read_limits(invocation, &limits, &err);

	json_t *answer = invocation_ask(invocation, "trace", NULL);

	if (is_error(answer))
		return invocation_fail(invocation, answer);

	struct recording recording = { .file = output_file_create(invocation),
				       .limit = limits.packets };

	if (!recording.file) {
		json_decref(answer);
		return CLI_FAILED;
	}
	stop_on_signals(limits.seconds);
	fputs("Tracing; Ctrl-C stops.\n", invocation->errors);
	pcap_write_header(recording.file);

	json_t *error = write_until_stopped(invocation, &recording, answer);
	bool has_output = recording.file != invocation->out;
	int status = output_file_close(invocation, recording.file);

	if (error && status == CLI_DONE)
		status = output_file_fail(invocation, json_incref(error));
	json_decref(error);
	if (invocation->json && has_output && status == CLI_DONE)
		fprintf(invocation->out, "{\"packets\": %" PRIu64 ", \"lost\": %" PRIu64 "}\n",
			recording.written, recording.lost);
	else
		fprintf(invocation->errors, "%" PRIu64 " packets written, %" PRIu64 " lost.\n",
			recording.written, recording.lost);
	return status;
}

const struct command trace_command = {
	"trace",
	"FILE",
	"record the daemon's MADs for Wireshark, with keys blanked",
	"  --packets N      stop after this many (1000000, about 320 MB)\n"
	"  --duration TIME  stop after 30s or 5m\n",
	(const char *const[]){ "packets=", "duration=", NULL },
	.min_args = 1,
	.max_args = 1,
	.check = check_trace,
	.run = run_trace,
};
