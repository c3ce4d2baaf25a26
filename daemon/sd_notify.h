/*
 * Reports readiness, status and liveness to systemd, through sd_notify(3). Outside systemd, these
 * functions do nothing.
 */
#pragma once

#include <event2/event.h>

#include "sweep/status.h"

struct notifier;

/* The watchdog is fed from the event loop, so that systemd restarts weftd if the loop hangs. */
struct notifier *notifier_create(struct event_base *base);
void notifier_destroy(struct notifier *notifier);
/* Sends the status line, if it has changed. `port` may be empty. */
void notifier_show(struct notifier *notifier, const struct sweep_status *status, const char *port);

void notify_ready(void);
/* Call notify_ready() when the reload has ended, even if it failed. */
void notify_reloading(void);
void notify_stopping(void);
