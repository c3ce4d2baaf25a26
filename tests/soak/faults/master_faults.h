/*
 * Injects one fault into the master of a quiet fabric, and checks the time and the Sets that
 * follow.
 */
#pragma once

#include "tests/soak/harness/multi_sm.h"

enum departure { KILLED, UNPLUGGED, DEVICE_REMOVED, STALLED, YIELDED, DEPARTURE_KINDS };

/* Each returns 0, or -EINVAL with the failure in `err`. */

/* With no fault, no SM may send a Set, and no host may get a wrong answer from the SA. */
int master_faults_none(struct multi_sm *multi_sm, struct error *err);
/*
 * The master goes, and the right standby must take over in time, but not too early if the master is
 * merely silent. The new master moves no LID. Unless a cable was pulled, it writes one PortInfo for
 * each end port and no table. The old master stays away. Does nothing if no standby could take
 * over.
 */
int master_faults_takeover(struct sm_instance *master, enum departure departure, struct error *err);
/* The master's node loses that share of its MADs for a while, and no standby may take over. */
int master_faults_lossy(struct sm_instance *master, double loss, struct error *err);
/* The master stalls repeatedly, each time for under master_timeout_s. No standby may take over. */
int master_faults_busy(struct sm_instance *master, struct error *err);
