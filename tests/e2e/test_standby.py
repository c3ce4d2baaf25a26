"""A standby on weftsim copies its master's tables and partitions, and keeps them as master."""
import json
import re
import struct
import sys
import time
import unittest
from pathlib import Path

from emulator import Emulator
from rig import Daemon, needs, wait_for

FIRST, SECOND, RED, OUTSIDER = "h00000", "h00005", ("h00001", "h00002"), "h00003"
SET, GET_TABLE = 2, 0x12
INFORM_INFO, GUID_INFO, SERVICE, MCMEMBER, INFORM_RECORD, IMAGE = 3, 0x30, 0x31, 0x38, 0xF3, 0xFF77
MGID = bytes.fromhex("ff15000000000000000000000000beef")
PREFIX, ALIAS, SERVICE_KEY = 0xFE80 << 48, 0x0200000000ABCDEF, b"sixteen byte key"
SA_CALL = Path(__file__).resolve().with_name("sa_call.py")
# A standby copies its master's tables once a second, and nothing shows when a copy is complete.
ROUNDS_S = 2.5


class Standby(unittest.TestCase):
    def setUp(self):
        self.sim = Emulator(self, "tree:2,3,2", "--hosts", "--training", "5ms")
        self.guid = {host: re.search("0x[0-9a-f]+", self.sim.tool("ibstat", "-p", host=host))[0]
                     for host in (*RED, OUTSIDER)}

    def partitions(self, name, *red, default="limited"):
        members = ", ".join(self.guid[host] + "=full" for host in red)
        path = self.sim.dir / name
        path.write_text(f"Default=0x7fff, ipoib: ALL={default}, SELF=full;\n"
                        f"red=0x10, ipoib: {members};\n")
        return path

    def start_weftd(self, *flags):
        master = Daemon(self.sim, "-p", "9", *flags, host=FIRST)
        master.wait_until_up()
        master.awaited = True
        self.master = master.process
        return master

    def start_opensm(self, *flags):
        self.master = self.sim.start_opensm(FIRST, "-p", "9", *flags)
        wait_for("OpenSM", lambda: self.reaches(*RED, "0x8010" if flags else "0xffff"))

    def start_standby(self, *flags):
        self.standby = Daemon(self.sim, *flags, host=SECOND)
        self.standby.wait_for_status(state="standby")

    def take_over(self, copy_s=ROUNDS_S):
        time.sleep(copy_s)
        self.sim.ask("stats", "reset")
        self.master.kill()
        self.standby.wait_until_up()

    def port(self, host, field):
        return int(re.search(field + r" lid: (\d+)", self.sim.tool("ibstat", host=host))[1])

    def call(self, host, method, attribute, record=b"", mask=0, key=0):
        words = self.sim.tool(sys.executable, "-B", SA_CALL, self.port(host, "SM"), method,
                              attribute, key, mask, record.hex(), host=host).split()
        return int(words[0]), bytes.fromhex("".join(words[1:]))

    def register(self):
        """Makes SA registrations that the emulated hosts do not repeat on ClientReregister."""
        host = RED[0]
        gid = struct.pack(">QQ", PREFIX, int(self.guid[host], 16))
        requests = (
            (MCMEMBER, MGID + gid + struct.pack(">I2xBBH2xIB", 7, 0, 0, 0xFFFF, 0, 0x51), 0x130C7),
            (SERVICE, struct.pack(">Q16sH2xI16s4s", 77, gid, 0xFFFF, 2**32 - 1, SERVICE_KEY,
                                  b"mine"), 0x77),
            (GUID_INFO, struct.pack(">H14xQ", self.port(host, "Base"), ALIAS), 0x23),
            (INFORM_INFO, struct.pack(">16xH4xBBHHII", 0xFFFF, 1, 1, 0xFFFF, 66, 1 << 8, 0xFFFFFF),
             0))
        for attribute, record, mask in requests:
            self.assertEqual(self.call(host, SET, attribute, record, mask)[0], 0, attribute)

    def table(self, attribute, size, part=slice(None)):
        status, data = self.call(SECOND, GET_TABLE, attribute, key=1)
        self.assertEqual(status, 0)
        return sorted(data[at:at + size][part].hex() for at in range(0, len(data), size))

    def tables(self):
        return {"members": self.table(MCMEMBER, 56, slice(38)),
                "services": self.table(SERVICE, 176),
                "subscribers": self.table(INFORM_RECORD, 64, slice(16)),
                "aliases": [each for each in self.table(GUID_INFO, 72) if f"{ALIAS:016x}" in each]}

    def reaches(self, source, target, pkey):
        done = self.sim.weftsim("--json", "send", source, target, pkey)
        return any(port["copies"] for port in json.loads(done.stdout or "{}").get("receivers", []))

    def assert_tables_survive(self):
        wait_for("the joins", lambda: self.sim.ask("stats")["hosts"]["joined"] == 6)
        self.start_standby()
        self.register()
        time.sleep(2 * ROUNDS_S)
        before = self.tables()
        self.assertTrue(all(before.values()), before)
        self.assertIn(MGID.hex(), "".join(before["members"]))
        self.assertEqual(self.standby.problem_kinds(), [])
        self.take_over(0)
        wait_for("the same tables", lambda: self.assertEqual(self.tables(), before) or True)

    def test_tables_from_weftd(self):
        self.start_weftd()
        self.assert_tables_survive()
        sets = self.sim.ask("stats")["sets"]
        self.assertFalse([name for name in sets if "Forwarding" in name and sets[name]], sets)

    @needs("opensm")
    def test_tables_from_opensm(self):
        self.start_opensm()
        self.assert_tables_survive()

    def test_only_a_manager_reads_the_image(self):
        self.start_weftd()
        self.register()
        request = b"weft" + struct.pack(">I", 2)
        for key in (0, 1):
            status, data = self.call(OUTSIDER, GET_TABLE, IMAGE, request, key=key)
            self.assertEqual((status, data.strip(b"\0")), (0x200, b""))
        status, data = self.call(FIRST, GET_TABLE, IMAGE, request, key=1)
        self.assertEqual(status, 0)
        self.assertIn(b"mine", data)
        self.assertNotIn(SERVICE_KEY, data)

    def test_run_time_partitions_survive(self):
        master = self.start_weftd()
        self.start_standby()
        master.ask("partition", "add", "Default", "all=full")
        master.ask("partition", "create", "red", "0x10",
                   *(self.guid[host] + "=full" for host in RED))
        refusal = self.standby.ctl("partition", "create", "blue", "0x20").stderr
        self.assertIn("change partitions on the master", refusal)
        self.take_over()
        self.assertIn("red", self.standby.ctl("partition", "list").stdout)
        self.assertNotIn("policy-differs", self.standby.problem_kinds())
        self.assertTrue(self.reaches(*RED, "0x8010"))

    def test_an_answered_reload_survives(self):
        file = self.partitions("file", *RED, OUTSIDER)
        master = self.start_weftd("-P", file)
        self.start_standby()
        wait_for("the copy", lambda: "red" in self.standby.ctl("partition", "list").stdout)
        self.partitions("file", *RED)
        master.ask("reload")
        self.take_over(0)
        self.assert_stays_closed()

    def test_newcomer_with_a_higher_priority(self):
        master = self.start_weftd()
        master.ask("partition", "add", "Default", "all=full")
        master.ask("partition", "create", "red", "0x10",
                   *(self.guid[host] + "=full" for host in RED))
        master.ask("sweep")
        newcomer = Daemon(self.sim, "-p", "12", host=SECOND)
        newcomer.wait_until_up()
        self.assertIn("red", newcomer.ctl("partition", "list").stdout)
        newcomer.ask("sweep")
        self.assertTrue(self.reaches(*RED, "0x8010"))

    def assert_stays_closed(self):
        wait_for("the problem", lambda: "policy-differs" in self.standby.problem_kinds())
        self.standby.ask("sweep")
        self.assertTrue(self.reaches(*RED, "0x8010"))
        self.assertFalse(self.reaches(RED[0], OUTSIDER, "0x8010"))
        self.assertFalse(self.reaches(RED[0], OUTSIDER, "0xffff"))

    def assert_opens_only_on_reload(self, wider):
        self.assert_stays_closed()
        self.standby.stop()
        self.standby = Daemon(self.sim, "-P", wider, host=SECOND)
        self.standby.wait_until_up()
        self.assert_stays_closed()
        self.standby.ask("reload")
        wait_for("the wider partition", lambda: self.reaches(RED[0], OUTSIDER, "0x8010"))
        self.assertNotIn("policy-differs", self.standby.problem_kinds())

    def test_wider_than_weftd(self):
        wider = self.partitions("wider", *RED, OUTSIDER)
        self.start_weftd("-P", self.partitions("narrow", *RED))
        self.start_standby("-P", wider)
        wait_for("the warning", lambda: "red (P_Key 0x0010) has other" in self.standby.log())
        self.standby.ask("reload")
        self.take_over(0)
        self.assert_opens_only_on_reload(wider)

    @needs("opensm")
    def test_wider_than_opensm(self):
        wider = self.partitions("wider", *RED, OUTSIDER, default="full")
        self.start_opensm("-P", self.partitions("narrow", *RED))
        self.start_standby("-P", wider)
        self.take_over()
        self.assert_opens_only_on_reload(wider)

    @needs("opensm")
    def test_none_after_opensm(self):
        self.start_opensm("-P", self.partitions("narrow", *RED))
        self.start_standby()
        self.take_over()
        self.assert_stays_closed()

    @needs("opensm")
    def test_same_as_opensm(self):
        same = self.partitions("same", *RED)
        self.start_opensm("-P", same)
        self.start_standby("-P", same)
        self.take_over()
        wait_for("an edit", lambda: self.standby.ask("partition", "create", "blue", "0x20"))
        self.assertNotIn("policy-differs", self.standby.problem_kinds())
        self.assertTrue(self.reaches(*RED, "0x8010"))


if __name__ == "__main__":
    unittest.main(verbosity=2)
