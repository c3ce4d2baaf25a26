"""The history, and what goes into a bug report."""
import json
import subprocess
import unittest

from emulator import Emulator
from rig import BUILD, Daemon, end, wait_for

CABLES = 12
TRAPS_ONLY = "sweep_interval_s: 3600\n"


class History(unittest.TestCase):
    def start(self, config=""):
        self.sim = Emulator(self, "tree:2,3,2", "--hosts", "--training", "5ms")
        self.daemon = Daemon(self.sim, host="h00000", config=TRAPS_ONLY + config)
        self.daemon.wait_until_up()

    def events(self, kind, *options):
        return [event for event in self.daemon.ask("events", *options)["events"]
                if kind in ("", event["kind"])]

    def await_event(self, kind, *options):
        return wait_for(f"the event {kind}", lambda: self.events(kind, *options))[-1]

    def background(self, name, *words):
        path = self.daemon.dir / name
        with path.open("wb") as out, path.with_suffix(".err").open("wb") as errors:
            process = subprocess.Popen([BUILD / "weftctl", "--socket", self.daemon.socket, *words],
                                       stdout=out, stderr=errors)
        self.addCleanup(end, process)
        return process, path

    def test_events(self):
        self.start()
        self.assertEqual([event["kind"] for event in self.events("")][-2:], ["state", "subnet-up"])
        self.assertEqual(self.events("link-up"), [])
        _, followed = self.background("followed", "events", "--follow", "--node", "h00003")

        self.sim.ask("unlink", "leaf0:3")
        repair = self.await_event("repair")
        self.assertGreater(repair["blocks"], 0)
        self.assertGreater(repair["took_us"], 0)
        self.assertEqual(len(self.events("link-down", "--node", "leaf0:3")), 1)
        self.assertEqual(self.events("", "--node", "leaf0:1"), [])
        self.sim.ask("relink", "leaf0")
        self.await_event("link-up", "--node", "leaf0")

        self.sim.ask("unlink", "spine1")
        self.await_event("switch-gone", "--node", "spine1")
        self.sim.ask("relink", "spine1")
        self.await_event("switch-up", "--node", "spine1")

        self.sim.ask("unlink", "h00003")
        lost = self.await_event("link-down", "--node", "h00003")
        self.assertEqual((lost["from"]["name"], lost["from"]["port"]), ("leaf1", 2))
        wait_for("the followed event", lambda: lost["message"] in followed.read_text())
        self.assertEqual(len(followed.read_text().splitlines()), 2)

        self.daemon.config.write_text("nonsense: 1\n")
        self.assertEqual(self.daemon.ctl("reload").returncode, 1)
        self.daemon.config.write_text(TRAPS_ONLY)
        self.daemon.ask("reload")
        self.assertEqual(self.events("resolved")[-1]["problem"], "reload-refused")
        self.assertEqual(len(self.events("reload", "--since", "1h")), 1)
        self.assertEqual(self.events("", "--since", "0s"), [])

        self.daemon.stop()
        self.daemon = Daemon(self.sim, host="h00000")
        self.daemon.wait_until_up(links=CABLES - 1)
        for name in ("H00003", "h00003:1", lost["to"]["guid"]):
            self.assertEqual(self.events("", "--node", name), [lost])
        for option, value in (("--node", "h0000"), ("--since", "5")):
            refusal = self.daemon.ctl("--json", "events", option, value)
            self.assertEqual(refusal.returncode, 1)
            self.assertIn(value, json.loads(refusal.stdout)["error"])


if __name__ == "__main__":
    unittest.main()
