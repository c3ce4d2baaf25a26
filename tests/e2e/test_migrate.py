"""The steps of doc/migrating.md on weftsim, and the files of `weftctl export opensm`."""
import fcntl
import os
import re
import signal
import struct
import sys
import unittest
from pathlib import Path

from emulator import Emulator
from rig import BUILD, DEADLINE_S, Daemon, needs, run_unpacked, wait_for

SET, GET_TABLE, DELETE, GUID_INFO, MCMEMBER = 2, 0x12, 0x15, 0x30, 0x38
PREFIX, ALIAS, M_KEY = 0xFE80 << 48, 0x0200000000ABCDEF, 0x5EC2E75EC2E7
MTU_2048, RATE_10 = 0x84, 0x83  # With the selector "exactly".
SA_CALL = Path(__file__).resolve().with_name("sa_call.py")
# OpenSM hides a partition's groups from a standby outside it. Only groups whose MGID weftd can
# predict keep their MLIDs, and IPv6 solicited-node groups are not among those.
BLUE_SOLICITED_NODE = bytes.fromhex("ff12601b8020000000000001ff")
FILES = ["guid2lid", "guid2mkey", "neighbors", "opensm-sa.dump", "partitions.conf",
         "opensm-subnet.lst", "opensm.fdbs", "opensm.mcfdbs", "opensm-sl2vl.dump"]
LINKS = {"subnet.lst": "opensm-subnet.lst", "osm.fdbs": "opensm.fdbs",
         "osm.mcfdbs": "opensm.mcfdbs"}
LINK_END = (r"\{ (?:SW|CA|CA-SM) Ports:\w\w SystemGUID:\w{16} NodeGUID:\w{16} PortGUID:(\w{16}) "
            r"VenID:\w{6} DevID:\w{4} Rev:\w{8} \{([^{} ]+)\} LID:(\w{4}) PN:(\w\w) \} ")


class Site(unittest.TestCase):
    """Helpers that query the fabric itself, and never a manager's files."""
    observer = "h00001"

    def serve(self, fabric="tree:2,3,2"):
        self.sim = Emulator(self, fabric, "--hosts", "--ipv6", "--training", "5ms")
        self.out = self.sim.dir / "export"

    def tool(self, *argv, host=None):
        return self.sim.tool(*argv, host=host or self.observer)

    def guid(self, host):
        return int(re.search("0x[0-9a-f]+", self.tool("ibstat", "-p", host=host))[0], 16)

    def lid(self, host, which="Base"):
        return int(re.search(which + r" lid: (\d+)", self.tool("ibstat", host=host))[1])

    def cable_ends(self):
        """Lists each cabled port's node type, LID, number and GUID, and peer's number and GUID."""
        found = re.findall(r"(?m)^(\w\w) +(\d+) +(\d+) 0x(\w+) \w+ \S+ - \w\w +\d+ +(\d+) 0x(\w+)",
                           self.tool("ibnetdiscover", "-p"))
        return [(kind, int(lid), int(port), int(guid, 16), int(far_port), int(far, 16))
                for kind, lid, port, guid, far_port, far in found]

    def lids(self, kinds=("CA", "SW")):
        return {guid: lid for kind, lid, _, guid, _, _ in self.cable_ends() if kind in kinds}

    def wait_for_joins(self):
        def probe():
            hosts = self.sim.ask("stats")["hosts"]
            return hosts["joined"] == hosts["active"] and self.sim.ask("audit", self.observer)
        wait_for("the hosts to join", probe)

    def call(self, host, method, attribute, record, mask):
        words = self.tool(sys.executable, "-B", SA_CALL, self.lid(host, "SM"), method, attribute,
                          0, mask, record.hex(), host=host).split()
        self.assertEqual(words[0], "0")
        return bytes.fromhex(words[1])

    def join(self, host, group, pkey=0xFFFF, method=SET, guid=None):
        """Joins like an application that ignores ClientReregister. Returns the MLID."""
        record = struct.pack(">QQQQI2xBBHBxIB", 0xFF15 << 48, group, PREFIX,
                             guid or self.guid(host), 7, MTU_2048, 0, pkey, RATE_10, 0, 0x51)
        return struct.unpack_from(">H", self.call(host, method, MCMEMBER, record, 0x133F7), 36)[0]

    def add_alias(self, host):
        self.call(host, SET, GUID_INFO, struct.pack(">H14xQ", self.lid(host), ALIAS), 0x23)

    def export(self, daemon):
        self.assertEqual(daemon.ask("export", "opensm", str(self.out)),
                         {"at_rest": True, "files": FILES})

    def ibdmchk(self):
        done = run_unpacked("ibdmchk", "-a", "-M", "-s", self.out / "subnet.lst",
                            "-f", self.out / "osm.fdbs", "-m", self.out / "osm.mcfdbs",
                            "-d", self.out / "opensm-sl2vl.dump")
        return done.stdout

    def assert_ibdmchk_passes(self):
        hosts, ports = len(self.lids(["CA"])), len(self.lids())
        report = self.ibdmchk()
        self.assertNotRegex(report, "-E-|Wrong syntax")
        self.assertIn(f"Scanned:{hosts * (hosts - 1)} CA to CA paths", report)
        self.assertIn(f"Scanned:{ports * (ports - 1)} paths", report)
        self.assertIn("no credit loops found", report)


