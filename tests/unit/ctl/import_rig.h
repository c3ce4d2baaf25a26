/* Running `weftctl import-opensm` in a scratch directory. */
#pragma once

#include "config/config.h"

/* What the last run printed. Its standard output is also in the file w.yaml. */
extern char import_yaml[], import_notes[];

/* `arguments` follow the command's name, with spaces between. Returns the exit status. */
int import_run(const char *arguments);
/* Imports `conf` from o.conf, and loads the result as weftd would. The caller owns that. */
struct config *import_load(const char *conf);
void import_assert_refused(const char *conf, const char *message);
