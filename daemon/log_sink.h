/* Sends weftd's log to standard error, in a form that suits the journal or a terminal. */
#pragma once

/* Lines get a priority if standard error is the journal, and otherwise a timestamp. */
void log_sink_install(void);