class Export(Site):
    def start(self, config="", fabric="tree:2,3,2"):
        self.serve(fabric)
        daemon = Daemon(self.sim, host="h00000", config=config)
        daemon.wait_until_up()
        self.wait_for_joins()
        return daemon

    def entries(self, name):
        """Returns the entries of one of OpenSM's cache files, where an empty line follows each."""
        text = (self.out / name).read_text()
        self.assertRegex(text, r"\A(\S.*\n\n)+\Z")
        return sorted(text.split("\n\n")[:-1])

    def tables(self, name, heading):
        parts = re.split(heading + r"Switch 0x(\w{16})\nLID +: .*\n", (self.out / name).read_text())
        self.assertEqual(parts[0], "")
        return {int(guid, 16): text.splitlines() for guid, text in zip(parts[1::2], parts[2::2])}

    def links(self):
        lines = (self.out / "subnet.lst").read_text().splitlines()
        found = [re.fullmatch(2 * LINK_END + "PHY=4x LOG=ACT SPD=25", line) for line in lines]
        self.assertTrue(all(found), lines)
        return [match.groups() for match in found]

    def describe_hostile_nodes(self, daemon):
        names = {"h00003": "twin HCA-1", "h00002": "twin HCA-1", "h00004": "a} LID:0001 PN:01 }",
                 "h00005": "x\n{ SW Ports:24\r\n", "leaf1": "} {", "spine0": "\x7f" * 63}
        for node, text in names.items():
            self.sim.ask("describe", node, text)
        wait_for("the names", lambda: daemon.ask("sweep") and not names.keys() & {
            node["name"] for node in daemon.ask("nodes")["nodes"]})

    def test_cache(self):
        daemon = self.start(f"lmc: 1\nm_key: {M_KEY:#x}\n")
        hosts, switches, absent = self.lids(["CA"]), self.lids(["SW"]), self.guid("h00005")
        self.sim.ask("unlink", "h00005")
        daemon.wait_until_up(hosts=5)
        self.export(daemon)
        self.assertEqual(self.entries("guid2lid"), sorted(
            f"{guid:#018x} {lid:#06x} {lid + (guid in hosts):#06x}"
            for guid, lid in (hosts | switches).items()))
        self.assertEqual(self.entries("guid2mkey"), sorted(
            f"{guid:#018x} {M_KEY:#018x}" for guid in hosts | switches if guid != absent))
        self.assertEqual(self.entries("neighbors"), sorted(
            f"{guid:#018x}:{port} {far:#018x}:{far_port}"
            for _, _, port, guid, far_port, far in self.cable_ends()))
        self.assertEqual(sorted(os.listdir(self.out)), sorted([*FILES, *LINKS]))
        self.assertEqual({(self.out / name).stat().st_mode & 0o777 for name in FILES}, {0o600})
        self.assertEqual({link: os.readlink(self.out / link) for link in LINKS}, LINKS)

    def test_groups(self):
        daemon = self.start()
        self.add_alias("h00001")
        mlid = self.join("h00001", 0xBEEF, guid=ALIAS)
        self.export(daemon)
        text = (self.out / "opensm-sa.dump").read_text()
        self.assertRegex(text, rf"\AGUIDInfo Record: base_guid={self.guid('h00001'):#018x} "
                               rf"lid={self.lid('h00001'):#06x} block_num=0x0 .* "
                               rf"guid1={ALIAS:#018x}")
        self.assertRegex(text, rf"\nMC Group {mlid:#x} : mgid=0xff15000000000000:0x0+beef .* "
                               rf"qkey=0x00000007 mlid={mlid:#x} .* pkey=0xffff .*\n\n"
                               rf"mcm_port: port_gid={PREFIX:#x}:{ALIAS:#018x} scope_state=0x51 ")
        groups = daemon.ask("groups")["groups"]
        self.assertEqual(text.count("mcm_port:"), sum(group["member_count"] for group in groups))
        mlids, distinct = re.findall(r"MC Group (\w+)", text), {group["mlid"] for group in groups}
        self.assertEqual(len(mlids), len(groups))
        self.assertEqual(set(mlids[:len(distinct)]), distinct)

    def test_dumps_are_what_the_switches_hold(self):
        daemon = self.start()
        self.describe_hostile_nodes(daemon)
        self.export(daemon)
        links = self.links()
        self.assertEqual(
            sorted([int(link[i], 16) for i in (2, 3, 0, 7, 4)] for link in links),
            sorted(list(each[1:]) for each in self.cable_ends()))
        self.assertIn("a__LID:0001_PN:01__", [link[1] for link in links])
        unicast = self.tables("osm.fdbs", "dump_ucast_routes: ")
        multicast = self.tables("osm.mcfdbs", "\n")
        for guid, lid in self.lids(["SW"]).items():
            held = re.findall(r"(?m)^0x(\w{4}) (\d{3})", self.tool("ibroute", "-n", lid))
            self.assertEqual(unicast.pop(guid), [f"0x{to.upper()} : {port}" for to, port in held])
            held = re.findall(r"(?m)^0x(c\w{3}) {6}(.*)", self.tool("ibroute", "-M", lid))
            self.assertEqual([line.split() for line in multicast.pop(guid, [])], [
                ["0x" + mlid.upper(), ":",
                 *(f"0x{x.start() // 2:03X}" for x in re.finditer("x", row))]
                for mlid, row in held])
        self.assertEqual((unicast, multicast), ({}, {}))

    def test_a_standby_exports_what_the_master_does(self):
        def files(daemon):
            self.export(daemon)
            return {name: sorted((self.out / name).read_text().replace("CA-SM", "CA").splitlines())
                    for name in FILES}
        config = (f"lmc: 1\nm_key: {M_KEY:#x}\n"
                  "partitions: [{name: Default, ipoib: true, members: [all=full]}]\n")
        master = self.start(config)
        self.add_alias("h00001")
        self.join("h00001", 0xBEEF, guid=ALIAS)
        standby = Daemon(self.sim, host="h00005", config=config)
        wait_for("the copy", lambda: "ready to take over" in standby.log())
        self.maxDiff = None
        self.assertEqual(files(standby), files(master))
        (self.sim.dir / "built").write_text(master.ctl("export", "ibnetdiscover").stdout)
        self.assertIn("Differences: 0.", standby.ctl("diff", "built").stdout)
        self.assertEqual(standby.ask("export", "hosts"), master.ask("export", "hosts"))
        self.sim.ask("unlink", "leaf1:3")
        done = standby.ctl("diff", "built")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stdout, "leaf1:3.* 4xEDR")
        self.assertIn("5 switches, 6 adapter ports", master.ctl("verify").stdout)
        self.assertEqual(standby.ask("status")["smps"]["sets"], 0)

    def test_a_failure_replaces_nothing(self):
        daemon = self.start()
        self.sim.ask("unlink", "h00005")
        alone = Daemon(self.sim, host="h00005")
        wait_for("the complaint", lambda: "no link" in alone.log())
        self.out.mkdir()
        (self.out / "guid2lid").write_text("old")
        words = [BUILD / "weftctl", "--socket", daemon.socket, "export", "opensm", self.out]
        self.assertEqual(self.sim.run(*words[:-1]).returncode, 2)
        refusals = {
            "neither master nor standby": alone.ctl("export", "opensm", str(self.out)),
            "File too large": self.sim.run("sh", "-c", 'trap "" XFSZ; ulimit -f 8; exec "$@"', "-",
                                           *words),
            "Not a directory": daemon.ctl("export", "opensm", str(self.out / "guid2lid"))}
        lock = os.open(self.out, os.O_RDONLY)
        fcntl.flock(lock, fcntl.LOCK_EX)
        refusals["has locked"] = self.sim.run(*words)
        os.close(lock)
        for cause, done in refusals.items():
            self.assertEqual(done.returncode, 1)
            self.assertIn(cause, done.stderr)
        self.assertEqual({path.name: path.read_text() for path in self.out.iterdir()},
                         {"guid2lid": "old"})
        (self.out / ".guid2lid.new").write_text("of an export that was interrupted")
        self.export(daemon)
        self.assertEqual(len(self.entries("guid2lid")), len(self.lids()) + 1)

    def partitions_in_force(self):
        """Returns each port's first P_Key and all its P_Keys, and the groups that h00001 sees."""
        tables = {guid: re.findall("0x(?!0000)....", self.tool("smpquery", "pkeys", lid))
                  for guid, lid in self.lids().items()}
        groups = self.call("h00001", GET_TABLE, MCMEMBER, b"", 0)
        # The MGID, Q_Key, MTU, TClass, P_Key, rate, SL and FlowLabel.
        return ({guid: (keys[0], sorted(keys)) for guid, keys in tables.items()},
                sorted(struct.unpack_from(">16s16xI2xBBHBx3s", groups, at)
                       for at in range(0, len(groups), 56)))

    @needs("opensm")
    def test_opensm_enforces_the_same_partitions(self):
        self.sim = Emulator(self, "tree:2,3,2", "--training", "5ms")
        self.out = self.sim.dir / "export"
        one, two, three = (self.guid(f"h0000{i}") for i in (1, 2, 3))
        # A node's GUID is one less than its port's.
        (self.sim.dir / "given.conf").write_text(
            "Default=0x7fff, ipoib : ALL=limited, ALL_SWITCHES=full ;\n"
            f"red=0x10, ipoib, indx0, mtu=5, rate=7, sl=2 : {one:#x}=full, {two - 1:#x}=limited\n"
            "mgid=ff15::42, scope=5, Q_Key=0x77, TClass=3, FlowLabel=9, sl=1, mtu=3\n;\n"
            f"blue=0x20, indx0 : {two:#x}=full, {three:#x}=full ;\n")
        daemon = Daemon(self.sim, "-P", str(self.sim.dir / "given.conf"), host="h00000")
        daemon.wait_until_up()
        daemon.ask("partition", "create", "green", "0x30", "--ipoib", f"{one:#x}=full",
                   f"{three - 1:#x}=full")
        wanted = wait_for("the keys", lambda: "0x8030" in (
            now := self.partitions_in_force())[0][three][1] and now)
        self.assertEqual((wanted[0][two], len(wanted[1])),
                         (("0x0010", ["0x0010", "0x7fff", "0x8020"]), 4))
        self.export(daemon)
        exported = self.out / "partitions.conf"
        self.assertEqual(self.sim.run(BUILD / "weftd", "--check", "-P", exported).returncode, 0)

        self.sim = Emulator(self, "tree:2,3,2", "--training", "5ms")
        self.sim.start_opensm("h00000", "-P", exported, "--qos", "-D", "0x07")
        log = self.sim.dir / "opensm.log"
        wait_for("OpenSM", lambda: "SUBNET UP" in log.read_text())
        self.assertNotIn("PARSE", log.read_text())
        self.assertEqual(self.partitions_in_force(), wanted)

    @needs("ibdmchk")
    def test_ibdmchk_is_not_misled_by_names(self):
        daemon = self.start()
        self.describe_hostile_nodes(daemon)
        self.export(daemon)
        self.assert_ibdmchk_passes()

    @needs("ibdmchk")
    def test_ibdmchk_needs_the_lanes_of_a_torus(self):
        self.export(self.start("routing: general\n", "torus:1,5,5"))
        self.assert_ibdmchk_passes()
        (self.out / "opensm-sl2vl.dump").write_text("")
        self.assertIn("-E- credit loops in routing", self.ibdmchk())


