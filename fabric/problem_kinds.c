#include "fabric/problem_kinds.h"

#include <string.h>

#define CRITICAL(kind, about, action)                          \
	{                                                      \
		kind, SEVERITY_CRITICAL, ABOUT_##about, action \
	}
#define WARNING(kind, about, action)                          \
	{                                                     \
		kind, SEVERITY_WARNING, ABOUT_##about, action \
	}
#define NOTICE(kind, about, action)                          \
	{                                                    \
		kind, SEVERITY_NOTICE, ABOUT_##about, action \
	}

/*
 * A problem is critical if it may cut hosts off. Status lists problems in the order of this table,
 * so a cause stands before its effects. The last row is for any other kind.
 */
static const struct advice table[] = {
	CRITICAL("lost-switch", OTHER,
		 "Check the switch's power and cables. If it is gone for good, run `weftctl "
		 "acknowledge` with its name."),
	CRITICAL("routing-failed", OTHER,
		 "Repair the links that are down, or set `routing: auto` and reload."),
	CRITICAL("sl-blocked", OTHER,
		 "In `qos`, map the SL to a VL that has a weight, or use another SL; then reload."),
	CRITICAL("own-pkey", OTHER,
		 "Make the manager's port a full member of the default partition."),
	CRITICAL("adaptive-routing", SWITCH,
		 "In NVIDIA's OpenSM, choose an engine without ar_, set `shield_mode 0` and send "
		 "SIGHUP. If that OpenSM no longer runs, reboot the switches."),
	CRITICAL("virtual-ports", PORT,
		 "Keep using NVIDIA's OpenSM, or stop the SR-IOV functions and set `virt_enabled "
		 "1` in its opensm.conf."),
	CRITICAL("routing-loop", SWITCH, "Reboot the switch, or switch it off."),
	CRITICAL("table-not-written", SWITCH, "Reboot the switch."),
	CRITICAL("repair-overdue", OTHER,
		 "If the repair waits for a node, reboot or unplug that node."),
	CRITICAL("lid-space", PORT,
		 "Lower `lmc`, or replace the switch whose forwarding table is too small."),
	CRITICAL("multicast-routing", OTHER,
		 "Repair the links that are down, then run `weftctl sweep`."),
	CRITICAL("duplicate-guid", PORT, "Unplug one of the two nodes, or give it a unique GUID."),
	CRITICAL("too-far", PORT,
		 "Run the manager on a host that is at most 63 hops from every node."),
	CRITICAL("keys-not-written", PORT,
		 "If the node is also listed as mute, fix that first. If its P_Key table is full, "
		 "put it in fewer partitions. Otherwise run `weftctl port reset` on its link."),
	CRITICAL("stuck-port", PORT,
		 "Run `weftctl port reset` on the port. If that does not help, reboot the node."),
	CRITICAL("locked-out", OTHER,
		 "Set `m_key` to the M_Key that the master uses, or last used, then run `weftctl "
		 "reload`."),
	CRITICAL("bad-reply", PORT, "Check the node's firmware."),
	CRITICAL("bad-link-in-use", OTHER,
		 "Reseat or replace the cable, and mend the other cables of its switches. To take "
		 "it out regardless of the limits, run `weftctl drain` on either end."),
	CRITICAL("join-refused", OTHER,
		 "Fix the host's link or its partition membership, or lower the multicast group's "
		 "rate or MTU."),

	WARNING("miswired-cable", OTHER,
		"Put each cable where it belongs. If the change is meant, run `weftctl "
		"accept-cabling`, or update `expected_topology` and reload."),
	WARNING("missing-cable", OTHER,
		"Plug it in. If the change is meant, run `weftctl accept-cabling`, or update "
		"`expected_topology` and reload."),
	WARNING("extra-cable", OTHER,
		"Unplug it. If the change is meant, run `weftctl accept-cabling`, or update "
		"`expected_topology` and reload."),
	WARNING("flapping-switch", OTHER,
		"Check the switch's power, temperature and log, or drain and replace it. Then run "
		"`weftctl acknowledge` with its name."),
	WARNING("switch-errors", SWITCH,
		"Check the switch's temperature, power and firmware before its cables. `weftctl "
		"drain` on the switch takes the traffic off it."),
	WARNING("lost-cable", OTHER,
		"Reseat or replace the cable. If it is gone for good, run `weftctl acknowledge` on "
		"either end."),
	WARNING("lost-adapter", OTHER,
		"Check the adapter and its cable. If it is gone for good, run `weftctl "
		"acknowledge` with the host's name."),
	WARNING("lost-standby", OTHER,
		"Start or restart weftd there. If it is gone for good, run `weftctl forget` with "
		"its name."),
	WARNING("mute-node", PORT,
		"Restart the node's management agent, or reboot the node. If the node is only "
		"slow, raise `smp_timeout_ms`."),
	WARNING("lossy-switch", PORT,
		"Restart the switch's management agent, or run `weftctl drain` on the switch and "
		"replace it."),
	WARNING("unknown-manager", PORT,
		"Stop that manager, or give it the same SM_Key and add its port to "
		"`allowed_managers`, if that is set."),
	WARNING("standby-locked-out", PORT,
		"Set the same `m_key` on that manager as on this one, then run `weftctl reload` "
		"there."),
	WARNING("isolated-link", OTHER,
		"Replace the cable, and it returns to service by itself. `weftctl undrain` on "
		"either "
		"end returns it at once."),
	WARNING("much-drained", OTHER,
		"Finish the maintenance, then run `weftctl undrain` or `weftctl port enable`."),
	WARNING("flapping-link", OTHER,
		"Reseat or replace the cable, then run `weftctl acknowledge` on either end."),
	WARNING("link-errors", PORT, "Reseat or replace the cable."),
	WARNING("degraded-link", PORT,
		"Reseat or replace the cable. If it is meant to be that slow, run `weftctl "
		"acknowledge` on either end."),
	WARNING("slow-links", OTHER,
		"Look for what the links have in common: a batch of cables, a switch, or a "
		"firmware setting. If they were built that way, run `weftctl acknowledge --kind "
		"slow-links`."),
	WARNING("link-awaits-restart", PORT,
		"Run `weftctl port reset` on either end, at a time when the link's traffic may be "
		"interrupted."),
	WARNING("default-partition-open", OTHER,
		"To isolate the partitions from each other, set all=limited in the default "
		"partition."),
	WARNING("no-full-member", OTHER,
		"Give the hosts that all members must reach the membership `=full`, with `weftctl "
		"partition add` or in the partition's definition."),
	WARNING("foreign-partitions", OTHER,
		"Define the partitions and run `weftctl reload`, or stop weftd and run `weftctl "
		"restore` on a backup."),
	WARNING("partitions-kept", OTHER,
		"Restore the file that defined the partitions and reload. To drop them instead, "
		"run `weftctl partition drop-kept`."),
	WARNING("policy-differs", OTHER,
		"Give every manager the same partitions, then run `weftctl reload` on each."),
	WARNING("record-in-doubt", OTHER,
		"Start the absent manager. If it is gone for good, run `weftctl forget` with its "
		"name."),
	WARNING("edits-conflict", OTHER,
		"Repeat any lost edits that you still want, then run `weftctl reload` on the "
		"master."),
	WARNING("reload-refused", OTHER, "Correct the configuration, then run `weftctl reload`."),
	WARNING("metrics-not-served", OTHER,
		"Free the TCP port, or change `metrics_listen` and reload."),
	WARNING("store", OTHER,
		"Check that the disk of the state directory is not full, failing or slow."),
	WARNING("store-lost", OTHER,
		"Check the disk of the state directory, then run `weftctl reload` to clear this "
		"problem."),
	WARNING("routing-refused", OTHER, "Repair the cabling, or set `routing: auto` and reload."),
	WARNING("group-missing", OTHER,
		"Correct the multicast group in the partition's definition, then run `weftctl "
		"reload`."),
	WARNING("sl2vl-refused", SWITCH, "Check the switch's firmware."),
	WARNING("qos-refused", PORT, "Check the node's firmware."),
	WARNING("aliases-refused", PORT, "Check the adapter's firmware and its SR-IOV settings."),
	WARNING("trap-storm", PORT, "Look in weftd's log to see which traps the node sends."),
	WARNING("hidden-partition", OTHER,
		"In the master's partitions, make this port a full member of the default partition "
		"and a limited member of the others."),
	WARNING("standby-cold", OTHER,
		"Give both managers the same weft version, keys and `allowed_managers`."),
	WARNING("ipoib-change-waits", OTHER,
		"Restart weftd to apply the group's new parameters now, or undo the change."),
	WARNING("unmanaged-port", OTHER, "Start a manager on that port."),
	WARNING("shared-prefix", OTHER,
		"Give each subnet its own `subnet_prefix`, and restart its managers when no job "
		"runs."),

	{ "too-few-vls", SEVERITY_NOTICE, ABOUT_OTHER,
	  "Map the SLs that must stay apart to lower VLs in `qos`, or enable more VLs on those "
	  "ports." },
	NOTICE("acknowledged", OTHER,
	       "Nothing. This ends when the parts are back, or when `weftctl accept-cabling` "
	       "forgets them."),

	WARNING(NULL, OTHER, "See weftd's log, and doc/problems.md."),
};

const struct advice *advice_for(const char *kind)
{
	const struct advice *advice = table;

	while (advice->kind && strcmp(advice->kind, kind) != 0)
		advice++;
	return advice;
}

const char *severity_name(enum severity severity)
{
	static const char *const names[] = { [SEVERITY_CRITICAL] = "critical",
					     [SEVERITY_WARNING] = "warning",
					     [SEVERITY_NOTICE] = "notice" };

	return names[severity];
}
