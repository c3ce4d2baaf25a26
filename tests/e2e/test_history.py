"""The history, and what goes into a bug report."""
import json
import os
import pwd
import signal
import subprocess
import unittest
from unittest import mock

from emulator import Emulator
from rig import BUILD, Daemon, end, wait_for

CABLES = 12
TRAPS_ONLY = "sweep_interval_s: 3600\n"
HOSTILE = '<script>"\n{}\x1b[31m\udcff'
KEYS = {"m_key": "a1a2a3a4a5a6a7a8", "sm_key": "b1b2b3b4b5b6b7b8", "sa_key": "c1c2c3c4c5c6c7c8"}
WITH_KEYS = "".join(f"{name}: 0x{key}\n" for name, key in KEYS.items())


def lids(daemon):
    return {node["name"]: node["end_ports"][0]["lid"]
            for node in daemon.ask("nodes")["nodes"]}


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

    def test_the_audit_trail(self):
        self.start()
        me = pwd.getpwuid(os.geteuid()).pw_name
        ask = self.daemon.ask
        with mock.patch.dict(os.environ, SUDO_USER="alice"):
            subprocess.run([BUILD / "weftctl", "--socket", self.daemon.socket, "drain", "leaf0:3",
                            "--reason", "ticket 7\n\x1b[2J"], check=True, capture_output=True)
        drain, = self.events("admin")
        self.assertEqual(drain["message"],
                         f"alice (as {me}): drain leaf0:3; reason: ticket 7\\x0a\\x1b[2J")
        self.assertEqual([drain[key] for key in ("who", "on_behalf_of", "command", "outcome")],
                         [me, "alice", "drain", "done"])
        for name, found in (("leaf0", [drain]), ("spine0", [drain]), ("leaf0:4", [])):
            self.assertEqual(self.events("admin", "--node", name), found)

        for words in (["sweep"], ["reload", "--dry-run"], ["partition", "list"], ["config"]):
            ask(*words)
        self.assertEqual(self.daemon.ctl("resume", "--reason", "x" * 401).returncode, 2)
        self.assertEqual(self.daemon.ctl("status", "--reason", "x").returncode, 2)
        self.assertEqual(self.events("admin"), [drain])

        ask("log-level", "error")
        host = ask("nodes", "h00003")["nodes"][0]["guid"]
        ask("partition", "add", "Default", "all=limited")
        ask("partition", "create", "red", "0x10", f"{host}=full", "0x1234", "--on-behalf-of", "bob")
        self.assertEqual(self.daemon.ctl("handover").returncode, 1)
        self.daemon.process.send_signal(signal.SIGHUP)
        self.await_event("reload")
        trail = self.events("admin")
        self.assertEqual([(event["command"], event["outcome"]) for event in trail[1:]],
                         [("log-level", "done"), ("partition add", "done"),
                          ("partition create", "done"), ("handover", "error"),
                          ("reload", "unconfirmed")])
        self.assertEqual(trail[3]["arguments"]["members"], [f"{host}=full", "0x1234"])
        self.assertEqual(trail[-1]["who"], "SIGHUP")
        for event in trail:
            self.assertIn(f"audit: {event['message']}\n", self.daemon.log())

        self.daemon.stop()
        self.daemon = Daemon(self.sim, host="h00000")
        self.daemon.wait_until_up()
        self.assertEqual(self.events("admin"), trail)
        for name in ("h00003", "0x1234"):
            self.assertEqual(self.events("admin", "--node", name), [trail[3]])

    def test_lids_that_change_when_subnets_are_joined(self):
        self.sim = Emulator(self, "tree:3,2,1", "--hosts", "--training", "5ms")
        self.sim.ask("unlink", "spine0")
        self.daemon = Daemon(self.sim, "--priority", "5", host="h00000")
        other = Daemon(self.sim, host="h00003")
        for daemon in (self.daemon, other):
            daemon.wait_until_up()
        before = lids(other)
        self.sim.ask("relink", "spine0")
        other.wait_for_status(state="standby")
        self.daemon.wait_until_up(links=8)
        self.daemon.ask("sweep")
        after = lids(self.daemon)
        moved = [(name, lid, after[name]) for name, lid in before.items() if after[name] != lid]
        self.assertTrue(moved)
        events = self.events("lid-change")
        self.assertCountEqual([(event["from"]["name"], event["old_lid"], event["new_lid"])
                               for event in events], moved)
        for event in events:
            self.assertIn("subnets are joined", event["cause"])
            self.assertIn(event["message"], self.daemon.log())

    def test_many_lids_that_change_are_summed_up(self):
        self.sim = Emulator(self, "tree:12,4,2", "--training", "0")
        self.daemon = Daemon(self.sim, host="h00000")
        self.daemon.wait_until_up()
        before = lids(self.daemon)
        self.assertEqual(self.events("lid-change"), [])
        self.daemon.stop()
        self.daemon = Daemon(self.sim, host="h00000", config="lmc: 2\n")
        self.daemon.wait_until_up()
        after = lids(self.daemon)
        moved = [name for name in before if before[name] != after[name]]
        summary, = self.events("lid-change")
        self.assertEqual(summary["ports"], len(moved))
        self.assertIn("lmc", summary["cause"])
        self.assertEqual(self.daemon.log().count("goes from LID"), 20)
        name = moved[-1]
        self.assertIn(f"goes from LID {before[name]} to {after[name]}\n",
                      self.daemon.ctl("events", "--node", name).stdout)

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
