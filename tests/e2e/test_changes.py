"""weftd on ibsim, while cables, switches, hosts and other managers come and go."""
import shutil
import unittest

import fabrics
from diags import Scan, healthy
from rig import Daemon, Simulator, wait_for

CABLES = 12
# With no light sweep during the test, only a trap can lead to a repair.
TRAPS_ONLY = "sweep_interval_s: 3600\n"


class Changes(unittest.TestCase):
    def setUp(self):
        self.sim = Simulator(self, fabrics.tree(3, 2, 2))

    def start(self, *flags, **options):
        daemon = Daemon(self.sim, *flags, **options)
        daemon.wait_until_up()
        return daemon

    def wait_until_healthy(self, cables):
        return wait_for("a healthy fabric", lambda: healthy(self.sim, cables))

    def test_cable_pulled_and_returned(self):
        daemon = self.start(config=TRAPS_ONLY)
        self.sim.console('Unlink "leaf0"[3]')
        daemon.wait_until_up(links=CABLES - 1)
        self.wait_until_healthy(CABLES - 1)
        self.sim.console('ReLink "leaf0"[3]')
        daemon.wait_until_up(links=CABLES)
        self.wait_until_healthy(CABLES)

    def test_spine_dies(self):
        daemon = self.start(config=TRAPS_ONLY)
        self.sim.console('Unlink "spine0"')
        daemon.wait_until_up(switches=4)
        self.wait_until_healthy(CABLES - 3)

    def test_host_returns_with_its_lid(self):
        daemon = self.start(config=TRAPS_ONLY)
        before = Scan(self.sim).lids
        for host in ("host2", "host5"):
            self.sim.console(f'Clear "{host}"')
        daemon.wait_until_up(hosts=4)
        # The hosts return in reverse order, so handing out the lowest free LID would swap theirs.
        for hosts, host in enumerate(("host5", "host2"), start=5):
            self.sim.console(f'ReLink "{host}"')
            daemon.wait_until_up(hosts=hosts)
        self.assertEqual(self.wait_until_healthy(CABLES).lids, before)

    def test_lids_outlast_a_restart_and_a_power_cut(self):
        # A host that joins late gets a LID that a fresh numbering would not give it.
        self.sim.console('Unlink "host1"')
        daemon = self.start()
        self.sim.console('ReLink "host1"')
        daemon.wait_until_up(hosts=6)
        before = self.wait_until_healthy(CABLES).lids
        daemon.stop()
        self.sim = Simulator(self, self.sim.topology)
        shutil.copytree(daemon.dir / "state", self.sim.dir / "host0/state")
        self.assertEqual(set(Scan(self.sim).lids.values()), {0})
        self.start()
        self.assertEqual(healthy(self.sim, CABLES).lids, before)

    def test_live_lids_are_kept_without_any_state(self):
        self.start().stop()
        before = Scan(self.sim).lids
        self.start(host="host5")
        self.assertEqual(healthy(self.sim, CABLES).lids, before)

    def test_standby_beside_a_master(self):
        master = self.start("--priority", "9")
        lids = Scan(self.sim).lids
        standby = Daemon(self.sim, "--priority", "1", host="host4")
        self.assertEqual(standby.wait_for_status(state="standby")["smps"]["sets"], 0)
        self.assertIn("SMINFO_STANDBY", self.sim.tool("sminfo", lids["host4", 1], host="host2"))
        self.assertRegex(self.sim.tool("sminfo", host="host2"),
                         rf"sm lid {lids['host0', 1]} .* priority 9 .* SMINFO_MASTER")
        self.assertEqual(Daemon(self.sim, "--once", host="host3").exit_status(), 1)
        master.wait_until_up()
        self.assertEqual(healthy(self.sim, CABLES).lids, lids)

    def test_own_link_comes_late(self):
        self.sim.console('Unlink "host0"')
        daemon = Daemon(self.sim)
        wait_for("the reason", lambda: "ibsim0:1 has no link" in daemon.ask("status")["reason"])
        self.sim.console('ReLink "host0"')
        # ibsim writes its sysfs files only once, so the test updates them as the kernel would.
        state, = daemon.dir.glob("sys-*/sys/class/infiniband/ibsim0/ports/1/phys_state")
        state.write_text("5: LinkUp\n")
        daemon.wait_until_up(hosts=6)
        healthy(self.sim, CABLES)

    def test_own_link_goes_and_returns(self):
        daemon = self.start(config="sweep_interval_s: 1\n")
        self.sim.console('Unlink "host0"')
        daemon.wait_for_status(state="discovering", subnet_up=False)
        self.sim.console('ReLink "host0"')
        daemon.wait_until_up(hosts=6)
        self.wait_until_healthy(CABLES)


if __name__ == "__main__":
    unittest.main(verbosity=2, buffer=True)
