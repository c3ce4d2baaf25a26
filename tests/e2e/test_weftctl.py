"""weftctl's commands, as tables and as JSON, compared with what infiniband-diags see."""
import unittest

import fabrics
from diags import Scan
from rig import Daemon, Simulator


class Commands(unittest.TestCase):
    def setUp(self):
        self.sim = Simulator(self, fabrics.tree(2, 2, 2))
        self.daemon = Daemon(self.sim)
        self.status = self.daemon.wait_until_up()
        self.scan = Scan(self.sim)

    def table(self, *words):
        done = self.daemon.ctl(*words)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def test_status(self):
        self.assertEqual((self.status["port"], self.status["lid"]),
                         ("ibsim0:1", self.scan.lids["host0", 1]))
        self.assertRegex(self.table("status"), r"(?s)master.*4 switches, 4 hosts.*verified")

    def test_nodes(self):
        nodes = self.daemon.ask("nodes")["nodes"]
        self.assertEqual({(node["name"], port["port"]): port["lid"]
                          for node in nodes for port in node["end_ports"]}, self.scan.lids)
        table = self.table("nodes")
        for name, node in self.sim.topology.nodes.items():
            self.assertRegex(table, rf"{name} .*{node.guid:016x}|{node.guid:016x}.* {name}")
        missing = self.daemon.ctl("nodes", "nowhere")
        self.assertEqual(missing.returncode, 1)
        self.assertIn("nowhere", missing.stderr)

    def test_links(self):
        peers = {}
        for link in self.daemon.ask("links")["links"]:
            near, far = ((link[end]["name"], link[end]["port"]) for end in ("from", "to"))
            peers |= {near: far, far: near}
            self.assertEqual(link["state"], "active")
        self.assertEqual(peers, self.scan.peers)
        self.assertRegex(self.table("links", "leaf1:3"), r"leaf1.*spine0.*active")

    def test_routes(self):
        routes = self.daemon.ask("routes", "leaf1")["routes"]
        self.assertEqual({route["lid"]: route["port"] for route in routes},
                         self.scan.table("leaf1"))
        self.assertEqual(len(self.daemon.ask("routes")["switches"]), 4)
        self.assertIn("host0", self.table("routes", "leaf1"))
        self.assertIn("spine1", self.table("routes"))

    def test_groups(self):
        broadcast = "ff12:401b:ffff::ffff:ffff"
        self.assertEqual([group["mgid"] for group in self.daemon.ask("groups")["groups"]],
                         [broadcast])
        self.assertIn(broadcast, self.table("groups"))

    def test_sweep(self):
        after = self.daemon.ask("sweep")
        self.assertGreater(after["sweeps"], self.status["sweeps"])
        self.assertGreater(after["smps"]["gets"], self.status["smps"]["gets"])
        self.table("sweep")
        self.assertGreater(self.daemon.ask("status")["sweeps"], after["sweeps"])

    def test_reload(self):
        self.daemon.config.write_text("priority: 6\n")
        self.assertEqual(self.daemon.ask("reload"), {"reloaded": True})
        self.assertIn("priority 6 ", self.sim.tool("sminfo", host="host1"))
        self.table("reload")
        self.daemon.config.write_text("priority: 16\n")
        refused = self.daemon.ctl("reload")
        self.assertEqual(refused.returncode, 1)
        self.assertIn("weft.yaml:1", refused.stderr)


if __name__ == "__main__":
    unittest.main(verbosity=2, buffer=True)
