/* Where weftd's log goes. */
#pragma once

/* Lines get a priority if standard error is the journal, and otherwise a timestamp. */
void log_sink_install(void);
