"""weftctl query and set on weftsim, compared with what infiniband-diags print."""
import json
import re
import unittest

from emulator import Emulator
from rig import BUILD, Daemon, Machine

HOST, KEY = "h00000", "0x5ec2e75ec2e7beef"
XDR = {"LinkSpeedExtActive2", "LinkSpeedExtSupported2", "LinkSpeedExtEnabled2"}
TRAFFIC = ("PortXmitData", "PortRcvData", "PortXmitPkts", "PortRcvPkts", "PortUnicastXmitPkts",
           "PortUnicastRcvPkts")
STORAGE = """
Switch 4 "S-0000000000000010" # "edge"
[1] "H-0000000000000030"[1](31) # "storage" lid 9 4xHDR
[2] "H-0000000000000020"[1](21) # "h00000" lid 7 4xHDR

Ca 1 "H-0000000000000030" # "storage"
[1](31) "S-0000000000000010"[1] # lid 9 lmc 0 "edge" lid 1 4xHDR

Ca 1 "H-0000000000000020" # "h00000"
[1](21) "S-0000000000000010"[2] # lid 7 lmc 0 "edge" lid 1 4xHDR
"""


def diag_fields(text):
    pairs = re.findall(r"^(\w+):\.*(.*(?:\n\t.*)*)", text, re.MULTILINE)
    return {name: " ".join(value.split()) for name, value in pairs}


