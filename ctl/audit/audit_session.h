/*
 * The port and the loop of `weftctl audit`. The port is opened as a diagnostic opens it, so no
 * manager takes us for a rival, and nothing but a Get can leave by it.
 */
#pragma once

#include "fabric/counter_totals.h"
#include "fabric/view.h"
#include "mad/umad/umad_select.h"
#include "sweep/audit_reader.h"

struct audit_session {
	struct sm_io io;
	struct mad_port *port;
	uint16_t pkey_index;
	struct problems problems;
	struct audit_reader reader;
	struct perfmgr *perfmgr; /* While counters are read, with the view for that. */
	const struct view *view;
	uint64_t gets;
	FILE *progress;
	const char *activity; /* The last that was shown. */
	uint64_t began_us, shown_us;
};

/* Borrows `config` and `progress`. Returns 0 or a negative errno; close it only on success. */
int audit_session_open(struct audit_session *session, const struct port_choice *choice,
		       const struct config *config, uint64_t m_key, FILE *progress,
		       struct error *err);
void audit_session_close(struct audit_session *session);

/* These two return 0, or -ENODEV if the port goes away. `activity` is for the lines of progress. */

/* Runs the readout until its step is over. */
int audit_session_run(struct audit_session *session, const char *activity, struct error *err);
int audit_session_read_counters(struct audit_session *session, const struct view *view,
				struct counter_totals *totals, struct error *err);
void audit_session_show(struct audit_session *session, const char *activity);
