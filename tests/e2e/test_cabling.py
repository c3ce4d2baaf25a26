"""Lost parts and the expected cabling, through weftctl. The rules are tested in tests/soak."""
import os
import unittest

from emulator import Emulator
from rig import BUILD, Daemon, wait_for


class Cabling(unittest.TestCase):
    def setUp(self):
        self.sim = Emulator(self, "tree:2,3,2", "--training", "5ms")
        self.start()

    def start(self, config=""):
        self.daemon = Daemon(self.sim, host="h00000", config=config)
        self.daemon.wait_until_up()

    def await_problems(self, *kinds):
        wait_for(f"the problems {kinds}", lambda: self.daemon.problem_kinds() == list(kinds))

    def event_kinds(self, *options):
        return [event["kind"] for event in self.daemon.ask("events", *options)["events"]
                if event["kind"] != "repair"]

    def test_a_dead_leaf(self):
        before = str(self.daemon.ask("events")["last_id"])
        self.sim.ask("unlink", "leaf1")
        self.await_problems("lost-switch")
        self.assertEqual(self.event_kinds("--after", before), ["switch-gone", "problem"])

        self.daemon.stop()
        self.start()
        self.await_problems("lost-switch")
        self.assertEqual(self.daemon.ctl("health").returncode, 2)
        self.assertEqual(self.event_kinds("--node", "h00002")[:2], ["switch-gone", "problem"])
        self.assertEqual(self.event_kinds("--node", "h00004"), [])
        self.assertIn("lost-switch", self.daemon.ctl("why", "h00002").stdout)

        self.assertEqual(self.daemon.ctl("acknowledge", "leaf2").returncode, 1)
        done = self.daemon.ctl("acknowledge", "leaf[1-2]", "--reason", "sold")
        self.assertRegex(done.stdout, r"Acknowledged 1 problem:\n  lost-switch: the switch leaf1 ")
        self.assertEqual(self.daemon.ctl("health").returncode, 0)
        self.assertRegex(self.daemon.ctl("why", "h00002").stdout, "acknowledged by .*: sold")

    def test_switches_that_are_cut_off_together_are_one_event(self):
        before = str(self.daemon.ask("events")["last_id"])
        self.sim.ask("unlink", "spine1")
        self.await_problems("lost-switch")
        between = str(self.daemon.ask("events")["last_id"])
        self.sim.ask("unlink", "leaf0:3")
        self.await_problems("lost-switch")
        wait_for("the event", lambda: "switch-gone" in self.event_kinds("--after", between))
        self.assertEqual(self.event_kinds("--after", before).count("switch-gone"), 2)
        for node in ("spine0", "leaf1", "leaf2", "h00002"):
            self.assertIn("switch-gone", self.event_kinds("--after", between, "--node", node))

    def test_a_file_is_checked_before_it_is_used(self):
        capture = self.sim.dir / "as-built"
        self.daemon.config.write_text(f"expected_topology: {capture}\n")
        for make in (lambda: None, lambda: os.mkfifo(capture),
                     lambda: (capture.unlink(), capture.write_text("nonsense\n"))):
            make()
            for done in (self.sim.run(BUILD / "weftd", "--check", "--config", self.daemon.config),
                         self.daemon.ctl("reload", "--dry-run"), self.daemon.ctl("reload")):
                self.assertNotEqual(done.returncode, 0)
                self.assertRegex(done.stderr, "expected_topology: .*as-built")

        capture.write_text(self.daemon.ctl("export", "ibnetdiscover").stdout)
        self.sim.ask("link", "leaf1:5", "leaf2:5")
        wait_for("the dry run's warning",
                 lambda: "0 moved, 1 extra" in str(self.daemon.ask("reload", "--dry-run")))
        self.daemon.ask("reload")
        self.await_problems("extra-cable")

    def test_the_accepted_cabling_is_in_a_backup_and_outlasts_a_replacement(self):
        capture, backup = self.sim.dir / "as-built", self.sim.dir / "backup"
        capture.write_text(self.daemon.ctl("export", "ibnetdiscover").stdout)
        self.assertIn("Switches: 5. Cables: 12,", self.daemon.ctl("accept-cabling").stdout)
        self.daemon.ask("backup", backup)
        self.daemon.stop()

        self.sim.ask("replace", "leaf1")
        self.sim.ask("unlink", "leaf2:3")
        done = self.daemon.ctl("restore", backup, "--state-dir", self.sim.dir / "h00001/state")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.daemon = Daemon(self.sim, host="h00001")
        self.daemon.wait_until_up()
        self.await_problems("missing-cable")
        self.sim.ask("relink", "leaf2")
        self.await_problems()
        self.assertEqual(self.daemon.ask("diff", capture), {"unchanged": 12, "differences": []})


if __name__ == "__main__":
    unittest.main(verbosity=2)
