"""The history, and what goes into a bug report."""
import json
import subprocess
import unittest

from emulator import Emulator
from rig import BUILD, Daemon, end, wait_for

CABLES = 12
TRAPS_ONLY = "sweep_interval_s: 3600\n"
HOSTILE = '<script>"\n{}\x1b[31m\udcff'
KEYS = {"m_key": "a1a2a3a4a5a6a7a8", "sm_key": "b1b2b3b4b5b6b7b8", "sa_key": "c1c2c3c4c5c6c7c8"}
WITH_KEYS = "".join(f"{name}: 0x{key}\n" for name, key in KEYS.items())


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
        self.assertEqual(self.events("", "--after", str(lost["id"] - 1))[0], lost)
        self.assertEqual(self.events("", "--after", "99999"), [])

        self.daemon.stop()
        self.daemon = Daemon(self.sim, host="h00000")
        self.daemon.wait_until_up(links=CABLES - 1)
        for name in ("H00003", "h00003:1", lost["to"]["guid"]):
            self.assertEqual(self.events("", "--node", name), [lost])
        for option, value, status in (("--node", "h0000", 1), ("--since", "5", 2)):
            refusal = self.daemon.ctl("--json", "events", option, value)
            self.assertEqual(refusal.returncode, status)
            self.assertIn(value, json.loads(refusal.stdout)["error"])

    def test_a_file_that_cannot_be_used(self):
        self.start()
        self.daemon.stop()
        file = self.daemon.dir / "state" / "history.db"
        file.unlink()
        file.mkdir()
        self.daemon = Daemon(self.sim, host="h00000")
        wait_for("the problem", lambda: "store" in self.daemon.problem_kinds())
        self.assertIn("events are not being saved", self.daemon.ctl("status").stdout)
        self.await_event("subnet-up")

    def test_trace(self):
        self.start(WITH_KEYS)
        capture = self.daemon.dir / "mads.pcap"
        tracer, summary = self.background("summary", "--json", "trace", capture)
        wait_for("the capture", lambda: capture.exists() and capture.stat().st_size)
        self.daemon.ask("sweep")
        for record in ("PIR", "SMIR", "NR"):
            self.sim.tool("saquery", "--smkey", "0x" + KEYS["sa_key"], record, host="h00003")
        tracer.terminate()
        self.assertEqual(tracer.wait(), 0)

        for key in KEYS.values():
            self.assertNotIn(bytes.fromhex(key), capture.read_bytes())
        rows = self.sim.run("tshark", "-n", "-r", capture).stdout.splitlines()
        self.assertEqual(json.loads(summary.read_text()), {"packets": len(rows), "lost": 0})
        self.assertEqual([row for row in rows if "InfiniBand" not in row or "Malformed" in row], [])
        for packet in ("SubnGet(PortInfo)", "SubnGetResp(NodeInfo)", "Resp(PortInfoRecord)"):
            self.assertIn(packet, "".join(rows))
        self.assertIn("File exists", self.daemon.ctl("trace", capture).stderr)

    def test_bundle_and_log_level(self):
        self.start(WITH_KEYS)
        self.assertEqual(self.daemon.ctl("log-level").stdout, "info\n")
        self.assertEqual(self.daemon.ctl("log-level", "loud").returncode, 2)
        self.assertEqual(self.daemon.ask("log-level", "DEBUG"), {"level": "debug"})
        self.daemon.ask("sweep")
        self.assertIn("swept:", self.daemon.log())

        self.sim.ask("describe", "h00004", HOSTILE)
        self.daemon.ask("sweep")
        self.sim.ask("unlink", "leaf2:1")
        self.assertIn("<script>", self.await_event("link-down")["to"]["name"])
        self.assertRegex(self.daemon.ctl("events").stdout, r"\A(TIME.*\n)(\d{4}-[ -~]*\n)+\Z")
        self.sim.ask("relink", "leaf2")
        self.daemon.wait_until_up(links=CABLES)

        path = self.daemon.dir / "bundle.json"
        self.sim.tool(BUILD / "weftctl", "--socket", self.daemon.socket, "support-bundle", path)
        bundle = json.loads(path.read_text())
        self.assertEqual(bundle["missing"], {})
        self.assertIn("leaf2", bundle["topology"])
        self.assertEqual(len(bundle["links"]["links"]), CABLES)
        self.assertIn("sweep_interval_s: 3600", bundle["config"]["lines"])
        self.assertEqual(bundle["local_ports"][0]["guid"], bundle["status"]["guid"])
        for key in KEYS.values():
            self.assertNotIn(key, path.read_text().lower())


if __name__ == "__main__":
    unittest.main(verbosity=2)
