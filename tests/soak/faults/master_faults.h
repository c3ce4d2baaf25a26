/* One thing happens to the master of a quiet fabric, and what follows is timed and counted. */
#pragma once

#include "tests/soak/harness/multi_sm.h"

enum departure { KILLED, UNPLUGGED, DEVICE_REMOVED, STALLED, YIELDED, DEPARTURE_KINDS };

/* Each returns 0, or -EINVAL and the fault. */

/* Nobody writes, and no answer is wrong, for a while. */
int master_faults_none(struct multi_sm *multi_sm, struct error *err);
/*
 * The right standby takes over in time, and not too soon after mere silence. It moves no LID and,
 * unless a cable has gone, writes one PortInfo per end port and no table. The old master stays
 * away. Does nothing if that would leave nobody to take over.
 */
int master_faults_takeover(struct sm_instance *master, enum departure departure, struct error *err);
/* The master's node loses that share of its packets for a while, and nobody takes over. */
int master_faults_lossy(struct sm_instance *master, double loss, struct error *err);
/* The master stalls again and again, each time for less than it may, and nobody takes over. */
int master_faults_busy(struct sm_instance *master, struct error *err);
