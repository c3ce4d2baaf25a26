"""weftctl's commands, as tables and as JSON, compared with what infiniband-diags see."""
import json
import os
import unittest

import fabrics
from diags import Scan
from rig import BUILD, Daemon, Simulator

# Root ignores the modes of files unless it gives these capabilities up.
OBEYING_MODES = () if os.geteuid() else ("setpriv", "--bounding-set=-dac_override,-dac_read_search")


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
        self.assertRegex(self.table("status"), r"(?s)master.*4 switches, 4 adapter ports.*verified")

    def assert_code(self, code, *commands):
        for words in commands:
            with self.subTest(words):
                done = self.sim.run(*OBEYING_MODES, BUILD / "weftctl", "--socket",
                                    self.daemon.socket, "--json", *words.split())
                self.assertEqual((json.loads(done.stdout).get("code"), done.returncode),
                                 (code, 2 if code == "usage" else 1), done.stderr)

    def test_a_fault_has_the_same_code_in_every_command(self):
        readers = ("diff {}", "plan {}", "report {}", "export hosts {}", "plan pair --routing {}",
                   "plan pair --routing-file {}", "query NodeInfo 0 --m-key-file {}",
                   "audit --m-key-file {}")
        creators = ("audit --output {}", "trace {}", "support-bundle {}", "backup {}")
        writers = (*creators, "report --output {}", "export opensm {}")
        here = self.daemon.dir
        (here / "junk").write_text("junk\n")
        (here / "closed").mkdir(mode=0)
        self.addCleanup((here / "closed").chmod, 0o700)
        cases = [("not-found", "absent/file", readers + writers),
                 ("not-found", "junk/file", readers + writers),
                 ("invalid", "junk", readers), ("invalid", ".", readers),
                 ("denied", "closed/file", readers + writers), ("conflict", "junk", creators)]
        for code, name, commands in cases:
            self.assert_code(code, *(words.format(here / name) for words in commands))
        self.assert_code("not-found", "plan tree:2,2,2 --without nope", "query local --port mlx5_7",
                         "audit --port mlx5_7")
        self.daemon.ask("backup", str(here / "backup"))
        self.assert_code("denied", f"restore --state-dir {here}/closed {here}/backup")
        self.assert_code("limit", "plan torus:1,200")
        self.assert_code("usage", "events --since x", "log-level x", "trace - --duration x",
                         "trace - --packets x", "query NodeInfo 0 --retries 101", "groups x",
                         "query NodeInfo 0 --m-key x", "plan pair --routing x", "audit --output -")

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
