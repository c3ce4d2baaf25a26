"""Two tenants on weftsim stay apart through bad files, restarts and run-time changes."""
import json
import re
import socket
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor

from emulator import Emulator
from rig import DEADLINE_S, Daemon, wait_for

MANAGER, SPARE = "h00000", "h00005"
# Each tenant shares a leaf with the other, and spans two.
RED, BLUE = ("h00001", "h00002"), ("h00003", "h00004")
RED_KEY, BLUE_KEY = "0x8010", "0x8020"
M_KEYS = ("0x5ec2e7a1b2c3d4e5", "0x6fd3f8b2c3d4e5f6", "0x70e409c3d4e5f607")


class Tenants(unittest.TestCase):
    def setUp(self):
        self.sim = Emulator(self, "tree:2,3,2", "--hosts", "--training", "5ms")
        self.file, self.state = self.sim.dir / "partitions.conf", self.sim.dir / MANAGER / "state"
        self.guid = {host: re.search("0x[0-9a-f]+", self.sim.tool("ibstat", "-p", host=host))[0]
                     for host in (*RED, *BLUE, SPARE)}
        red, blue = ", ".join(self.full(*RED)), ", ".join(self.full(*BLUE))
        self.good = ("Default=0x7fff, ipoib: ALL=limited, SELF=full;\n"
                     f"red=0x10, ipoib: {red};\nblue=0x20, ipoib: {blue};\n")
        self.configured = f"partitions_file: {self.file}\n"

    def full(self, *hosts):
        return [self.guid[host] + "=full" for host in hosts]

    def start(self, config=""):
        self.daemon = Daemon(self.sim, host=MANAGER, config=config)
        self.daemon.wait_until_up()
        self.lid = {node["name"].split()[0]: node["end_ports"][0]["lid"]
                    for node in self.daemon.ask("nodes")["nodes"]}

    def start_with_file(self):
        self.file.write_text(self.good)
        self.start(self.configured)

    def start_closed(self, config=""):
        self.start(config)
        self.change("partition", "add", "Default", "all=limited")

    def crash(self):
        self.daemon.process.kill()
        self.daemon.exit_status()

    def assert_does_not_start(self, config, cause):
        daemon = Daemon(self.sim, host=MANAGER, config=config)
        self.assertNotEqual(daemon.exit_status(), 0)
        self.assertIn(cause, daemon.log())

    def assert_refused(self, code, cause, *words):
        done = self.daemon.ctl("--json", *words)
        self.assertEqual((json.loads(done.stdout).get("code"), done.returncode),
                         (code, 2 if code == "usage" else 1), done.stdout)
        self.assertIn(cause, done.stderr)

    def change(self, *words):
        answer = self.daemon.ask(*words)
        self.daemon.ask("sweep")
        return answer

    def partitions(self):
        return {each["name"]: each for each in self.daemon.ask("partition", "list")["partitions"]}

    def reaches(self, source, target, pkey):
        done = self.sim.weftsim("--json", "send", source, target, pkey)
        return any(port["copies"] for port in json.loads(done.stdout)["receivers"])

    def saquery(self, host, *words):
        return self.sim.weftsim("exec", host, "saquery", *words).stdout

    def has_path(self, source, target):
        pair = f"{self.lid[source]}:{self.lid[target]}"
        return "PathRecord dump" in self.saquery(source, "--src-to-dst", pair)

    def assert_no_packet_crosses(self):
        for pkey in ("0xffff", "0x7fff", RED_KEY, BLUE_KEY):
            self.assertFalse(self.reaches(RED[1], BLUE[0], pkey), pkey)
            self.assertFalse(self.reaches(BLUE[1], RED[0], pkey), pkey)
        self.assertTrue(self.reaches(*RED, RED_KEY))
        self.assertTrue(self.reaches(*BLUE, BLUE_KEY))

    def assert_apart(self):
        self.assert_no_packet_crosses()
        for ours, theirs in ((RED, BLUE), (BLUE, RED)):
            self.assertTrue(self.has_path(*ours))
            self.assertFalse(self.has_path(ours[0], theirs[0]))
            records = self.saquery(ours[0], "NodeRecord")
            self.assertEqual([host for host in (*RED, *BLUE) if host in records], list(ours))

    def bad_files(self):
        """Writes one bad partitions file after another, and yields a part of each error message."""
        for right, wrong, line in (("ALL=limited", "ALL=limted", 1), ("ipoib", "ipiob", 1),
                                   ("0x10, ipoib:", "0x10, ipoib", 2), (";\nblue", "\nblue", ""),
                                   (self.guid[RED[0]], "0x12g4", 2), ("blue=0x20", "blue=0x10", 3)):
            self.file.write_text(self.good.replace(right, wrong, 1))
            yield f"{self.file}:{line}"
        self.file.write_text("")
        yield str(self.file)
        self.file.unlink()
        yield str(self.file)

    def watch(self, stop):
        while not stop.is_set():
            self.assert_apart()

    def test_bad_reloads(self):
        self.start_with_file()
        self.assert_apart()
        before, stop = self.partitions(), threading.Event()
        with ThreadPoolExecutor() as pool:
            watcher = pool.submit(self.watch, stop)
            try:
                for cause in self.bad_files():
                    self.assert_refused("reload-refused", cause, "reload")
                    self.daemon.ask("sweep")
                    self.assertEqual(self.partitions(), before)
                    self.assert_apart()
            finally:
                stop.set()
            watcher.result()

    def test_bad_files_at_the_start(self):
        self.start_with_file()
        self.daemon.stop()
        for cause in self.bad_files():
            self.assert_does_not_start(self.configured, cause)
        self.assert_no_packet_crosses()

    def test_partitions_are_kept_until_dropped(self):
        self.start_with_file()
        self.daemon.config.write_text("")
        self.assertIn("drop-kept", self.change("reload")["warnings"][0])
        self.assert_apart()
        self.crash()
        (self.state / "weft.db").write_text("The partitions outlast the database. " * 9)
        self.start()
        self.assert_apart()
        self.assertIn("partitions-kept", self.daemon.problem_kinds())
        self.assertIn("drop-kept", self.daemon.log())
        self.assertEqual(self.partitions()["red"]["origin"], "kept")
        self.change("partition", "drop-kept")
        self.assertTrue(self.reaches(RED[0], BLUE[0], "0xffff"))
        self.daemon.stop()
        self.start()
        self.assertEqual(list(self.partitions()), ["Default"])
        self.assertNotIn("partitions-kept", self.daemon.problem_kinds())

    def test_an_open_default_partition_drops_them_too(self):
        self.start_with_file()
        self.file.write_text("Default=0x7fff, ipoib: ALL=full;\n")
        self.change("reload")
        self.assertTrue(self.reaches(RED[0], BLUE[0], "0xffff"))
        self.daemon.config.write_text("")
        self.assertNotIn("warnings", self.change("reload"))

    def test_an_unreadable_policy_opens_nothing(self):
        self.start_with_file()
        self.daemon.stop()
        stored = self.state / "record"
        text = stored.read_text()
        for damaged in ("", text[:-9], "\0" * 99, text.replace("member", "membr"),
                        text.replace(" 0 1 0 ", " 0 2 0 "), text.replace("record 1", "record 2")):
            stored.write_text(damaged)
            self.assert_does_not_start("", str(stored))
            self.assertEqual(stored.read_text(), damaged)
        stored.unlink()
        self.start()
        wait_for("the old keys", lambda: "foreign-partitions" in self.daemon.problem_kinds())
        self.assert_refused("conflict", "another manager", "partition", "create", "green", "0x30")
        self.assert_no_packet_crosses()

    def test_dry_run(self):
        self.start_with_file()
        self.assertIn("would change no", self.daemon.ctl("reload", "--dry-run").stdout)
        self.file.write_text(self.good.replace(self.guid[RED[1]], self.guid[SPARE]))
        self.daemon.config.write_text(self.configured + f"priority: 3\nm_key: {M_KEYS[0]}\n")
        wait_for("the record", lambda: "manager" in (self.state / "record").read_text()
                 if (self.state / "record").exists() else False)
        before = self.partitions(), (self.state / "record").read_text()
        shown = self.daemon.ctl("reload", "--dry-run").stdout
        self.assertRegex(shown, rf"1 port gains full membership of red \(0x0010\):\n  {SPARE}.*:1 ")
        self.assertRegex(shown, rf"1 port loses full membership of red .*\n  {RED[1]}.*:1 ")
        self.assertIn('priority changes from "0" to "3"', shown)
        self.assertIn("m_key changes.", shown)
        self.assertNotIn("LIDs", shown)
        self.daemon.config.write_text(self.configured + "lmc: 2\n")
        self.assertRegex(self.daemon.ctl("reload", "--dry-run").stdout,
                         r"Warning: the new lmc would change the LIDs of \d+ ports")
        self.daemon.ask("sweep")
        self.assertEqual((self.partitions(), (self.state / "record").read_text()), before)
        self.assertFalse((self.state / "m_keys").exists())
        self.assert_apart()
        self.file.write_text("")
        self.assert_refused("reload-refused", "would be refused", "reload", "--dry-run")
        self.assertNotIn("reload-refused", self.daemon.problem_kinds())

    def test_run_time_partitions(self):
        self.start()
        create = ("partition", "create", "red", "0x10", "--ipoib", *self.full(*RED))
        for words in create, ("partition", "add", "Default", *self.full(SPARE)):
            self.assert_refused("conflict", "partition add Default all=limited`", *words)
            self.assert_refused("conflict", "partition add Default all=full`", *words)
        self.assertTrue(self.change("partition", "add", "Default", "all=full")["changed"])
        self.crash()
        self.start()
        self.assertEqual(self.change(*create)["warnings"], [])
        self.assertFalse(self.change(*create)["changed"])
        self.assertTrue(self.reaches(RED[0], BLUE[0], "0xffff"))
        self.assertEqual(self.daemon.problem_kinds(), [])
        for words in (("create", "blue", "0x20"), ("add", "Default", "all=limited"),
                      ("add", "blue", *self.full(*BLUE, RED[0])),
                      ("create", "green", "0x30"), ("delete", "green"),
                      ("remove", "blue", self.guid[RED[0]])):
            self.assertTrue(self.daemon.ask("partition", *words)["changed"])
            self.crash()
            self.start()
            self.assertFalse(self.daemon.ask("partition", *words)["changed"])
        self.assert_apart()
        self.assertRegex(self.daemon.ctl("partition", "list").stdout,
                         r"red +0x0010 +run-time +yes +0 +2 +0 +0x")
        self.change("partition", "delete", "red")
        self.assertFalse(self.reaches(*RED, RED_KEY))
        self.assert_refused("conflict", "let tenants reach each other",
                            "partition", "delete", "Default")
        self.change("partition", "delete", "blue")
        self.change("partition", "delete", "Default")
        self.assertFalse(self.reaches(*BLUE, BLUE_KEY))
        self.assertTrue(self.reaches(RED[0], BLUE[0], "0xffff"))

    def test_an_edit_says_whom_it_matched(self):
        names = self.sim.dir / "names"
        named = zip((*RED, *BLUE), ("gpu1", "gpu2", "gpu10", "gpu12"))
        names.write_text("".join(f'{self.guid[host]} "{name} HCA-1"\n' for host, name in named)
                         + '0x77 "gpu11"\n')
        self.start_closed(f"node_name_map: {names}\n")
        shown = self.daemon.ctl("partition", "create", "blue", "0x20", "gpu[10-12]").stdout
        self.assertEqual(shown.splitlines()[:4], [
            "Matched 3 members:", f"  {self.guid[BLUE[0]]}=limited  gpu10 HCA-1",
            "  0x0000000000000077=limited  gpu11  (not on the fabric)",
            f"  {self.guid[BLUE[1]]}=limited  gpu12 HCA-1"])
        self.assertIn("Warning: nobody in blue can talk", shown)
        self.assertEqual(self.change("partition", "add", "blue", "gpu[1-12]=full")["warnings"],
                         ["the node_name_map lacks 7 of these names, which are left out: gpu[3-9]"])
        self.assertTrue(self.reaches(RED[0], BLUE[1], BLUE_KEY))
        self.assert_refused("usage", "any of its digits", "partition", "remove", "blue", "gpu[12]")
        self.assert_refused("not-found", "matches no name", "partition", "add", "blue", "nobody")
        self.assertEqual(len(self.change("partition", "remove", "blue", "gpu[1-12]")["matched"]), 5)
        self.assertEqual(self.partitions()["blue"]["members"], [])
        self.assertIn("no partition is named",
                      self.change("partition", "delete", "bleu")["warnings"][0])

    def test_a_reload_warns_of_a_tenant_in_which_nobody_can_talk(self):
        self.start_with_file()
        self.file.write_text(self.good + "green=0x30: ALL_CAS=full, ALL;\n")
        for words in ("reload", "--dry-run"), ("reload",):
            self.assertRegex(*self.daemon.ask(*words)["warnings"], "nobody in green can talk")

    def index_0(self, host):
        return self.sim.tool("cat", "/sys/class/infiniband/mlx5_0/ports/1/pkeys/0",
                             host=host).strip()

    def test_index_0(self):
        self.start_with_file()
        self.file.write_text(self.good.replace("red=0x10,", "red=0x10, indx0,"))
        self.assertRegex(self.daemon.ctl("reload", "--dry-run").stdout,
                         r"Index 0 changes from Default \(0x7fff\) to red \(0x0010\) on 2 ports:"
                         rf"\n  {RED[0]}.*\n  {RED[1]}")
        self.change("reload")
        answer = self.change("partition", "create", "green", "0x30", "--index0", *self.full(SPARE))
        self.assertIn("has no IPoIB", answer["warnings"][0])
        self.assertTrue(self.partitions()["green"]["index0"])
        self.assertEqual([self.index_0(host) for host in (*RED, BLUE[0], SPARE)],
                         [RED_KEY, RED_KEY, "0x7fff", "0x8030"])
        self.change("partition", "delete", "green")
        self.assertEqual(self.index_0(SPARE), "0x7fff")

    def test_a_run_time_broadcast_group(self):
        self.start_closed()
        self.change("partition", "create", "red", "0x10", "--ipoib", *self.full(*RED))
        self.assertIn("ff12:401b:8010::ffff:ffff", self.daemon.ctl("groups").stdout)
        self.change("partition", "delete", "red")
        self.assertNotIn("ff12:401b:8010:", self.daemon.ctl("groups").stdout)

    def test_refused_commands(self):
        self.start_with_file()
        self.change("partition", "create", "green", "0x30", "all")
        before = self.partitions()
        for code, cause, words in (
                ("conflict", "read-only", "delete red"),
                ("conflict", "read-only", "add Default all"),
                ("conflict", "both have P_Key", "create pink 0x8010"),
                ("conflict", "exists", "create GREEN 0x31"),
                ("conflict", "exists", "create green 0x30 self"),
                ("conflict", "always exists", "create pink 0xffff"),
                ("conflict", "none are kept", "drop-kept"),
                ("not-found", "named", "add pink all"),
                ("not-found", "named", "remove pink all"),
                ("limit", "1 to 64", f"create {'p' * 65} 0x31"),
                ("usage", "cannot name", "create p/k 0x31"),
                ("usage", "0x1g", "create pink 0x1g"),
                ("usage", "--sl takes", "create pink 0x31 --sl 16"),
                ("usage", "ful", "add green self all=ful"),
                ("usage", SPARE, f"add green {SPARE}")):
            self.assert_refused(code, cause, "partition", *words.split())
        for words in ("add green", "destroy green"):
            self.assertEqual(self.daemon.ctl("partition", *words.split()).returncode, 2)
        for clash in ("green=0x40: ALL;\n", "pink=0x30: ALL;\n"):
            self.file.write_text(self.good + clash)
            self.assert_refused("reload-refused", "made at run time", "reload")
        self.assertEqual(self.partitions(), before)
        answer = self.change("partition", "remove", "green", self.guid[SPARE])
        self.assertIn("still in green", answer["warnings"][0])

    def test_a_file_takes_the_default_partition_over(self):
        self.start()
        self.change("partition", "add", "Default", "all=limited")
        self.daemon.config.write_text(self.configured)
        self.file.write_text("Default=0x7fff: ALL=full;\n")
        self.assert_refused("reload-refused", "set at run time", "reload")
        self.file.write_text("Default=0x7fff: ALL=limited;\n")
        self.change("reload")
        self.assertEqual(self.partitions()["Default"]["origin"], "file")

    def test_dropping_keeps_run_time_tenants_apart(self):
        self.start_with_file()
        self.change("partition", "create", "green", "0x30", self.guid[SPARE])
        self.daemon.config.write_text("")
        self.change("reload")
        self.change("partition", "drop-kept")
        self.assertEqual(list(self.partitions()), ["Default", "green"])
        self.assertFalse(self.reaches(RED[0], SPARE, "0xffff"))

    def create_over_the_socket(self, number):
        with socket.socket(socket.AF_UNIX) as client:
            client.settimeout(DEADLINE_S)
            client.connect(str(self.daemon.socket))
            request = {"command": "partition", "args": ["create", f"t{number}", hex(number)]}
            client.sendall(json.dumps(request).encode() + b"\n")
            with client.makefile() as answers:
                return json.loads(answers.readline())["changed"]

    def test_clients_at_once(self):
        self.start_closed()
        with ThreadPoolExecutor(16) as pool:
            self.assertTrue(all(list(pool.map(self.create_over_the_socket, range(1, 33)))))
        self.crash()
        self.start()
        self.assertEqual(len(self.partitions()), 33)

    def test_what_cannot_be_stored_is_refused(self):
        self.start_with_file()
        before = self.partitions()
        for draft in ("record.new", "m_keys.new"):
            (self.state / draft).mkdir()
        self.assert_refused("failed", "cannot be stored",
                            "partition", "create", "green", "0x30", "all")
        self.file.write_text(self.good + "green=0x30: ALL=full;\n")
        self.assert_refused("reload-refused", "cannot be stored", "reload")
        self.file.write_text(self.good)
        keyed = self.configured + f"m_key: {M_KEYS[0]}\nm_key_protection: 2\n"
        self.daemon.config.write_text(keyed)
        self.assert_refused("reload-refused", "must be stored", "reload")
        self.daemon.ask("sweep")
        self.assertEqual(self.partitions(), before)
        self.daemon.stop()
        self.assert_does_not_start(keyed, "must be stored")
        self.assertTrue(self.opens("0"))
        self.start(self.configured)

    def opens(self, key, host=BLUE[1]):
        return not self.sim.weftsim("exec", RED[0], "smpquery", "-t", "100", "-y", key, "portinfo",
                                    str(self.lid[host])).returncode

    def assert_m_key(self, key):
        wait_for("the key", lambda: not self.opens("1") and self.opens(key))
        shown = self.daemon.log() + self.daemon.ctl("--json", "status").stdout
        for secret in M_KEYS:
            self.assertNotIn(secret[2:], shown.lower())
            self.assertNotIn(str(int(secret, 16)), shown)

    def test_a_missing_m_key_keeps_the_stored_one(self):
        self.start(f"m_key: {M_KEYS[0]}\nm_key_protection: 2\n")
        self.daemon.config.write_text("")
        self.assertEqual(self.daemon.ask("reload", "--dry-run")["settings"], [])
        self.assertIn("`m_key: 0`", self.change("reload")["warnings"][0])
        self.assert_m_key(M_KEYS[0])
        self.crash()
        self.sim.ask("reboot", BLUE[1], "1ms")
        self.start()
        self.daemon.wait_until_up(hosts=6)
        self.assert_m_key(M_KEYS[0])
        self.assertIn("the stored one is kept", self.daemon.log())
        self.daemon.config.write_text("m_key: 0\n")
        self.assertNotIn("warnings", self.change("reload"))
        self.assertTrue(self.opens("0"))

    def test_m_keys(self):
        configs = [f"m_key: {key}\nm_key_protection: 2\nsmp_timeout_ms: 50\n" for key in M_KEYS]
        self.start(configs[0])
        self.assert_m_key(M_KEYS[0])
        self.sim.ask("unlink", SPARE)  # This host misses both changes of the M_Key.
        self.crash()
        self.start(configs[1])
        self.assert_m_key(M_KEYS[1])
        self.daemon.config.write_text(configs[2])
        self.change("reload")
        self.assert_m_key(M_KEYS[2])
        self.crash()
        self.sim.ask("relink", SPARE)
        self.start("m_key: 0\nsmp_timeout_ms: 50\n")
        self.daemon.wait_until_up(hosts=6)
        self.assertTrue(self.opens("0") and self.opens("0", SPARE))
        for path in (self.state, *self.state.iterdir()):
            self.assertFalse(path.stat().st_mode & 0o077, path)
        self.daemon.stop()
        (self.state / "m_keys").write_text(M_KEYS[0])
        self.assert_does_not_start("", "m_keys is damaged")


if __name__ == "__main__":
    unittest.main(verbosity=2)
