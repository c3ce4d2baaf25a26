"""status, health, why and path on weftsim, with faults that an operator meets."""
import re
import unittest

from emulator import Emulator
from rig import BUILD, Daemon, Machine, wait_for

HOSTILE = '<script>"\n{}|x=1\x1b[2J\udcff'
TENANTS = """
qos: {}
partitions:
  - {name: Default, pkey: 0x7fff, members: [all=limited]}
  - {name: red, pkey: 0x10, sl: 1, members: [near=full, far=full]}
"""


class Explain(unittest.TestCase):
    def start(self, config=""):
        self.daemon = Daemon(self.sim, host="h00000", config=config)
        self.daemon.wait_until_up()

    def why(self, name, kind):
        def probe():
            return any(finding["kind"] == kind
                       for finding in self.daemon.ask("why", name)["nodes"][0]["findings"])
        wait_for(f"{kind} at {name}", probe)
        return self.daemon.ctl("why", name).stdout

    def health(self, code):
        done = self.daemon.ctl("health")
        self.assertEqual(done.returncode, code, done.stdout)
        self.assertRegex(done.stdout, r"\AWEFT [A-Z]+ - [ -{}~]+ \|( \w+=\d+)+\n[ -{}~\n]*\Z")
        return done.stdout

    def test_faults(self):
        self.sim = Emulator(self, "tree:2,3,2", "--hosts", "--training", "5ms")
        self.sim.ask("describe", "h00003", HOSTILE)
        self.start("ipoib_rate: 40\n")
        self.health(0)
        self.assertIn("nothing is wrong", self.daemon.ctl("why", "h00005").stdout)

        self.sim.ask("unlink", "h00005")
        self.assertRegex(self.why("h00005", "no-link"), r"Last seen \d+ s ago .* leaf2:2\n")
        self.assertRegex(self.daemon.ctl("status").stdout, r"Lost +1 link, .*h00005:1")
        done = self.daemon.ctl("path", "h00000", "h00005")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stdout, "No path: h00005:1 .* has no link")

        self.sim.ask("degrade", "leaf0:3")
        self.assertIn("runs at 1x", self.why("leaf0:3", "degraded-link"))
        self.daemon.wait_until_up()
        self.health(1)

        hostile = self.daemon.ask("links", "leaf1:2")["links"][0]["to"]["guid"]
        self.sim.ask("degrade", "leaf1:2")
        self.assertRegex(self.why(hostile, "join-refused"), r"\A[ -~\n]+\Z")
        self.assertIn("CRITICAL - 3 problems; join-refused: <script>",
                      wait_for("the refusal", lambda: self.health(2)))

        self.daemon.stop()
        self.start()
        self.assertRegex(self.daemon.ctl("why", "h00005").stdout, "Last seen .*leaf2:2")
        self.assertEqual(self.daemon.ctl("why", "h00099").returncode, 1)

    def test_path_agrees_with_the_sa(self):
        self.sim = Emulator(self, "tree:2,3,2", "--training", "5ms")
        self.sim.ask("degrade", "h00004:1")
        self.start()
        guids = [self.daemon.ask("nodes", host)["nodes"][0]["guid"]
                 for host in ("h00001", "h00004")]
        (self.sim.dir / "names").write_text('{} "near"\n{} "far"\n'.format(*guids))
        self.daemon.config.write_text(f"node_name_map: {self.sim.dir}/names\n{TENANTS}")
        self.daemon.ask("reload")
        self.daemon.ask("sweep")

        path = self.daemon.ask("path", "near", "far")
        ends = f"{path['from']['lid']}:{path['to']['lid']}"
        said = self.sim.tool("saquery", "-p", "--src-to-dst", ends, host="h00001")
        record = {key: int(value, 0) for key, value in re.findall(r"(\w+)\.+(0x\w+)\n", said)}
        self.assertEqual(path["partition"], {"name": "red", "pkey": f"{record['pkey']:#06x}"})
        self.assertEqual((path["sl"], path["mtu"]), (record["sl"], 128 << (record["mtu"] & 63)))
        rates = {3: 8000, 6: 16000, 7: 32000, 11: 13636, 15: 25000, 20: 50000, 16: 100000}
        self.assertEqual(path["rate_mbps"], rates[record["rate"] & 63])
        self.assertEqual([hop["lanes"] for hop in path["hops"]], [4, 4, 4, 1])
        table = self.sim.tool("smpquery", "sl2vl", path["from"]["lid"])
        self.assertEqual(path["hops"][0]["vl"], int(table.splitlines()[-1].split("|")[2]))
        self.assertIn("no partition joins", self.daemon.ctl("path", "near", "h00002").stdout)
        self.why("h00002", "no-partition")

    def test_health_without_a_daemon(self):
        machine = Machine(self)
        done = machine.run(BUILD / "weftctl", "--socket", machine.dir / "none", "health")
        self.assertEqual(done.returncode, 3)
        self.assertRegex(done.stdout, r"\AWEFT UNKNOWN - .*\n\Z")


if __name__ == "__main__":
    unittest.main(verbosity=2)
