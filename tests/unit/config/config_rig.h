/* Helpers for tests that load and print configurations in a scratch directory. */
#pragma once

#include "config/config.h"

/* Why the last load failed. */
extern struct error conf_error;

void conf_write(const char *path, const char *text);
/* Writes `yaml` to w.yaml and loads that file. Returns NULL if it is refused. */
struct config *conf_try(const char *yaml);
struct config *conf_load(const char *yaml);
void conf_assert_refused(const char *yaml, const char *message);
/* Returns the output of config_print(), which the caller frees. */
char *conf_print(const struct config *config);

/*
 * Asserts a port's P_Keys, given in hexadecimal as in "ffff 8001". Port GUID 1 is the SM's own
 * port, and GUIDs from 0xf0 up are switches.
 */
void conf_assert_keys(const struct config *config, uint64_t port_guid, const char *keys);
void conf_assert_mgid(const struct partition_group *group, const char *mgid);
