"""weftsim's raw ports, with the test acting as the HCA's driver. tests/kernel has a real driver."""
import re
import socket
import struct
import unittest

from emulator import Emulator
from rig import DEADLINE_S, Daemon, wait_for

# As in sim/program/raw_frames.h.
ATTACH, DETACH, DETACHED, STATE, EVENT, PACKET, ASK, ANSWER, DECLINED, SET_CAPABILITIES = range(10)
ACTIVE, GID_CHANGE = 0, 5
HEADER, ADDRESS = struct.Struct("IIQ"), struct.Struct("IIIIHHH42x")
PORT_INFO_AT = 536
NODE_INFO, SM_INFO, IS_SM, PERMISSIVE = 0x11, 0x20, 2, 0xffff


def directed_get(attribute, *path):
    """Builds a directed Get as the kernel passes it to an HCA, with the hop pointer advanced."""
    head = struct.pack(">BBBBHBBQHHIQHH", 1, 0x81, 1, 1, 0, bool(path), len(path), 7, attribute,
                       0, 0, 0, PERMISSIVE, PERMISSIVE)
    return (head.ljust(129, b"\0") + bytes(path)).ljust(256, b"\0")


class Driver:
    def __init__(self, sim):
        self.stream = sim.test.enterContext(socket.socket(socket.AF_UNIX))
        self.stream.settimeout(DEADLINE_S)
        self.stream.connect(f"{sim.socket}.raw")
        self.frames, self.events = sim.test.enterContext(self.stream.makefile("rb")), []

    def send(self, kind, body=b"", value=0):
        self.stream.sendall(HEADER.pack(kind, len(body), value) + body)

    def expect(self, wanted):
        while True:
            kind, size, value = HEADER.unpack(self.frames.read(HEADER.size))
            body = self.frames.read(size)
            if kind == STATE:
                self.lid, _, self.capabilities = struct.unpack_from(">HHI", body, PORT_INFO_AT + 16)
            if kind == EVENT:
                self.events.append(value)
            if kind == wanted:
                return body
            assert kind in (STATE, EVENT), (kind, body)

    def attach(self, name):
        self.send(ATTACH, name.encode())
        self.expect(STATE)
        return self


class RawPorts(unittest.TestCase):
    def setUp(self):
        self.sim = Emulator(self, "tree:2,2,1", "--raw")

    def test_smps_reach_the_own_agent_and_the_switch(self):
        driver = Driver(self.sim).attach("h00001")
        driver.send(ASK, directed_get(NODE_INFO))
        self.assertEqual(driver.expect(ANSWER)[66], 1)  # NodeType is CA.
        driver.send(PACKET, ADDRESS.pack(0, 0, 0, 0, PERMISSIVE, PERMISSIVE, 0xffff)
                    + directed_get(NODE_INFO, 1))
        reply = driver.expect(PACKET)[ADDRESS.size:]
        # NodeType is switch. The hop pointer is still 1, as the kernel does the last decrement.
        self.assertEqual((reply[3], reply[66], reply[6]), (0x81, 2, 1))

    def test_is_sm_outlasts_the_adapters_reset_but_not_its_driver(self):
        driver = Driver(self.sim).attach("h00001")
        driver.send(SET_CAPABILITIES, value=IS_SM)
        driver.send(ASK, directed_get(SM_INFO))
        driver.expect(DECLINED)
        self.sim.ask("reboot", "h00001")
        driver.expect(EVENT)
        self.assertTrue(driver.capabilities & IS_SM)
        driver.send(DETACH)
        self.assertEqual(driver.expect(DETACHED), b"")
        self.assertFalse(driver.attach("h00001").capabilities & IS_SM)

    def test_data_crosses_a_managed_fabric(self):
        one, other = (Driver(self.sim).attach(name) for name in ("h00001", "h00003:1"))
        Daemon(self.sim, host="h00000",
               config="subnet_prefix: 0xfec0000000000001\n").wait_until_up()
        for driver in one, other:
            while ACTIVE not in driver.events:
                driver.expect(EVENT)
            self.assertIn(GID_CHANGE, driver.events)
        payload = bytes(range(256)) * 16
        one.send(PACKET, ADDRESS.pack(8, 9, 0, 0, 0, other.lid, 0xffff) + payload)
        self.assertEqual(other.expect(PACKET),
                         ADDRESS.pack(8, 9, 0, 0, one.lid, other.lid, 0xffff) + payload)

    def test_mistakes_are_named_and_free_the_port(self):
        first, driver = Driver(self.sim).attach("h00000"), Driver(self.sim)
        for words, kind, body in (("nobody", ATTACH, b"nobody"), ("a switch", ATTACH, b"leaf0"),
                                  ("already", ATTACH, b"h00000"), ("first", ASK, b"")):
            driver.send(kind, body)
            self.assertIn(words, driver.expect(DETACHED).decode())
        for words, kind, body in (("256 bytes", ASK, b"x"), ("wrong size", PACKET, bytes(70)),
                                  ("type 3", STATE, b""), ("only once", ATTACH, b"h00002")):
            driver.attach("h00001").send(kind, body)
            self.assertIn(words, driver.expect(DETACHED).decode())
        driver.attach("h00001").stream.sendall(HEADER.pack(PACKET, 1 << 20, 0))
        self.assertIn("at most", driver.expect(DETACHED).decode())
        first.stream.shutdown(socket.SHUT_RDWR)
        wait_for("the port", lambda: driver.attach("h00000"))


class WrongKeys(unittest.TestCase):
    def test_a_limited_members_broadcast_is_not_logged_but_a_forged_one_is(self):
        sim = Emulator(self, "tree:4,2,1", "--raw", "--hosts")
        driver = Driver(sim).attach("h00001")
        daemon = Daemon(sim, host="h00000", config="partitions: [{name: Default, ipoib: true, "
                                                   "members: [all=limited, self=full]}]\n")
        daemon.wait_until_up()
        wait_for("the joins", lambda: sim.ask("stats")["hosts"]["joined"] == 7)
        daemon.ask("sweep")

        def broadcast(pkey):
            driver.send(PACKET, ADDRESS.pack(8, 0xffffff, 0, 0, 0, 0xc000, pkey))

        def logged_ports():
            return set(re.findall(r"(leaf\S+) .* wrong P_Key", daemon.log()))

        traps = sim.ask("stats")["traps"]
        broadcast(0x7fff)
        wait_for("a trap", lambda: sim.ask("stats")["traps"] > traps)
        # A switch raises no second trap of a kind until it gets the TrapRepress.
        wait_for("the warning", lambda: broadcast(0x8030) or "leaf0:2" in logged_ports())
        self.assertEqual(logged_ports(), {"leaf0:2"})


if __name__ == "__main__":
    unittest.main(verbosity=2, buffer=True)
