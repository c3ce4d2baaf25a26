/*
 * The local port and the event loop of `weftctl audit`. The port is opened as a diagnostic tool
 * opens it, without IsSM, so no SM takes us for another SM. The session refuses to send any method
 * but Get.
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
	struct perfmgr *perfmgr; /* Set, like `view`, only while counters are read. */
	const struct view *view;
	uint64_t gets;
	FILE *progress;
	const char *activity; /* What the last progress line showed. */
	uint64_t began_us, shown_us;
};

/*
 * Borrows `config` and `progress`. Returns 0 or a negative errno. Close the session only if it was
 * opened.
 */
int audit_session_open(struct audit_session *session, const struct port_choice *choice,
		       const struct config *config, uint64_t m_key, FILE *progress,
		       struct error *err);
void audit_session_close(struct audit_session *session);

/*
 * The next two return 0, or -ENODEV if the port goes away. `activity` names the step in the
 * progress lines.
 */

/* Sends and receives until the reader has finished what it was last asked to read. */
int audit_session_run(struct audit_session *session, const char *activity, struct error *err);
int audit_session_read_counters(struct audit_session *session, const struct view *view,
				struct counter_totals *totals, struct error *err);
void audit_session_show(struct audit_session *session, const char *activity);
