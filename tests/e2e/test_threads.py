"""Keeps all of weftd's threads busy at once. Under ThreadSanitizer, a race fails these tests."""
import json
import unittest
from concurrent.futures import ThreadPoolExecutor

from emulator import Emulator
from rig import BUILD, Daemon, Machine, wait_for
from test_engines import EXAMPLE, build
from test_metrics_export import free_port, get

MASTER, STANDBY = "h00000", "h00007"
CYCLES = 3


class Busy(unittest.TestCase):
    def serve(self, shape):
        self.sim = Emulator(self, shape, "--hosts", "--training", "5ms")

    def start(self, config):
        self.metrics = free_port()
        # ThreadSanitizer on a loaded machine is slow, which must not look like a sick fabric.
        self.config = (f"metrics_listen: 127.0.0.1:{self.metrics}\ncounters_interval_s: 1\n"
                       f"priority: 9\nsmp_timeout_ms: 2000\n{config}\n")
        self.daemon = Daemon(self.sim, host=MASTER, config=self.config)
        status = self.daemon.wait_until_up()
        self.links, self.hosts = status["links"], status["hosts"]

    def attempt(self, *words):
        """While cables come and go, a command may rightly be refused, but it must be answered."""
        self.assertIsInstance(json.loads(self.daemon.ctl("--json", *words).stdout), dict)

    def repairs(self, *cables):
        """The umad readers, the routing worker and the history's writer. No cable flaps."""
        for cable in cables:
            self.sim.ask("unlink", cable)
            self.daemon.wait_for_status(links=self.links - 1)
            self.sim.ask("relink", cable)
            self.daemon.wait_for_status(links=self.links)

    def reloads(self):
        """The jobs that read the files and load a plug-in, and the store's writer."""
        for cycle in range(CYCLES):
            self.daemon.config.write_text(f"{self.config}sweep_interval_s: {cycle + 1}\n")
            self.daemon.ask("reload")
            self.daemon.ask("log-level", "debug" if cycle % 2 else "info")

    def edits(self):
        """The store's writer, and the exchange of the record with a standby."""
        self.daemon.ask("partition", "add", "Default", "all=full")
        for cycle in range(CYCLES):
            self.daemon.ask("partition", "create", f"tenant{cycle}", hex(0x10 + cycle), "all=full")

    def drains(self, cable):
        """The worker for background routing."""
        for words in ("drain", cable), ("undrain", cable), ("rebalance",):
            self.attempt(*words)

    def readers(self):
        """Side jobs, which read the published view, and readers of the history."""
        for _ in range(CYCLES):
            self.attempt("verify")
            self.assertTrue(self.daemon.ask("report")["nodes"])
            self.assertTrue(self.daemon.ask("events")["events"])
            self.assertEqual(get(self.metrics)[0], 200)

    def run_together(self, *activities):
        with ThreadPoolExecutor(len(activities)) as pool:
            for future in [pool.submit(activity) for activity in activities]:
                future.result()

    def assert_settles(self, daemon, engine):
        status = daemon.wait_until_up(links=self.links, inactive_links=0)
        self.assertEqual((status["routing"]["engine"], status["drains"]), (engine, []))
        wait_for("the joins", lambda: self.sim.ask("stats")["hosts"]["joined"] == self.hosts)
        wait_for("a sound fabric", lambda: self.sim.ask("audit"))
        self.assertTrue(daemon.ask("verify")["verified"])

    def test_fat_tree_with_a_standby(self):
        self.serve("tree:2,4,3")
        self.sim.ask("unlink", "h00004")
        self.start("routing: fattree\nlmc: 1")
        # A new host has the engine count the load on every link again, in a parallel loop.
        self.sim.ask("relink", "h00004")
        self.links, self.hosts = self.links + 1, self.hosts + 1
        self.daemon.wait_until_up(hosts=self.hosts)
        standby = Daemon(self.sim, host=STANDBY, config="lmc: 1\nmaster_timeout_s: 3600\n")
        standby.wait_for_status(state="standby")
        self.run_together(lambda: self.repairs("leaf0:3", "leaf1:4", "h00003:1"),
                          lambda: self.drains("leaf2:5"), self.reloads, self.edits, self.readers)
        self.assert_settles(self.daemon, "fattree")
        self.daemon.stop()
        self.assert_settles(standby, "fattree")
        self.assertIn(f"tenant{CYCLES - 1}", standby.ctl("partition", "list").stdout)

    def test_torus(self):
        self.serve("torus:1,5,5")
        self.start("routing: general")
        self.run_together(lambda: self.repairs("sw0-3:2", "sw2-1:4"),
                          lambda: self.drains("sw3-2:3"), self.reloads, self.readers)
        self.assert_settles(self.daemon, "general")

    def test_plug_in(self):
        self.serve("tree:2,4,3")
        self.start(f"routing: {build(self.sim, EXAMPLE)}")
        self.run_together(lambda: self.repairs("leaf0:3", "leaf1:4"),
                          lambda: self.drains("leaf2:5"), self.reloads, self.readers)
        self.assert_settles(self.daemon, "plug-in")


class Offline(unittest.TestCase):
    """Reaches the parallel regions that the fabrics above do not."""

    def assert_routes(self, shape, engine):
        done = Machine(self).run(BUILD / "weftctl", "--json", "plan", shape, "--routing", engine)
        self.assertEqual(done.returncode, 0, done.stderr)
        plan = json.loads(done.stdout)
        self.assertEqual((plan["verified"], plan["engine"]), (True, engine))

    def test_a_large_tree_has_its_lids_routed_by_two_threads(self):
        self.assert_routes("tree3:2,20,2,60,1", "fattree")

    def test_two_solutions_that_are_close_are_both_finished(self):
        self.assert_routes("random:1,24,8", "general")


if __name__ == "__main__":
    unittest.main(verbosity=2)