@needs("opensm")
class StandbyOfOpenSM(Site):
    def stand_by(self, fabric, *flags):
        self.serve(fabric)
        self.sim.start_opensm("h00000", "-p", "7", *flags)
        self.wait_for_joins()
        daemon = Daemon(self.sim, host="h00004", config="standby_only: true\n")
        wait_for("the copy", lambda: "ready to take over" in daemon.log())
        self.sim.ask("stats", "reset")
        return daemon

    def wait_for_joins(self):
        wait_for("the hosts to join", lambda: (hosts := self.sim.ask("stats")["hosts"])["joined"]
                 == hosts["total"])

    def test_verify_finds_the_credit_loop_of_minhop_on_a_ring(self):
        daemon = self.stand_by("torus:1,6")
        self.assertIn("credit loop", self.sim.weftsim("audit").stderr)
        done = daemon.ctl("verify")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stdout, "^Verdict +NOT VERIFIED: .* credit loop of 6 links")
        self.assertEqual(self.sim.ask("stats")["sets"]["total"], 0)

    def test_it_is_not_ready_until_its_port_is_in_every_partition(self):
        self.serve()
        own, partitions = f"{self.guid('h00004'):#x}", self.sim.dir / "partitions.conf"
        partitions.write_text("Default=0x7fff, ipoib: ALL=full; red=0x10: SELF=full;\n")
        opensm = self.sim.start_opensm("h00000", "-p", "7", "-P", partitions)
        self.wait_for_joins()
        daemon = Daemon(self.sim, "-P", str(partitions), host="h00004")
        wait_for("the warning", lambda: daemon.problem_kinds() == ["hidden-partition"])
        self.assertEqual(daemon.ctl("health").returncode, 1)
        partitions.write_text(f"Default=0x7fff, ipoib: ALL=limited, SELF=full; red=0x10: {own};\n")
        opensm.send_signal(signal.SIGHUP)
        wait_for("the default partition", lambda: "not in Default (0x7fff) as a full member, so"
                 in daemon.ctl("status").stdout)
        self.assertNotIn("ready to take over", daemon.log())
        partitions.write_text(f"Default=0x7fff, ipoib: ALL=full; red=0x10: {own};\n")
        opensm.send_signal(signal.SIGHUP)
        wait_for("the copy", lambda: "ready to take over" in daemon.log())
        self.assertEqual(daemon.problem_kinds(), [])

    def test_path_groups_and_partitions_are_opensms(self):
        daemon = self.stand_by("tree:2,3,2", "-R", "ftree")
        traced = self.tool("ibtracert", self.lid("h00001"), self.lid("h00005"))
        hops = daemon.ask("path", "h00001", "h00005")["hops"]
        self.assertEqual([hop["to"]["name"] for hop in hops],
                         re.findall(r'(?m)^\[\d+\] -> .*"(.*)"', traced))
        self.assertRegex(daemon.ctl("verify").stdout,
                         "NOT VERIFIED: 2 of the routes to and from switches do not arrive")
        self.assertEqual(daemon.ask("groups", "ff12:401b:ffff::ffff:ffff")["group"]["member_count"],
                         6)
        self.assertRegex(daemon.ctl("partition", "list").stdout, r"Default .* - +- ")
        self.assertIn("does not know the master's partitions",
                      daemon.ctl("export", "opensm", str(self.out)).stderr)
        self.assertIn("h00000:1", daemon.ctl("drain", "spine0").stderr)
        self.assertEqual(self.sim.ask("stats")["sets"]["total"], 0)


