#include "sweep/discover/link_health.h"

#include <sys/param.h>

#include "fabric/names.h"
#include "sweep/discover/link_speeds.h"

#define DEGRADED "degraded-link"
#define AWAITS_RESTART "link-awaits-restart"

enum link_health { LINK_FINE, LINK_DEGRADED, LINK_AWAITS_RESTART };

/* What an administrator has disabled is no fault, so only what is enabled counts. */
static struct port best_of(struct link_modes near, struct link_modes far)
{
	return (struct port){ .speed = highest_of(near.speeds & far.speeds),
			      .width = highest_of(near.widths & far.widths) };
}

static bool is_below(const struct port *port, const struct port *best)
{
	return best->width > port->width || best->speed > port->speed;
}

/* Whether the port runs at a speed or width that has been disabled since its link trained. */
static bool is_above(const struct port *port, struct port_modes modes)
{
	struct link_modes supported = modes.supported, enabled = modes.enabled;

	return (enabled.speeds && (supported.speeds & ~enabled.speeds) >> port->speed & 1) ||
	       (enabled.widths && (supported.widths & ~enabled.widths) >> (port->width ?: 1) & 1);
}

bool link_health_is_off_best(const struct survey *survey, uint32_t index)
{
	const struct port *port = &survey->fabric->ports[index];
	struct port_modes modes = link_speeds_of(survey, index);
	struct port best = best_of(modes.enabled, modes.enabled);

	return is_below(port, &best) || is_above(port, modes);
}

static enum link_health judge(const struct survey *survey, uint32_t near, uint32_t far,
			      struct port *best)
{
	const struct port *ports = survey->fabric->ports;
	struct port_modes near_modes = link_speeds_of(survey, near),
			  far_modes = link_speeds_of(survey, far);

	*best = best_of(near_modes.enabled, far_modes.enabled);
	if (is_above(&ports[near], near_modes) || is_above(&ports[far], far_modes))
		return LINK_AWAITS_RESTART;
	if (!is_below(&ports[near], best))
		return LINK_FINE;
	if (survey->ports[near].health.modes_changed || survey->ports[far].health.modes_changed)
		return LINK_AWAITS_RESTART;
	best->width = MAX(best->width, ports[near].width);
	best->speed = MAX(best->speed, ports[near].speed);
	return LINK_DEGRADED;
}

static void check_at(struct survey *survey, uint32_t index)
{
	const struct fabric *fabric = survey->fabric;
	const struct port *port = &fabric->ports[index];
	struct port_health *health = &survey->ports[index].health;
	enum link_health kind = LINK_FINE;
	struct port best = { 0 };

	if (port->peer != NO_INDEX && index < port->peer && survey->ports[index].known &&
	    survey->ports[port->peer].known)
		kind = judge(survey, index, port->peer, &best);

	bool awaits_restart = kind == LINK_AWAITS_RESTART;

	if (health->degraded && kind != LINK_DEGRADED)
		problems_clear(survey->problems, DEGRADED, index);
	if (health->degraded && !awaits_restart)
		problems_clear(survey->problems, AWAITS_RESTART, index);
	health->degraded = kind != LINK_FINE;
	if (health->degraded)
		problems_raise(survey->problems, awaits_restart ? AWAITS_RESTART : DEGRADED, index,
			       "the link from %s to %s runs at %ux%s, but %s %ux%s",
			       port_label(fabric, index).text, port_label(fabric, port->peer).text,
			       port->width, link_speed_name(port->speed),
			       awaits_restart ? "its ends are set to" : "both ends can do",
			       best.width, link_speed_name(best.speed));
}

/* A link's problem is kept at the port with the lower index. */
void link_health_check_link(struct survey *survey, uint32_t index)
{
	check_at(survey, index);
	if (survey->fabric->ports[index].peer < index)
		check_at(survey, survey->fabric->ports[index].peer);
}
