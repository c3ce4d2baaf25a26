#include "daemon/advice.h"

#include <string.h>

#define CRITICAL(kind, about, action)                          \
	{                                                      \
		kind, SEVERITY_CRITICAL, ABOUT_##about, action \
	}
#define WARNING(kind, about, action)                          \
	{                                                     \
		kind, SEVERITY_WARNING, ABOUT_##about, action \
	}

/* Critical: hosts may be cut off. Causes come before their effects. */
static const struct advice table[] = {
	CRITICAL("routing-failed", OTHER, "Mend the links that are down, or set `routing: auto`."),
	CRITICAL("own-pkey", OTHER, "Make the manager a full member of the default partition."),
	CRITICAL("adaptive-routing", SWITCH,
		 "In NVIDIA's manager, choose an engine without ar_, set `shield_mode 0` and send "
		 "SIGHUP. "
		 "If that manager has gone, restart the switches."),
	CRITICAL("virtual-ports", PORT,
		 "Keep NVIDIA's manager, or stop the SR-IOV functions and set `virt_enabled 1` in "
		 "it."),
	CRITICAL("table-not-written", SWITCH, "Restart the switch."),
	CRITICAL("repair-overdue", OTHER,
		 "Restart or unplug what it waits for, if it names a node."),
	CRITICAL("lid-space", PORT, "Replace the switch with the small table, or lower `lmc`."),
	CRITICAL("multicast-routing", OTHER, "Mend the links that are down, then `weftctl sweep`."),
	CRITICAL("duplicate-guid", PORT, "Give one of them a GUID of its own, or unplug it."),
	CRITICAL("too-far", PORT, "Move the manager nearer to the middle of the fabric."),
	CRITICAL("keys-not-written", PORT, "Reset the port, or put it in fewer partitions."),
	CRITICAL("stuck-port", PORT, "Reset the port; if that fails, restart the node."),
	CRITICAL("locked-out", OTHER,
		 "Set `m_key` to the key that the master has, or last had, and reload."),
	CRITICAL("bad-reply", PORT, "Check the node's firmware."),
	CRITICAL("join-refused", PORT_GUID,
		 "Mend the host's link or partition, or lower the group's rate or MTU."),

	WARNING("mute-node", PORT,
		"Restart the node's management, or the node. If it is only slow, raise "
		"`smp_timeout_ms`."),
	WARNING("lossy-switch", PORT, "Restart the switch's management, or drain and replace it."),
	WARNING("unknown-manager", PORT, "Stop that manager, or give it our SM_Key and allow it."),
	WARNING("standby-locked-out", PORT, "Give that manager this one's `m_key`, and reload it."),
	WARNING("flapping-link", PORT, "Reseat or replace the cable."),
	WARNING("link-errors", PORT, "Reseat or replace the cable."),
	WARNING("degraded-link", PORT, "Reseat or replace the cable."),
	WARNING("link-awaits-restart", PORT,
		"When its traffic may pause, `weftctl port reset` one end."),
	WARNING("default-partition-open", OTHER, "Set all=limited in the default partition."),
	WARNING("foreign-partitions", OTHER,
		"Configure the partitions, then `weftctl reload`; or `weftctl restore` a backup."),
	WARNING("partitions-kept", OTHER,
		"Restore the partitions' file, or run `weftctl partition drop-kept`."),
	WARNING("policy-differs", OTHER, "Give every manager the same partitions, and reload."),
	WARNING("record-in-doubt", OTHER,
		"Start that manager; if it is gone for good, `weftctl forget` it."),
	WARNING("edits-conflict", OTHER, "Repeat the edits that you want, then `weftctl reload`."),
	WARNING("reload-refused", OTHER, "Correct the file, then `weftctl reload`."),
	WARNING("metrics-not-served", OTHER, "Free the port, or change `metrics_listen`."),
	WARNING("store", OTHER, "Check the space and the speed of the state directory's disk."),
	WARNING("store-lost", OTHER, "Check the state directory's disk, then `weftctl reload`."),
	WARNING("routing-refused", OTHER, "Mend the cabling, or set `routing: auto`."),
	WARNING("group-missing", OTHER, "Correct the partition's group, then `weftctl reload`."),
	WARNING("sl2vl-refused", SWITCH, "Check the switch's firmware."),
	WARNING("qos-refused", PORT, "Check the node's firmware."),
	WARNING("aliases-refused", PORT, "Check the adapter's firmware and its SR-IOV settings."),
	WARNING("trap-storm", PORT, "See in the log what the node complains of."),
	WARNING("standby-cold", OTHER, "Give both managers the same version and keys."),
	WARNING("ipoib-change-waits", OTHER, "Restart weftd to apply it now, or undo the change."),
	WARNING("unmanaged-port", OTHER,
		"Start a manager for that subnet: `systemctl enable --now weftd@PORT`."),

	WARNING(NULL, OTHER, "See the log, and doc/problems.md."),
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
	static const char *const names[] = { "critical", "warning", "notice" };

	return names[severity];
}