@needs("opensm")
class OpenSMsFiles(Site):
    def test_captures_and_tables(self):
        self.sim = Emulator(self, "tree3:2,2,2,2,2", "--scramble", "--training", "5ms")
        opensm = self.sim.start_opensm("h00000", "--once", "-R", "ftree", "-D", "0x43")
        self.assertEqual(opensm.wait(DEADLINE_S), 0)
        for words in ["ibnetdiscover"], ["iblinkinfo"], ["iblinkinfo", "-l"]:
            (self.sim.dir / "".join(words)).write_text(self.tool(*words))
        dump = self.sim.dir / "opensm-lfts.dump"
        daemon = Daemon(self.sim, host="h00000", config=f"routing: file\nrouting_file: {dump}\n")
        routing = daemon.wait_until_up(problems=[])["routing"]
        self.assertEqual(routing["engine"], "file")
        self.assertRegex(routing["reason"], r"with \d+ missing entries added")
        self.sim.ask("audit", "h00000")
        tables = re.findall(r"switch Lid (\d+) .*\n((?:0x.*\n)+)", dump.read_text())
        self.assertEqual(len(tables), 12)
        for lid, given in tables:
            entry = r"(?m)^0x\w{4} \d{3}"
            self.assertLessEqual(set(re.findall(entry, given)),
                                 set(re.findall(entry, self.tool("ibroute", "-n", lid))))

        self.out = self.sim.dir / "export"
        self.export(daemon)
        for name in ("ibnetdiscover", "iblinkinfo", "iblinkinfo-l", "opensm-subnet.lst",
                     "export/opensm-subnet.lst"):
            answer = daemon.ask("diff", str(self.sim.dir / name))
            self.assertEqual((answer["unchanged"], answer["differences"]), (24, []))


