"""drain, undrain, port and led, on weftsim."""
import unittest

from emulator import Emulator
from rig import Daemon, wait_for

CABLES = 12
EVIL = '<script>"\n{}\x1b[31m\udcff'


class Steering(unittest.TestCase):
    def setUp(self):
        self.sim = Emulator(self, "tree:2,3,2", "--hosts", "--training", "5ms")
        self.daemon = self.start()
        self.daemon.wait_until_up()

    def start(self):
        return Daemon(self.sim, host="h00000")

    def refusal(self, *words):
        done = self.daemon.ctl(*words)
        self.assertEqual(done.returncode, 1, done.stdout)
        return done.stderr

    def bandwidth(self):
        return self.daemon.ask("verify")["random_bandwidth"]

    def drained(self, daemon):
        return [(drain["name"], drain["port"], drain["present"])
                for drain in daemon.ask("status")["drains"]]

    def assert_hosts_talk(self):
        for source in range(0, 6, 2):
            receivers = self.sim.ask("send", f"h{source:05}", "broadcast")["receivers"]
            self.assertEqual(sum(r["copies"] for r in receivers if r["name"] != f"h{source:05}"), 5)
            for target in ((source + 2) % 6, (source + 3) % 6):
                self.assertTrue(self.sim.ask("send", f"h{source:05}", f"h{target:05}")["receivers"])

    def test_drain_outlasts_absence_and_restart(self):
        wait_for("the joins", lambda: self.assert_hosts_talk() or True)
        before = self.bandwidth()
        self.assertIn("cut off h00002:1, h00003:1", self.refusal("drain", "leaf1"))
        self.assertIn("cut off h00005:1", self.refusal("drain", "h00005:1"))
        self.assertIn("no switch", self.refusal("drain", "h00005"))
        self.assertIn("not drained", self.refusal("undrain", "spine0"))
        self.assertIn("safe to pull", self.daemon.ctl("drain", "spine0").stdout)
        self.assertIn("drained already", self.refusal("drain", "spine1"))
        self.daemon.stop()
        self.sim.ask("unlink", "spine0")
        self.assert_hosts_talk()

        self.daemon = self.start()
        self.daemon.wait_until_up()
        self.assertEqual(self.drained(self.daemon), [("spine0", 0, False)])
        self.assertIn("Drained   spine0 (absent)", self.daemon.ctl("status").stdout)
        self.sim.ask("relink", "spine0")
        self.daemon.wait_until_up(links=CABLES, inactive_links=0)
        self.assertLess(self.bandwidth(), before)
        self.assertEqual(self.daemon.ask("undrain", "spine0")["drains"], [])
        self.assertEqual(self.bandwidth(), before)

    def test_undrain_finds_the_old_switch_when_a_new_one_has_its_name(self):
        self.daemon.ask("drain", "spine0")
        self.sim.ask("unlink", "spine0")
        self.sim.ask("describe", "spine1", "spine0")
        self.daemon.ask("sweep")
        self.assertEqual(self.daemon.ask("undrain", "spine0")["drains"], [])

    def test_drained_cable_outlasts_a_takeover(self):
        standby = Daemon(self.sim, host="h00004")
        standby.wait_for_status(state="standby")
        self.assertIn("not master", standby.ctl("drain", "spine0").stderr)
        peer = self.daemon.ask("drain", "leaf1:3")["drained"]["peer"]
        wait_for("the copy", lambda: self.drained(standby) == [("leaf1", 3, True)])
        self.daemon.stop()
        standby.wait_until_up()
        self.assertEqual(standby.ask("undrain", f"{peer['name']}:{peer['port']}")["drains"], [])

    def test_description_harms_no_output(self):
        guid = self.daemon.ask("drain", "spine0")["drained"]["guid"]
        self.daemon.ask("undrain", guid)
        self.sim.ask("describe", "spine0", EVIL)
        self.daemon.ask("sweep")
        for words in (("drain", guid), ("drain",), ("status",), ("led", "on", guid),
                      ("port", "enable", guid + ":1")):
            text = self.daemon.ctl(*words).stdout
            self.assertIn("<script>", text)
            self.assertRegex(text, r"\A[ -~\n]*\Z")
            self.assertNotIn("\n{}", text)
        self.daemon.stop()
        self.assertEqual(self.start().wait_until_up()["drains"][0]["guid"], guid)

    def test_an_unanswered_disable_is_listed_and_completed(self):
        self.sim.ask("mute", "spine0")
        self.assertIn("is listed as disabled", self.refusal("port", "disable", "spine0:1"))
        self.assertEqual([(port["name"], port["port"]) for port in
                          self.daemon.ask("status")["disabled"]], [("spine0", 1)])
        self.sim.ask("unmute", "spine0")
        status = self.daemon.wait_until_up(links=CABLES - 1, problems=[])
        self.assertEqual(len(status["disabled"]), 1)
        self.daemon.ask("port", "enable", "spine0:1")
        self.daemon.wait_until_up(links=CABLES, disabled=[])

    def test_a_mute_switchs_cable_is_disabled_at_its_other_end(self):
        self.sim.ask("mute", "spine0")
        wait_for("the problem", lambda: self.daemon.ctl("sweep")
                 and "mute-node" in self.daemon.problem_kinds())
        self.daemon.ctl("sweep")
        self.assertEqual(self.daemon.ask("port", "disable", "spine0:2")["place"]["name"], "leaf1")

    def test_several_drains_are_judged_together(self):
        self.assertIn("and the 1 more", self.refusal("drain", "spine[0-1]"))
        self.assertIn("nowhere", self.refusal("drain", "spine0", "nowhere"))
        self.assertEqual(self.drained(self.daemon), [])
        # The second word names the first cable again, by its other end.
        answer = self.daemon.ask("drain", "leaf[0-2]:3", "spine0:1", "--reason", "ticket 7",
                                 "--on-behalf-of", "alice")
        self.assertEqual([(drain["name"], drain["port"]) for drain in answer["named"]],
                         [("leaf0", 3), ("leaf1", 3), ("leaf2", 3)])
        self.daemon.ask("drain", "leaf1:3")
        self.daemon.stop()
        self.daemon = self.start()
        self.assertEqual(self.daemon.wait_until_up()["drains"], answer["drains"])
        for words in (["status"], ["drain"]):
            self.assertRegex(self.daemon.ctl(*words).stdout, r"leaf2:3.*alice \(as .*ticket 7")
        self.assertIn("leaf0:4 is not drained", self.refusal("undrain", "leaf0:3", "leaf0:4"))
        self.assertEqual(len(self.daemon.ask("undrain", "leaf1:3")["drains"]), 2)
        self.assertEqual(self.daemon.ask("undrain", "leaf[0-2]:3")["drains"], [])

    def test_several_ports_and_leds(self):
        self.assertIn("nothing was changed", self.refusal("port", "disable", "leaf1:3", "leaf1:4"))
        self.assertEqual(self.daemon.ask("status")["disabled"], [])
        self.daemon.ask("port", "disable", "leaf[1-2]:3", "h00001", "--reason", "crushed")
        status = self.daemon.wait_until_up(links=CABLES - 3)
        self.assertEqual([port["reason"] for port in status["disabled"]], ["crushed"] * 3)
        ports = self.daemon.ask("port", "enable", "leaf[1-2]:3", "h00001")["ports"]
        self.assertEqual([port["still_down"] for port in ports], [None] * 3)
        self.daemon.wait_until_up(links=CABLES, disabled=[])
        self.assertEqual(self.daemon.ctl("led", "on", "leaf[0-2]").stdout.count("is on"), 3)
        self.assertEqual(self.sim.ask("stats")["sets"]["LedInfo"], 3)

    def test_a_new_master_enables_a_cable_by_its_other_end(self):
        self.daemon.ask("port", "disable", "leaf1:3")
        standby = Daemon(self.sim, host="h00004")
        wait_for("the copy", lambda: standby.ask("status")["disabled"])
        self.daemon.stop()
        standby.wait_until_up()
        self.assertIn("leaf1:3, which leads to spine0:2, is enabled.\n",
                      standby.ctl("port", "enable", "spine0:2").stdout)
        standby.wait_until_up(links=CABLES, disabled=[])

    def test_ports_and_leds(self):
        for verb in ("disable", "reset"):
            self.assertIn("only path", self.refusal("port", verb, "h00000"))
        self.assertEqual(self.daemon.ask("port", "disable", "h00005")["place"]["name"], "leaf2")
        self.daemon.ask("port", "disable", "leaf1:3")
        self.assertEqual(self.daemon.ask("status")["lost_links"], 0)
        self.assertIn("only path to leaf1", self.refusal("port", "disable", "leaf1:4"))
        # weftd must disable the end of the cable that it can still reach, to enable it again.
        place = self.daemon.ask("port", "disable", "leaf1:4", "--force")["place"]
        self.assertEqual(place["name"], "spine1")
        self.daemon.ask("sweep")
        self.daemon.wait_for_status(hosts=3, problems=[])
        self.daemon.ask("port", "enable", "leaf1:4")
        self.daemon.wait_until_up(hosts=5)
        self.daemon.ask("port", "enable", "leaf1:3")
        self.daemon.ask("port", "enable", "h00005")
        for _ in range(3):
            self.daemon.wait_until_up(links=CABLES, inactive_links=0)
            self.daemon.ask("port", "reset", "leaf2:3")
        self.daemon.wait_until_up(links=CABLES, inactive_links=0, problems=[])
        self.assertNotIn("has gone down", self.daemon.log())
        self.assertIn("LED of leaf2 is on", self.daemon.ctl("led", "on", "leaf2").stdout)
        self.daemon.ask("led", "off", "h00003")
        stats = self.sim.ask("stats")
        self.assertEqual((stats["sets"]["LedInfo"], stats["rejected_sets"]["value"]), (2, 0))


if __name__ == "__main__":
    unittest.main(verbosity=2)
