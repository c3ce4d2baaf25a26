"""A cold start on fabrics of each kind."""
import unittest

import fabrics
from diags import field, healthy
from rig import Daemon, Simulator


class BringUp(unittest.TestCase):
    def test_tree(self):
        sim = Simulator(self, fabrics.tree())
        status = Daemon(sim).wait_until_up(switches=6, hosts=16, problems=[])
        self.assertEqual(status["routing"]["engine"], "fattree")
        self.assertTrue(status["routing"]["verified"])
        lids = healthy(sim, cables=24).lids
        self.assertRegex(sim.tool("ibtracert", lids["host0", 1], lids["host15", 1]),
                         r'(?s)"leaf0".*"spine\d".*"leaf3".*"host15"')
        self.assertRegex(sim.tool("sminfo", host="host9"),
                         rf"sm lid {lids['host0', 1]} .* SMINFO_MASTER")
        port = sim.tool("smpquery", "portinfo", lids["host7", 1], 1)
        self.assertEqual(field(port, "SMLid"), str(lids["host0", 1]))
        self.assertEqual(field(port, "GidPrefix"), "0xfe80000000000000")

    def test_the_sa_gives_a_path(self):
        sim = Simulator(self, fabrics.tree(2, 2, 1))
        Daemon(sim).wait_until_up()
        lids = healthy(sim, cables=6).lids
        source, target = lids["host1", 1], lids["host3", 1]
        path = sim.tool("saquery", "--src-to-dst", f"{source}:{target}", host="host1")
        self.assertEqual((field(path, "slid"), field(path, "dlid")), (str(source), str(target)))
        self.assertEqual(field(path, "pkey"), "0xFFFF")
        self.assertEqual(field(sim.tool("saquery", "-c", host="host1"), "Class version"), "2")

    def test_ring(self):
        sim = Simulator(self, fabrics.ring(6))
        Daemon(sim).wait_until_up(switches=6, hosts=6)
        healthy(sim, cables=12)

    def test_lmc(self):
        sim = Simulator(self, fabrics.tree(2, 2, 2))
        Daemon(sim, "--lmc", "2").wait_until_up()
        lids = healthy(sim, cables=8, lmc=2).lids
        port = sim.tool("smpquery", "portinfo", lids["host3", 1] + 3, 1)
        self.assertEqual((field(port, "Lid"), field(port, "LMC")), (str(lids["host3", 1]), "2"))

    def test_two_hosts_back_to_back(self):
        sim = Simulator(self, fabrics.back_to_back())
        Daemon(sim).wait_until_up(switches=0, hosts=2)
        near, far = (sim.tool("smpquery", "-D", "portinfo", route, 1) for route in ("0", "0,1"))
        self.assertEqual([field(near, "LinkState"), field(far, "LinkState")], ["Active"] * 2)
        self.assertEqual(len({field(near, "Lid"), field(far, "Lid"), "0"}), 3)
        self.assertEqual(field(far, "SMLid"), field(near, "Lid"))

    def test_manager_on_a_switch(self):
        sim = Simulator(self, fabrics.tree(2, 2, 2))
        Daemon(sim, host="spine1").wait_until_up(switches=4, hosts=4)
        lids = healthy(sim, cables=8).lids
        self.assertIn(f"sm lid {lids['spine1', 0]} ", sim.tool("sminfo"))

    def test_dual_port_adapter(self):
        topology = fabrics.tree(2, 2, 1)
        topology.host("twin", ports=2)
        topology.cable("twin", "leaf0")
        topology.cable("twin", "leaf1")
        sim = Simulator(self, topology)
        Daemon(sim).wait_until_up(hosts=6)
        lids = healthy(sim, cables=8).lids
        self.assertNotEqual(lids["twin", 1], lids["twin", 2])

    def test_loopback_cable(self):
        topology = fabrics.tree(2, 2, 1)
        topology.cable("leaf1", "leaf1")
        sim = Simulator(self, topology)
        Daemon(sim).wait_until_up(switches=3)
        healthy(sim, cables=7)

    def test_once_leaves_the_subnet_up(self):
        sim = Simulator(self, fabrics.tree(2, 2, 1))
        self.assertEqual(Daemon(sim, "--once").exit_status(), 0)
        healthy(sim, cables=6)
        self.assertNotIn("IsSM\n", sim.tool("smpquery", "-D", "portinfo", 0, 1))


if __name__ == "__main__":
    unittest.main(verbosity=2, buffer=True)