@needs("opensm")
@needs("ibdmchk")
class Guide(Site):
    """weftd's port is in `red`, but not in `blue`, whose groups OpenSM therefore hides from it."""
    fabric, old, new = "tree:2,3,2", "h00000", "h00005"
    red, blue = ("h00001", "h00002"), ("h00003", "h00004")
    settings = ""

    def start_opensm(self):
        return self.sim.start_opensm(self.old, config=self.conf, cache=self.cache)

    def write_opensm_files(self):
        def members(hosts):
            return ", ".join(f"{self.guid(host):#x}=full" for host in hosts)
        self.cache, self.conf = self.sim.dir / "cache", self.sim.dir / "opensm.conf"
        (self.sim.dir / "partitions.conf").write_text(
            "Default=0x7fff, ipoib: ALL=full;\n"
            f"idle=0x30, ipoib: {members(self.red)};\n"
            f"blue=0x20, ipoib, indx0: {members(self.blue)};\n"
            f"red=0x10, ipoib: {members(self.red)}, {self.guid(self.new):#x}=limited;\n")
        self.conf.write_text(f"partition_config_file {self.sim.dir}/partitions.conf\n"
                             f"sm_priority 7\n{self.settings}")

    def join_as_applications(self):
        """Leaves a gap in the MLIDs, which exposes a manager that numbers the groups anew."""
        self.add_alias(self.red[0])
        self.join(self.red[0], 1)
        self.mlids = [self.join(self.red[0], 2, 0x8010, guid=ALIAS), self.join(self.red[1], 3)]
        self.join(self.red[1], 2, 0x8010)
        self.join(self.red[0], 1, method=DELETE)

    def groups(self):
        table = b"".join(self.call(hosts[0], GET_TABLE, MCMEMBER, b"", 0)
                         for hosts in (self.red, self.blue))
        return {table[at:at + 16].hex(): table[at + 36:at + 38].hex()
                for at in range(0, len(table), 56)
                if not table[at:].startswith(BLUE_SOLICITED_NODE)}

    def state(self):
        def links_lost(lid):
            return re.search(r"LinkDowned\w*:\.*(\d+)", self.tool("perfquery", "-a", lid))[1]

        def receivers(host, to, pkey):
            found = self.sim.ask("send", host, to, pkey)["receivers"]
            return sorted((port["name"], port["copies"]) for port in found if port["copies"])
        lids = self.lids()
        return {"lids": lids, "mlids": self.groups(),
                "pkeys": {lid: self.tool("smpquery", "pkeys", lid) for lid in lids.values()},
                "links lost": [links_lost(lid) for lid in sorted(self.lids(["SW"]).values())],
                "blue": receivers(self.blue[0], "broadcast", "0x8020"),
                "red": receivers(self.red[1], hex(self.mlids[0]), "0x8010")}

    def assert_serves(self, master, state):
        """Asserts that the fabric is in `state` once every host has rejoined at `master`."""
        def probe():
            hosts = self.sim.ask("stats")["hosts"]
            return (hosts["joins"] >= self.joins
                    and self.lid(self.observer, "SM") == self.lid(master))
        wait_for("the hosts to join again", probe)
        self.wait_for_joins()
        wait_for("the same fabric", lambda: self.assertEqual(self.state(), state) or True)
        hosts = self.sim.ask("stats", "reset")["hosts"]
        self.assertEqual((hosts["refused_joins"], hosts["wrong_answers"]), (0, 0))

    def start_weftd(self):
        state = self.sim.dir / self.new / "state"
        state.parent.mkdir()
        imported = self.sim.run(BUILD / "weftctl", "import-opensm", "--cache", self.cache,
                                "--state-dir", state, self.conf)
        self.assertEqual(imported.returncode, 0, imported.stderr)
        self.config = imported.stdout
        return Daemon(self.sim, host=self.new, config=self.config + "standby_only: true\n")

    def take_over(self, opensm):
        daemon = self.start_weftd()
        (problem,) = wait_for("the warning", lambda: daemon.ask("status")["problems"])
        self.assertEqual(problem["kind"], "hidden-partition")
        self.assertIn("not in idle (0x0030), blue (0x0020), so", problem["message"])
        # A group that is made now shows in a later pass of copying, so the first has then ended.
        for method in (SET, DELETE):
            self.join(self.red[1], 9, method=method)
            wait_for("the copy", lambda: (daemon.ctl("groups", "ff15::9").returncode == 0)
                     == (method == SET))
        self.assertEqual(daemon.ask("status")["smps"]["sets"], 0)
        self.sim.ask("stats", "reset")
        daemon.config.write_text(self.config)
        daemon.ask("reload")
        opensm.terminate()
        opensm.wait(DEADLINE_S)
        daemon.wait_until_up()
        return daemon

    def go_back(self, daemon):
        self.out = self.cache
        self.export(daemon)
        with self.conf.open("a") as conf:
            conf.write(f"honor_guid2lid_file TRUE\nsa_db_file {self.cache}/opensm-sa.dump\n"
                       f"partition_config_file {self.cache}/partitions.conf\n")
        self.start_opensm()
        wait_for("OpenSM", lambda: any(manager["state"] == "standby"
                                       for manager in daemon.ask("status")["standbys"]))
        daemon.stop()

    def test_there_and_back(self):
        self.maxDiff = None
        self.serve(self.fabric)
        self.write_opensm_files()
        opensm = self.start_opensm()
        self.wait_for_joins()
        self.joins = self.sim.ask("stats")["hosts"]["joins"]
        self.join_as_applications()
        state = wait_for("the trees", lambda: (now := self.state())["red"] and now)
        self.assertEqual(len(state["blue"]), 1)

        daemon = self.take_over(opensm)
        self.assert_serves(self.new, state)
        self.assertTrue(daemon.ask("verify")["verified"])
        self.assertEqual(daemon.problem_kinds(), [])
        self.export(daemon)
        self.assert_ibdmchk_passes()

        self.go_back(daemon)
        self.assert_serves(self.old, state)


if __name__ == "__main__":
    unittest.main(verbosity=2)
