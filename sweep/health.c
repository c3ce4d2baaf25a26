#include "sweep/health.h"

#include <sys/param.h>

#include "fabric/names.h"
#include "mad/capabilities.h"
#include "mad/encoding.h"

enum { EXTENDED_DISABLED = 30, SPEEDS2_MASK = 3 };

/* What an administrator has disabled is no fault, so only what is enabled too counts. */
static unsigned offered(const uint8_t *info, enum MAD_FIELDS supported, enum MAD_FIELDS enabled)
{
	return field_get(info, supported) & field_get(info, enabled);
}

static unsigned widths_of(const struct survey *survey, uint32_t port)
{
	return offered(survey->ports[port].info, IB_PORT_LINK_WIDTH_SUPPORTED_F,
		       IB_PORT_LINK_WIDTH_ENABLED_F);
}

/* A bit for each enum link_speed. */
static unsigned speeds_of(const struct survey *survey, uint32_t port)
{
	const struct port *agent = &survey->fabric->ports[fabric_end_port_of(survey->fabric, port)];
	const uint8_t *info = survey->ports[port].info;
	unsigned speeds =
		(offered(info, IB_PORT_LINK_SPEED_SUPPORTED_F, IB_PORT_LINK_SPEED_ENABLED_F) & 7)
		<< SPEED_SDR;

	if (!(agent->capabilities & CAP_EXTENDED_SPEEDS))
		return speeds;
	if (field_get(info, IB_PORT_LINK_SPEED_EXT_ENABLED_F) != EXTENDED_DISABLED)
		speeds |= offered(info, IB_PORT_LINK_SPEED_EXT_SUPPORTED_F,
				  IB_PORT_LINK_SPEED_EXT_ENABLED_F)
			  << SPEED_FDR;
	if (agent->capabilities2 & CAP2_EXTENDED_SPEEDS2 &&
	    info[PORT_INFO_SPEEDS2] >> SPEEDS2_SUPPORTED_SHIFT & info[PORT_INFO_SPEEDS2] &
		    SPEEDS2_MASK)
		speeds |= 1u << SPEED_XDR;
	return speeds;
}

static struct port best_of_link(const struct survey *survey, uint32_t a, uint32_t b)
{
	unsigned widths = widths_of(survey, a) & widths_of(survey, b);
	unsigned speeds = speeds_of(survey, a) & speeds_of(survey, b);
	struct port best = { .speed = speeds ? 31 - __builtin_clz(speeds) : SPEED_UNKNOWN };

	for (unsigned width = 1; width <= widths; width <<= 1)
		best.lanes = MAX(best.lanes, lanes_from_code(widths & width));
	return best;
}

static bool is_below(const struct port *port, const struct port *best)
{
	return best->lanes > port->lanes || best->speed > port->speed;
}

bool health_is_below_best(const struct survey *survey, uint32_t index)
{
	struct port best = best_of_link(survey, index, index);

	return is_below(&survey->fabric->ports[index], &best);
}

void health_check_link(struct survey *survey, uint32_t index)
{
	const struct fabric *fabric = survey->fabric;
	const struct port *port = &fabric->ports[index];
	struct port best = { 0 };

	if (port->peer != NO_INDEX && index < port->peer && survey->ports[port->peer].known)
		best = best_of_link(survey, index, port->peer);
	if (is_below(port, &best)) {
		problems_raise(survey->problems, "degraded-link", index,
			       "the link from %s to %s runs at %ux%s, but both ends can do %ux%s",
			       port_label(fabric, index).text, port_label(fabric, port->peer).text,
			       port->lanes, link_speed_name(port->speed),
			       MAX(best.lanes, port->lanes),
			       link_speed_name(MAX(best.speed, port->speed)));
		survey->ports[index].health.degraded = true;
	} else if (survey->ports[index].health.degraded) {
		problems_clear(survey->problems, "degraded-link", index);
		survey->ports[index].health.degraded = false;
	}
}
