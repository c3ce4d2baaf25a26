/* The kinds of problem that last until they are mended or acknowledged. */
#pragma once

#define LOST_SWITCH "lost-switch"
#define LOST_CABLE "lost-cable"
#define LOST_ADAPTER "lost-adapter"
#define LOST_STANDBY "lost-standby"
#define FLAPPING_LINK "flapping-link"
#define FLAPPING_SWITCH "flapping-switch"
#define MISSING_CABLE "missing-cable"
#define MISWIRED_CABLE "miswired-cable"
#define EXTRA_CABLE "extra-cable"
#define LASTING_KINDS                                                                        \
	LOST_SWITCH, LOST_CABLE, LOST_ADAPTER, LOST_STANDBY, FLAPPING_LINK, FLAPPING_SWITCH, \
		MISSING_CABLE, MISWIRED_CABLE, EXTRA_CABLE

/* The sweep raises these two. Acknowledging one accepts the rates of its links. */
#define DEGRADED_LINK "degraded-link"
#define SLOW_LINKS "slow-links"
#define ACKNOWLEDGED_KINDS LASTING_KINDS, DEGRADED_LINK, SLOW_LINKS
