"""`weftctl audit` on fabrics with a manager, with tables that were spoilt, and with no manager."""
import json
import re
import unittest

from emulator import Emulator
from rig import BUILD, Daemon, Machine, wait_for

# Ports 3 and 4 of a leaf lead to the spines, and port n + 1 of a spine leads to leaf n.
TREE = "tree:2,4,2"
AUDITOR = "h00005"


class Audit(unittest.TestCase):
    def serve(self, shape=TREE, config="", devices=()):
        self.sim = Emulator(self, shape, devices=devices)
        self.daemon = Daemon(self.sim, host="h00000", config="counters_interval_s: 0\n" + config)
        self.daemon.wait_until_up()
        self.lid = {node["name"]: node["end_ports"][0]["lid"]
                    for node in self.daemon.ask("nodes")["nodes"]}

    def run_audit(self, *flags, host=AUDITOR):
        self.sim.ask("stats", "reset")
        done = self.sim.weftsim("exec", *self.sim.devices, host, BUILD / "weftctl", "audit", *flags)
        self.assertEqual(self.sim.ask("stats")["sets"]["total"], 0)
        return done

    def audit(self, status, *flags, host=AUDITOR):
        done = self.run_audit("--json", *flags, host=host)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        self.report = json.loads(done.stdout)
        return {problem["kind"]: problem["message"] for problem in self.report["problems"]}

    def route(self, switch, host, port):
        self.sim.tool(BUILD / "weftctl", "set", "lft", self.paths[switch], 0,
                      f"Lid{self.lid[host]}={port}")

    paths = {"leaf0": "0,1", "spine0": "0,1,3", "spine1": "0,1,4", "leaf1": "0,1,3,2",
             "leaf2": "0,1,3,3", "leaf3": "0,1,3,4"}

    def test_a_sound_fabric_also_from_the_masters_port(self):
        self.serve()
        for host in AUDITOR, "h00000":
            self.assertEqual(self.audit(0, host=host), {})
            self.assertEqual(self.report["host_routes"], {"count": 32, "holes": 0, "unknown": 0})
            self.assertEqual(self.report["found"]["random_bandwidth"],
                             self.daemon.ask("verify")["random_bandwidth"])
        self.assertEqual([manager["state"] for manager in self.report["managers"]], ["master"])
        done = self.run_audit()
        self.assertIn("84 followed: no hole, no credit loop", done.stdout)
        self.assertIn("reading tables: 6 switches, 8 adapter ports", done.stderr)
        self.assertEqual(self.sim.ask("stats")["traps"], 0)  # Setting IsSM would send a trap.

    def test_a_credit_loop_is_found_beside_a_hole(self):
        self.serve()
        self.daemon.stop()
        # Two routes go down and up again, each through the leaf at which the other ends.
        for switch, host, port in [
                ("leaf0", "h00004", 3), ("spine0", "h00004", 2), ("leaf1", "h00004", 4),
                ("leaf3", "h00002", 4), ("spine1", "h00002", 3), ("leaf2", "h00002", 3)]:
            self.route(switch, host, port)
        self.route("spine1", "h00004", 3)
        self.route("spine0", "h00002", 2)
        self.route("leaf0", "h00007", 255)
        problems = self.audit(1)
        self.assertRegex(problems["holes"], "^1 of .* leaf0 .* of h00007.* means no route")
        self.assertEqual({(link["name"], link["port"]) for link in
                          self.report["credit_loop"]["links"]},
                         {("spine0", 2), ("leaf1", 4), ("spine1", 3), ("leaf2", 3)})
        self.assertIn("the routes between hosts form a credit loop", problems["credit-loop"])
        self.assertIn("no-master", problems)

    def test_a_multicast_tree_that_closes_a_loop(self):
        self.serve()
        self.daemon.stop()
        ring = {"leaf0": 0x18, "leaf1": 0x18, "spine0": 0x06, "spine1": 0x06}
        for switch, mask in ring.items():
            self.assertNotIn("credit-loop", self.audit(1))
            self.sim.tool(BUILD / "weftctl", "set", "switchinfo", self.paths[switch],
                          "MulticastFDBTop=0xc000")
            self.sim.tool(BUILD / "weftctl", "set", "mft", self.paths[switch], 0, 0,
                          *(f"Mlid{0xc000 + i:#x}={0 if i else mask}" for i in range(32)))
        self.assertIn("multicast and the routes between hosts form", self.audit(1)["credit-loop"])

    def test_lanes_that_break_a_loop_are_honoured(self):
        self.serve("torus:1,8", "routing: general\n")
        self.assertGreater(self.daemon.ask("verify")["lanes"], 1)
        self.assertIn("reading the VLs of all links", self.run_audit().stderr)
        self.assertEqual(self.audit(0), {})

    def test_bad_and_slow_links(self):
        self.serve()
        self.sim.ask("degrade", "leaf1:3")
        self.sim.ask("errors", "leaf2:4", "SymbolErrorCounter", "60000")
        wait_for("the link", lambda: "degraded-link" in self.daemon.problem_kinds())
        self.daemon.wait_until_up(links=16, inactive_links=0)
        self.daemon.stop()
        for _ in range(2):  # The nearly full counter is not cleared.
            problems = self.audit(1)
            self.assertRegex(problems["degraded-link"], "leaf1:3.* runs at 1xEDR")
            self.assertIn("leaf2:4 counted 60000 symbol errors", problems["link-errors"])

    def test_slow_and_silent_nodes(self):
        self.serve()
        self.daemon.stop()
        self.sim.ask("slow", "leaf1", "30ms")
        self.sim.ask("mute", "leaf3")
        problems = self.audit(1, "--timeout-ms", "50", "--retries", "1")
        self.assertIn("nothing behind it answers", problems["mute-node"])
        self.assertEqual((self.report["complete"], self.report["hosts"]), (False, 6))
        self.assertEqual(self.report["all_routes"]["holes"], 0)
        self.assertIn("INCOMPLETE: some nodes or tables could not be read",
                      self.run_audit("--timeout-ms", "50", "--retries", "1").stdout)

    def test_an_m_key(self):
        self.serve(config="m_key: 0x1234\nm_key_protection: 2\n")
        done = self.sim.weftsim("exec", AUDITOR, BUILD / "weftctl", "audit", "--timeout-ms=20",
                                "--output", "none.topo")
        self.assertIn("give it with --m-key-file", done.stderr)
        self.assertFalse((self.sim.dir / "none.topo").exists())
        (self.sim.dir / "key").write_text("0x1234\n")
        self.daemon.stop()
        self.assertEqual(set(self.audit(1, "--m-key-file", "key")), {"m-key", "no-master"})
        self.assertTrue(self.report["complete"])
        self.assertNotIn("1234", json.dumps(self.report["problems"]))

    def test_what_weft_does_not_support(self):
        self.serve()
        self.sim.ask("adaptive", "spine0", "on")
        self.sim.ask("vports", "h00003", "2")
        self.sim.devices = ("--planes",)
        self.assertEqual(set(self.audit(1)), {"adaptive-routing", "virtual-ports", "multi-plane"})
        self.assertEqual((self.report["complete"], self.report["found"]), (False, None))

    def test_a_master_verifies_no_route_while_adaptive_routing_is_on(self):
        self.serve()
        self.daemon.stop()
        self.sim.ask("adaptive", "all", "on", "stays")
        daemon = Daemon(self.sim, host="h00000", config="sweep_interval_s: 1\n")
        self.assertFalse(daemon.wait_until_up()["routing"]["verified"])
        self.assertIn("shield_mode 0", daemon.ctl("status").stdout)
        done = daemon.ctl("verify")
        self.assertEqual(done.returncode, 1)
        self.assertIn("has adaptive routing on", done.stderr)
        self.sim.ask("adaptive", "all", "off")
        wait_for("verified routes", lambda: daemon.ask("status")["routing"]["verified"])
        self.assertTrue(daemon.ask("verify")["verified"])

    def test_why_names_each_node_with_what_weft_does_not_support(self):
        self.serve()
        self.daemon.stop()
        for switch, host in ("spine0", "h00002"), ("spine1", "h00003"):
            self.sim.ask("adaptive", switch, "on", "stays")
            self.sim.ask("vports", host, "2")
        daemon = Daemon(self.sim, host="h00000")
        wait_for("four problems", lambda: len(daemon.wait_until_up()["problems"]) == 4)
        for switch, host in ("spine0", "h00002"), ("spine1", "h00003"):
            self.assertRegex(daemon.ctl("why", switch).stdout,
                             f"in trouble.*\n.*{switch} .* has adaptive routing and SHIELD on")
            self.assertRegex(daemon.ctl("why", host).stdout,
                             f"in trouble.*\n.*{host}:1 .* has 2 Active virtual ports")
        self.assertIn("nothing is wrong", daemon.ctl("why", "h00005").stdout)

    def test_a_capture_keeps_the_abilities(self):
        def abilities(name):
            text = (self.sim.dir / name).read_text()
            return dict((node, line) for line, node in
                        re.findall(r'# weft: (.*)\n(?:.*\n){4}\w+\t\d+ ("\S+")', text))

        self.sim = Emulator(self, TREE)
        self.sim.ask("capacity", "leaf1", "4096", "512")
        self.daemon = Daemon(self.sim, host="h00000")
        self.daemon.wait_until_up(switches=6, hosts=8, links=16, inactive_links=0)
        self.daemon.stop()
        self.audit(1, "--output", "real.topo")
        path = self.sim.dir / "real.topo"
        self.assertIn(" pkeys=128 guids=32 mtu=4096 ", path.read_text())
        path.write_text(path.read_text().replace("128 guids=32 mtu=4096", "16 guids=4 mtu=1024"))
        real = abilities("real.topo")
        self.assertEqual(sum("lids=4096 mlids=512" in line for line in real.values()), 1)
        self.sim = Emulator(self, str(path))
        self.assertEqual(set(self.audit(1, "--output", "copy.topo")),
                         {"no-master", "inactive-link"})
        self.assertEqual((len(real), abilities("copy.topo")), (14, real))
        for wrong in "mtu=9000", "mtu=", "speed=fast", "pkeys=1x":
            path.write_text(f"# weft: later=1 {wrong}\n")
            self.assertIn(f"real.topo:1: the value of {wrong.split('=')[0]}= is wrong",
                          self.sim.run(BUILD / "weftctl", "plan", path).stderr)

    def test_a_path_that_will_not_do_is_refused_before_any_get(self):
        self.sim = Emulator(self, TREE)
        (self.sim.dir / "old.topo").write_text("kept")
        for path, words in [("old.topo", "File exists"), ("none/new.topo", "No such file"),
                            ("-", "needs a file")]:
            self.assertIn(words, self.run_audit("--output", path).stderr)
            self.assertEqual(self.sim.ask("stats")["gets"]["total"], 0)
        self.assertEqual((self.sim.dir / "old.topo").read_text(), "kept")

    def test_a_capture_that_is_cut_short_is_removed(self):
        self.sim = Emulator(self, TREE)
        done = self.sim.weftsim("exec", AUDITOR, "bash", "-c", 'trap "" XFSZ; ulimit -f 2; "$@"',
                                "-", BUILD / "weftctl", "audit", "--output", "cut.topo")
        self.assertIn("cannot write cut.topo", done.stderr)
        self.assertFalse((self.sim.dir / "cut.topo").exists())

    def test_a_manager_that_does_not_answer_is_named(self):
        self.serve()
        self.sim.ask("only", "h00000", "SMInfo")
        self.sim.ask("loss", "h00000", "100%")
        problems = self.audit(1, "--retries", "1")
        self.assertRegex(problems["mute-manager"], "^h00000:1 .* does not answer")
        self.assertIn("no-master", problems)

    def test_wrong_usage(self):
        for flags in ("--max-smps=0",), ("--timeout-ms=x",), ("extra",):
            done = Machine(self).run(BUILD / "weftctl", "audit", "--port=absent0", *flags)
            self.assertEqual(done.returncode, 2, done.stderr)


if __name__ == "__main__":
    unittest.main(verbosity=2, buffer=True)
