/* Loading and printing configurations in a scratch directory. */
#pragma once

#include "config/config.h"

/* Why the last load failed. */
extern struct error conf_error;

void conf_write(const char *path, const char *text);
/* From w.yaml. NULL if it is refused. */
struct config *conf_try(const char *yaml);
struct config *conf_load(const char *yaml);
void conf_assert_refused(const char *yaml, const char *message);
/* The caller frees it. */
char *conf_print(const struct config *config);

/* `keys` is in hexadecimal, as in "ffff 8001". Port 1 is the manager's; 0xf0 and up are switches'.
 */
void conf_assert_keys(const struct config *config, uint64_t port_guid, const char *keys);
void conf_assert_mgid(const struct partition_group *group, const char *mgid);
