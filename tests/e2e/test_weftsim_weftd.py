"""Managers and infiniband-diags on weftsim, with hosts that join as Linux does."""
import unittest

from emulator import Emulator
from rig import Daemon, needs, wait_for

HOSTS, CABLES = 6, 12
# With no light sweep during the test, only a trap can lead to a repair.
TRAPS_ONLY = "sweep_interval_s: 3600\n"


class Managed(unittest.TestCase):
    def serve(self, *devices):
        self.sim = Emulator(self, "tree:2,3,2", "--hosts", "--training", "5ms", devices=devices)

    def start(self, **options):
        return Daemon(self.sim, host="h00000", **options)

    def port(self, host):
        (receiver,) = self.sim.ask("send", "h00001", host)["receivers"]
        return receiver

    def wait_until_sound(self, hosts=HOSTS):
        def probe():
            assert self.sim.ask("stats")["hosts"]["joined"] == hosts
            self.sim.ask("audit")
            receivers = self.sim.ask("send", "h00001", "broadcast")["receivers"]
            copies = [port["copies"] for port in receivers if port["name"] != "h00001"]
            return copies == [1] * (hosts - 1)
        wait_for("a sound fabric", probe)
        stats = self.sim.ask("stats")
        self.assertEqual(stats["rejected_sets"]["value"], 0, stats)
        self.assertEqual(stats["hosts"]["wrong_answers"], 0, stats)

    def test_diagnostics(self):
        self.serve()
        self.start().wait_until_up()
        self.wait_until_sound()
        far = self.port("h00005")
        self.assertEqual(far["name"], "h00005")
        self.assertIn("SMINFO_MASTER", self.sim.tool("sminfo", host="h00003"))
        self.assertEqual(self.sim.tool("iblinkinfo").count("Active/"), 2 * CABLES)
        self.assertIn("spine", self.sim.tool("ibtracert", self.port("h00000")["lid"], far["lid"]))
        self.assertIn("ff12:401b:ffff::ffff:ffff", self.sim.tool("saquery", "-g", host="h00003"))
        self.sim.ask("errors", "h00005", "SymbolErrorCounter", "17")
        self.assertRegex(self.sim.tool("perfquery", far["lid"]), r"SymbolErrorCounter:\.+17\n")
        self.assertGreater(self.sim.ask("stats", "reset")["sets"]["PortInfo"], HOSTS)
        self.assertEqual(self.sim.ask("stats")["sets"]["total"], 0)

    def test_cable_pulled_and_switch_rebooted(self):
        self.serve()
        daemon = self.start(config=TRAPS_ONLY)
        daemon.wait_until_up()
        self.sim.ask("unlink", "leaf0:3")
        daemon.wait_until_up(links=CABLES - 1)
        self.wait_until_sound()
        self.sim.ask("relink", "leaf0")
        self.sim.ask("reboot", "leaf2", "20ms")
        daemon.wait_until_up(links=CABLES)
        self.wait_until_sound()

    def test_audit_says_what_it_covered(self):
        self.serve()
        daemon = self.start()
        daemon.wait_until_up()
        self.wait_until_sound()
        self.assertRegex(self.sim.weftsim("audit").stdout,
                         "^sound: .*\ncovered: 5 of 5 switches, 6 of 6 hosts\n$")
        self.sim.ask("unlink", "h00005")
        daemon.wait_until_up(links=CABLES - 1)
        covered = self.sim.ask("audit")["covered"]
        self.assertEqual((covered["whole"], covered["hosts"], covered["all_hosts"]), (False, 5, 6))
        self.sim.ask("unlink", "h00000")
        self.assertRegex(self.sim.weftsim("audit").stdout,
                         "^only a part .*\ncovered: 0 of 5 switches, 1 of 6 hosts\n$")

    def test_added_nodes_come_up_and_their_hosts_join(self):
        self.serve()
        daemon = self.start(config=TRAPS_ONLY)
        daemon.wait_until_up()
        self.assertEqual(self.sim.ask("add-rack", "leaf1", "leaf3", "new")["hosts"], 2)
        self.assertEqual(int(self.sim.ask("add", "switch", "top", "40", "0x77")["guid"], 16), 0x77)
        self.sim.ask("add", "adapter", "gpu HCA-1", "2")
        self.sim.ask("link", "top:40", "leaf3:5")
        self.sim.ask("link", "top:1", "gpu:2")
        daemon.wait_until_up(switches=7, links=CABLES + 6)
        self.wait_until_sound(HOSTS + 3)
        self.assertEqual(daemon.problem_kinds(), [])
        self.assertIn("SMINFO_MASTER", self.sim.tool("sminfo", host="new02"))
        self.assertTrue(self.sim.ask("audit")["covered"]["whole"])

    def test_a_rack_numbers_its_hosts_in_turn(self):
        self.serve()
        self.sim.ask("describe", "h00002", "Some Aggregation Node")
        self.assertEqual(self.sim.ask("add-rack", "leaf1", "leaf3", "new")["hosts"], 1)
        saved = self.sim.weftsim("save").stdout
        self.assertEqual([saved.count(f'# "{name}"\n')
                          for name in ("new01", "new02", "Some Aggregation Node")], [1, 0, 2])

    def test_a_replaced_node_keeps_its_name_and_cables_but_not_its_faults(self):
        self.serve()
        daemon = self.start(config=TRAPS_ONLY)
        daemon.wait_until_up()
        old = self.port("h00005")["guid"]
        self.sim.ask("mute", "h00005")
        self.sim.ask("replace", "h00005", "0x500")
        self.sim.ask("unlink", "leaf1:3")
        leaf = self.sim.ask("replace", "leaf1")["guid"]
        wait_for("the new leaf", lambda: daemon.ask("nodes", leaf))
        daemon.wait_until_up(switches=5, links=CABLES - 1)
        self.sim.ask("relink", "leaf1")
        daemon.wait_until_up(links=CABLES)
        self.wait_until_sound()
        self.assertEqual(int(self.port("h00005")["guid"], 16), 0x501)
        self.assertTrue(self.sim.ask("audit")["covered"]["whole"])
        self.assertEqual(self.sim.weftsim("save").stdout.count("\nSwitch"), 5)
        self.assertIn("has been replaced", self.sim.weftsim("reboot", old).stderr)

    def test_what_cannot_be_added_changes_nothing(self):
        self.serve()
        self.sim.ask("link", "spine1:4", "leaf0:5")
        self.sim.ask("unlink", "spine1:4")
        before = self.sim.weftsim("save").stdout
        for status, words, complaint in (
                (1, "add-rack leaf1 leaf3 new", "spine1 .* has too few free ports"),
                (1, "add-rack h00001 leaf3 new", "is not a switch"),
                (1, "add adapter x 1 0x0002c9030000000f", "is in use"),
                (1, "replace leaf0 0x0002c90300000011", "is in use"),
                (2, "add router x 1", "a switch or an adapter"), (2, "add switch x 255", "PORTS"),
                (2, f"add switch {'x' * 65} 2", "1 to 64 bytes")):
            done = self.sim.weftsim(*words.split())
            self.assertEqual(done.returncode, status, words)
            self.assertRegex(done.stderr, complaint)
        self.assertEqual(self.sim.weftsim("save").stdout, before)

    def test_loss_confined_to_one_attribute(self):
        self.serve()
        self.sim.ask("loss", "leaf0", "100%")
        self.sim.ask("only", "leaf0", "PortInfo")
        self.assertIn("leaf0", self.sim.tool("smpquery", "-D", "nodedesc", "0,1"))
        self.assertRaises(AssertionError, self.sim.tool, *"smpquery -t 9 -D portinfo 0,1".split())

    def test_second_manager_on_the_port_is_refused(self):
        self.serve()
        first = self.start()
        first.wait_until_up()
        second = Daemon(self.sim, host=self.port("h00000")["guid"])
        self.assertEqual(second.exit_status(), 1)
        self.assertIn("another", second.log())
        first.wait_until_up()

    def test_ethernet_first(self):
        self.serve("--ethernet-first")
        self.assertIn("Ethernet", self.sim.tool("ibstat", "mlx5_0"))
        daemon = self.start()
        daemon.wait_until_up()
        self.assertIn("mlx5_1:1", daemon.log())

    def test_split_smi_and_gsi(self):
        self.serve("--split")
        daemon = self.start()
        self.wait_until_sound()
        self.assertIn("smi0:1", daemon.log())

    def test_device_removed_and_restored(self):
        self.serve()
        daemon = self.start()
        daemon.wait_until_up()
        self.sim.ask("remove", "h00000")
        daemon.wait_for_status(subnet_up=False)
        self.sim.ask("restore", "h00000")
        daemon.wait_until_up()
        self.wait_until_sound()

    def test_late_link(self):
        self.serve()
        self.sim.ask("unlink", "h00000")
        daemon = self.start()
        wait_for("the complaint", lambda: "no link" in daemon.log())
        self.sim.ask("relink", "h00000")
        daemon.wait_until_up(hosts=HOSTS)

    @needs("opensm")
    def test_opensm(self):
        self.serve()
        self.sim.start_opensm("h00000")
        self.wait_until_sound()
        self.assertNotIn("ERR", (self.sim.dir / "opensm.log").read_text())


if __name__ == "__main__":
    unittest.main(verbosity=2)
