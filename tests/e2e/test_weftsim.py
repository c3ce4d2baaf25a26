"""weftsim as a program: its arguments, exit statuses, socket and preload library."""
import os
import shutil
import socket
import sys
import unittest

from emulator import WEFTSIM, Emulator
from rig import BUILD, HERE, Machine

TWO_ADAPTERS = """
Switch 4 "S-0000000000000010" # "edge"
[1] "H-0000000000000030"[1](31) # "big HCA-2" lid 9 4xHDR
[2] "H-0000000000000020"[1](21) # "big HCA-1" lid 7 4xHDR

Ca 1 "H-0000000000000030" # "big HCA-2"
[1](31) "S-0000000000000010"[1] # lid 9 lmc 0 "edge" lid 1 4xHDR

Ca 1 "H-0000000000000020" # "big HCA-1"
[1](21) "S-0000000000000010"[2] # lid 7 lmc 0 "edge" lid 1 4xHDR
"""


class Program(unittest.TestCase):
    def fails(self, done, status, words):
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertIn(words, done.stderr)

    def test_without_a_server(self):
        machine = Machine(self)
        (machine.dir / "precious").write_text("data")
        for status, words, argv in (
                (2, "no command", "unplug x"), (2, "usage: weftsim link", "link x"),
                (2, "needs a topology", "serve"), (2, "--hop-delay", "serve pair --hop-delay 5"),
                (2, "usage", "exec h00000"), (1, "absent.topo", "serve absent.topo"),
                (1, "no server", "stats"), (1, "no server", "exec h00000 true"),
                (1, "not a socket", "serve pair --socket precious")):
            with self.subTest(argv):
                self.fails(machine.run(WEFTSIM, "--socket", "s", *argv.split()), status, words)
        self.assertEqual((machine.dir / "precious").read_text(), "data")

    def test_refusals(self):
        sim = Emulator(self, "tree:2,2,1")
        for status, words, argv in (
                (1, "nobody", "unlink nobody"), (1, "no such cable", "unlink leaf0:4"),
                (1, "already", "link leaf0:1 leaf1:4"), (1, "which port", "flap leaf0"),
                (2, "share", "loss all 2"), (2, "COUNTER", "errors leaf0:1 Gremlins"),
                (1, "not a switch", "capacity h00000 64 32"), (1, "has no LID", "send leaf0 leaf1"),
                (2, "ATTRIBUTE", "refuse leaf0 any"), (2, "STATUS", "refuse leaf0 PortInfo 0"),
                (2, "FEATURE", "lack all sl2vl,"), (1, "not a switch", "slow-port0 h00000 1s"),
                (1, "no enhanced port 0", "port0 h00000 down"),
                (2, "sets", "slow-port0 leaf0 1s x"),
                (1, "in use", "serve pair"), (127, "cannot run", "exec h00000 ./absent")):
            with self.subTest(argv):
                self.fails(sim.weftsim(*argv.split()), status, words)
        self.assertIn('"sound": false', sim.weftsim("--json", "audit").stdout)
        self.assertEqual(sim.weftsim("exec", "leaf0", "sh", "-c", "exit 42").returncode, 42)
        self.assertEqual(sim.socket.stat().st_mode & 0o777, 0o600)

    def test_awkward_devices(self):
        sim = Emulator(self, "tree:2,2,1", "--training", "0")

        def query(*words):
            return sim.weftsim("exec", "h00000", "smpquery", "-t", "100", "-D", *words)

        def answers(*words):
            return query(*words).returncode == 0

        sim.ask("refuse", "leaf0", "PortInfo", "0x0c", "2")
        self.assertEqual([answers("portinfo", "0,1", n) for n in "12"], [True, False])
        self.assertGreater(sim.ask("stats")["refusals"], 0)
        self.assertEqual(sim.ask("stats")["most_outstanding"], 1)
        sim.ask("refuse", "leaf0", "PortInfo", "0x0c", "any", "sets")
        self.assertTrue(answers("portinfo", "0,1", "2"))
        sim.ask("port0", "leaf0", "down")
        self.assertRegex(query("portinfo", "0,1", "0").stdout, r"LinkState:\.+Down")
        self.assertTrue(answers("sl2vl", "0,1", "1"))
        sim.ask("lack", "leaf0", "vlarb,sl2vl")
        self.assertFalse(answers("sl2vl", "0,1", "1"))
        sim.ask("slow-port0", "leaf0", "1000s")
        self.assertEqual([answers("portinfo", "0,1", n) for n in "10"], [True, False])
        sim.ask("slow", "h00001", "1000s")
        self.assertFalse(answers("nodeinfo", "0,1,2"))

    def test_stray_datagrams_do_no_harm(self):
        sim = Emulator(self, "pair")
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as client:
            client.connect(str(sim.socket))
            client.send(bytes(16))
        self.assertEqual(sim.ask("stats")["gets"], {"total": 0})

    def test_shape_in_one_word_or_several(self):
        one = Emulator(self, "tree:2,3,2 --scramble --seed 5")
        several = Emulator(self, "tree:2,3,2", "--seed", "5", "--hop-delay=0", "--scramble")
        self.assertEqual(one.ask("save"), several.ask("save"))

    def test_saved_topology_has_the_changes(self):
        sim = Emulator(self, "tree:2,2,2")
        sim.ask("unlink", "spine1")
        sim.ask("describe", "h00001", "renamed")
        (sim.dir / "saved").write_text(sim.weftsim("save").stdout)
        again = Emulator(self, str(sim.dir / "saved"))
        self.assertIn("4 hosts, 6 links", again.greeting)
        self.assertIn("renamed", again.tool("ibnetdiscover"))

    def test_host_with_two_adapters(self):
        capture = Machine(self).dir / "capture"
        capture.write_text(TWO_ADAPTERS)
        sim = Emulator(self, str(capture), "--keep-lids")
        self.assertEqual(sim.tool("ibstat", "-l", host="big").split(), ["mlx5_0", "mlx5_1"])
        self.assertIn("Base lid: 9", sim.tool("ibstat", "mlx5_1", host="big"))
        self.assertIn("big HCA-1", sim.tool("smpquery", "-D", "nodedesc", "0", host="big"))
        self.assertIn("big HCA-2", sim.tool("smpquery", "-D", "nodedesc", "0,1", host="edge"))
        self.assertEqual(os.listdir(sim.dir), [sim.socket.name])

    def test_moved_installation(self):
        sim = Emulator(self, "pair")
        prefix = sim.dir / "a prefix"
        for folder in ("bin", "lib/weft"):
            (prefix / folder).mkdir(parents=True)
        argv = (shutil.copy(WEFTSIM, prefix / "bin"), "exec", "h00000", "ibstat", "-l")
        self.fails(sim.run(*argv), 1, "libweftsim.so is neither")
        (prefix / "lib/weft/libweftsim.so").write_text("cut off")
        self.fails(sim.run(*argv), 1, "cannot load")
        shutil.copy(BUILD / "libweftsim.so", prefix / "lib/weft")
        self.assertEqual(sim.run(*argv).stdout, "mlx5_0\n")

    def test_server_gone(self):
        sim = Emulator(self, "pair")
        sim.env = sim.environment("h00000")
        sim.stop()
        done = sim.run("smpquery", "-D", "nodeinfo", "0")
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("is gone", done.stderr)

    def test_system_calls(self):
        sim = Emulator(self, "pair", "--hop-delay", "0", "--agent-delay", "0")
        sim.tool(sys.executable, "-B", HERE / "umad_calls.py", WEFTSIM)


if __name__ == "__main__":
    unittest.main(verbosity=2)
