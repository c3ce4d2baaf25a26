/* What weftd tells the service manager. Without one, none of this has any effect. */
#pragma once

#include <event2/event.h>

#include "sweep/status.h"

struct notifier;

/* Feeds the watchdog from the loop, so that a loop that is stuck gets weftd restarted. */
struct notifier *notifier_create(struct event_base *base);
void notifier_destroy(struct notifier *notifier);
/* Sends STATUS only if it differs from the last. `port` may be empty. */
void notifier_show(struct notifier *notifier, const struct sweep_status *status, const char *port);

void notify_ready(void);
/* Follow it with notify_ready(), whatever the outcome. */
void notify_reloading(void);
void notify_stopping(void);