class Query(unittest.TestCase):
    def serve(self, *fabric, devices=()):
        self.sim = Emulator(self, *fabric, devices=devices)
        self.env = self.sim.environment(HOST)
        self.sim.environment = lambda host: self.env
        self.socket = self.sim.dir / "absent"

    def manage(self):
        daemon = Daemon(self.sim, host=HOST)
        daemon.wait_until_up()
        self.socket = daemon.socket
        return {node["name"]: node["end_ports"][0]["lid"] for node in daemon.ask("nodes")["nodes"]}

    def ctl(self, words):
        done = self.sim.run(BUILD / "weftctl", "--socket", self.socket, *words.split(), host=HOST)
        self.assertNotIn(KEY[2:], done.stdout + done.stderr)
        return done

    def ask(self, words):
        done = self.ctl("--json " + words)
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout)

    def texts(self, words):
        return {name: field["text"] for name, field in self.ask(words)["fields"].items()}

    def diag(self, words):
        done = self.sim.run(*words.split(), host=HOST)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def agree(self, ours, theirs):
        """Asserts that both commands print the same fields, and returns how many there are."""
        got, wanted = self.texts("query " + ours), diag_fields(self.diag(theirs))
        for name in XDR - set(wanted) | {"Mkey"}:
            got.pop(name, None)
        # perfquery also prints counters that the agent says it does not keep.
        for name in {"Mkey"} | {"QP1Dropped"} - set(got):
            wanted.pop(name, None)
        # The queries are traffic too, so the counters of a port on their route rise between them.
        moved = [name for name in TRAFFIC if got.get(name) != wanted.get(name)]
        later = self.texts("query " + ours) if moved else {}
        for name in moved:
            self.assertTrue(int(got[name]) < int(wanted[name]) < int(later[name]), name)
            wanted[name] = got[name]
        self.assertEqual(got, wanted, ours)
        self.assertGreater(len(got), 3)
        return len(got)

    def fails(self, words, status, message):
        done = self.ctl(words)
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertIn(message, done.stderr)

    def test_beside_a_manager(self):
        self.serve("tree:2,2,1", "--training", "5ms")
        lids = self.manage()
        leaf, host = lids["leaf0"], lids["h00003"]
        self.sim.ask("errors", "leaf0:2", "SymbolErrorCounter", "7")
        self.sim.ask("errors", "leaf0:2", "PortXmitWait", "9")
        self.sim.ask("errors", "leaf0:2", "PortRcvData", "5000000000")
        for ours, theirs in (
                (f"NodeInfo {host}", f"smpquery nodeinfo {host}"),
                ("NodeInfo 0,1,3", "smpquery -D nodeinfo 0,1,3"),
                (f"NodeInfo {leaf},3", f"smpquery -c nodeinfo {leaf} 0,3"),
                ("switchinfo leaf0", f"smpquery switchinfo {leaf}"),
                ("PortInfo leaf0:3", f"smpquery -x portinfo {leaf} 3"),
                (f"PortInfo {host} 1", f"smpquery -x portinfo {host} 1"),
                (f"mepi {leaf} 1", f"smpquery mepi {leaf} 1"),
                (f"PortCounters {leaf} 2", f"perfquery {leaf} 2"),
                (f"PortCounters {host} 1", f"perfquery {host} 1"),
                (f"PortCountersExtended {host} 1", f"perfquery -x {host} 1"),
                (f"PortCountersExtended {leaf}:2", f"perfquery -x {leaf} 2")):
            self.agree(ours, theirs)
        table = self.texts("query lft leaf0")
        routes = re.findall(r"^0x(\w{4}) (\d+)", self.diag(f"ibroute -n {leaf}"), re.MULTILINE)
        self.assertEqual({f"Lid{int(lid, 16)}": str(int(port)) for lid, port in routes},
                         {name: port for name, port in table.items() if port != "255"})
        self.assertEqual(list(self.texts(f"query P_KeyTable {host}").values()),
                         re.findall(r"0x\w{4}", self.diag(f"smpquery pkeys {host}"))[:32])
        self.assertEqual(self.texts(f"query SMInfo {lids[HOST]}")["SmInfoKey"], "set")

        local = self.ask("query local")
        self.assertEqual((local["state"], local["lid"], local["sm_lid"], local["pkeys"][0]["pkey"]),
                         ("Active", lids[HOST], lids[HOST], "0xffff"))
        self.assertIn(local["gid"], self.diag("ibaddr"))

        after = self.texts("set PortCounters leaf0:2 PortXmitWait=0")
        self.assertEqual((after["PortXmitWait"], after["SymbolErrorCounter"]), ("0", "7"))
        before = diag_fields(self.diag(f"smpquery portinfo {leaf} 2"))
        self.ask("set PortInfo leaf0:2 HoqLife=9")
        self.assertEqual(diag_fields(self.diag(f"smpquery portinfo {leaf} 2")),
                         before | {"HoqLife": "9"})
        self.fails("query SwitchInfo h00003", 1, "unsupported attribute")
        self.fails("set PortInfo h00003 2 HoqLife=1", 1, "its own LID or cable")

    def test_without_a_manager(self):
        self.serve("tree:2,2,1")
        self.sim.run(BUILD / "weftsim", "describe", "leaf0", '<script>"\n{}\x1b[2J\udcff')
        self.assertEqual(self.ctl("query nodedesc 0,1").stdout.split(),
                         ["NodeDescription", r'<script>"\x0a{}\x1b[2J\xff'])
        self.assertEqual(self.texts("set led 0,1 LedMask=1"), {"LedMask": "1"})
        self.assertEqual(self.texts("set SwitchInfo 0,1 LifeTime=17")["StateChange"], "1")
        self.assertIn("Disabled", self.ctl("set PortInfo 0,1 2 PhysLinkState=disabled").stdout)
        self.fails("query NodeInfo 0,1,2 --timeout-ms 10 --retries 1", 1, "no answer in 20 ms")
        self.fails("query NodeInfo 5", 1, "has no LID yet")
        self.fails("query NodeInfo leaf0", 1, "a name takes the daemon")

        (self.sim.dir / "key").write_text(f"\ufeff{KEY}\r\n\r\n")
        self.ask("set PortInfo 0,1 Lid=1 SMLid=2 Mkey=@key ProtectBits=2")
        self.fails("query PortInfo 0,1 --timeout-ms 10", 1, "M_Key")
        self.assertEqual(self.texts("set PortInfo 0,1 SMSL=1 --m-key-file key")["Mkey"], "set")
        self.env["WEFT_M_KEY"] = KEY
        self.assertRegex(self.ctl("query PortInfo 0,1").stdout, "^Mkey +set\n")
        self.ask("set PortInfo 0 Lid=2 SMLid=2 Mkey=@key ProtectBits=2")
        del self.env["WEFT_M_KEY"]
        self.fails("query PortInfo 0", 1, "the M_Key may be wrong")

    def test_storage_target(self):
        capture = Machine(self).dir / "capture"
        capture.write_text(STORAGE)
        self.serve(str(capture), "--training", "5ms", devices=("--split", "--ethernet-first"))
        self.manage()
        self.assertEqual(self.texts("query IOUnitInfo storage")["ControllerList"][:4], "1fff")
        profile = self.texts("query IOControllerProfile storage 1")
        self.assertEqual([profile[name] for name in ("GUID", "IOSubclass", "IDString")],
                         ["0x0000000000000030", "0x609e", "weftsim SRP target"])
        self.assertEqual(self.texts("query ServiceEntries storage 1 0"), {
            "ServiceName": "SRP.T10:0000000000000030", "ServiceID": "0x0000000000000030"})
        self.fails("query IOControllerProfile storage 2", 1, "invalid value")
        for attribute in "guids", "sl2vl", "vlarb", "mft", "VendorDiag", "PerfClassPortInfo":
            self.assertTrue(self.texts(f"query {attribute} edge:1"))


if __name__ == "__main__":
    unittest.main(verbosity=2)
