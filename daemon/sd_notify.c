#include "daemon/sd_notify.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <systemd/sd-daemon.h>

#include "daemon/loop.h"
#include "util/alloc.h"

enum { STATUS_SIZE = 512 };

struct notifier {
	struct event *watchdog; /* NULL if the unit has no watchdog. */
	char shown[STATUS_SIZE];
};

static void feed_watchdog(evutil_socket_t fd, short what, void *context)
{
	sd_notify(0, "WATCHDOG=1");
}

struct notifier *notifier_create(struct event_base *base)
{
	struct notifier *notifier = xcalloc(1, sizeof(*notifier));
	uint64_t limit_us;

	if (sd_watchdog_enabled(0, &limit_us) > 0)
		notifier->watchdog = loop_every(base, limit_us / 2, feed_watchdog, NULL);
	return notifier;
}

void notifier_destroy(struct notifier *notifier)
{
	if (notifier->watchdog)
		loop_free(notifier->watchdog);
	free(notifier);
}

void notifier_show(struct notifier *notifier, const struct sweep_status *status, const char *port)
{
	const char *detail = status->routes_broken ? "repairing routes"
			     : status->subnet_up   ? "subnet up"
			     : *status->reason	   ? status->reason
						   : "subnet not up";
	char text[STATUS_SIZE];

	snprintf(text, sizeof(text), "STATUS=%s%s%s: %s", sm_state_name(status->state),
		 *port ? " on " : "", port, detail);
	/* systemd would read a second line as another assignment. */
	text[strcspn(text, "\n")] = '\0';
	if (!strcmp(text, notifier->shown))
		return;
	memcpy(notifier->shown, text, sizeof(text));
	sd_notify(0, text);
}

void notify_ready(void)
{
	sd_notify(0, "READY=1");
}

void notify_reloading(void)
{
	sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%" PRIu64, loop_now_us());
}

void notify_stopping(void)
{
	sd_notify(0, "STOPPING=1");
}
