"""The record of partitions, drains and disabled ports, between real daemons on weftsim."""
import json
import shutil
import signal
import sys
import unittest
from pathlib import Path

from emulator import Emulator
from rig import BUILD, Daemon, wait_for

FIRST, SECOND = "h00000", "h00005"
HERE = Path(__file__).resolve().parent
# The state directory of release 0.1.0 after a clean stop on the same fabric. weftd had `lmc: 1`,
# red_file(1, 2), the M_Key 0x1111 and then 0x2222, the tenant blue, and a drain. h00001 had
# registered a ServiceRecord and joined a multicast group in red.
OLD_STATE = HERE / "state-0.1.0"
OLD_GROUP = "ff15::beef"
GET_TABLE, SERVICE, INFORM_RECORD = 0x12, 0x31, 0xF3


def guid(host):
    return f"0x{0x0002C90300000011 + 16 * host:016x}"


def red_file(*hosts, flags=""):
    return ("partitions:\n  - {name: Default, ipoib: true, members: [all=limited]}\n"
            f"  - {{name: red, pkey: 0x30, ipoib: true, membership: full, {flags}"
            f"members: [{', '.join(map(guid, hosts))}]}}\n")


class Record(unittest.TestCase):
    def setUp(self):
        self.sim = Emulator(self, "tree:2,3,2", "--hosts", "--training", "5ms")

    def master(self, config="", host=FIRST, priority="9"):
        daemon = Daemon(self.sim, "-p", priority, host=host, config=config)
        daemon.wait_until_up()
        return daemon

    def standby(self, config="", host=SECOND):
        daemon = Daemon(self.sim, host=host, config=config)
        wait_for("the copy", lambda: "ready to take over" in daemon.log())
        wait_for("the record", lambda: host in (daemon.dir / "state/record").read_text()
                 if (daemon.dir / "state/record").exists() else False)
        return daemon

    def kill(self, daemon):
        daemon.process.kill()
        daemon.exit_status()

    def reaches(self, source, target, pkey):
        done = self.sim.weftsim("--json", "send", f"h{source:05}", f"h{target:05}", pkey)
        return any(port["copies"] for port in json.loads(done.stdout or "{}").get("receivers", []))

    def names(self, daemon):
        return [each["name"] for each in daemon.ask("partition", "list")["partitions"]]

    def lids(self, daemon):
        return {node["name"]: node["end_ports"][0]["lid"] for node in daemon.ask("nodes")["nodes"]}

    def cut_power(self, nodes):
        for node in nodes:
            self.sim.ask("reboot", node, "10ms")

    def edit_without_standby(self):
        """Host 2 moves from red to blue, and the standby does not learn of the move."""
        master = self.master()
        standby = self.standby()
        master.ask("partition", "add", "Default", "all=limited")
        answer = master.ask("partition", "create", "red", "0x30", guid(1) + "=full",
                            guid(2) + "=full")
        self.assertEqual(answer["warnings"], [])
        standby.stop()
        removed = master.ask("partition", "remove", "red", guid(2))["matched"]
        self.assertEqual([each["member"] for each in removed], [guid(2)])
        done = master.ctl("partition", "create", "blue", "0x31", guid(2) + "=full",
                          guid(3) + "=full")
        self.assertRegex(done.stdout, f"Warning: .*{SECOND}.* lacks this change")
        master.ask("sweep")
        self.kill(master)
        stale = self.master(host=SECOND, priority="3")
        self.assertIn("record-in-doubt", stale.problem_kinds())
        return stale

    def assert_host_has_moved(self, daemon):
        daemon.ask("sweep")
        self.assertFalse(self.reaches(2, 1, "0x8030"))
        self.assertTrue(self.reaches(2, 3, "0x8031"))

    def test_the_ports_stand_in_until_the_newer_record_returns(self):
        stale = self.edit_without_standby()
        self.assert_host_has_moved(stale)
        self.assertEqual(self.names(stale), ["Default", "red", "inherited-0031"])
        stale.ask("reload")
        nodes = self.lids(stale)
        self.kill(stale)
        self.cut_power(nodes)
        stale = self.master(host=SECOND, priority="3")
        self.assert_host_has_moved(stale)
        Daemon(self.sim, host=FIRST)
        wait_for("the newer record", lambda: self.names(stale) == ["Default", "red", "blue"])
        self.assert_host_has_moved(stale)
        self.assertNotIn("record-in-doubt", stale.problem_kinds())

    def test_forgetting_a_manager_makes_the_ports_the_decision(self):
        stale = self.edit_without_standby()
        self.assertIn("is running", stale.ctl("forget", SECOND).stderr)
        self.assertIn("no manager is known", stale.ctl("forget", "h0000").stderr)
        self.assertEqual(stale.ask("forget", FIRST), {"forgotten": guid(0)})
        self.assertNotIn("record-in-doubt", stale.problem_kinds())
        self.assert_host_has_moved(stale)
        self.assertEqual(stale.ask("partition", "add", "red", guid(4))["warnings"], [])

    def test_a_conflict_is_listed_and_both_sides_are_kept(self):
        stale = self.edit_without_standby()
        stale.ask("partition", "add", "red", guid(2) + "=full")
        other = Daemon(self.sim, host=FIRST)
        wait_for("the conflict", lambda: "edits-conflict" in other.problem_kinds())
        self.assert_host_has_moved(stale)
        self.assertEqual(len(list(stale.dir.glob("state/conflict-*-[12]"))), 2)
        stale.ask("reload")
        self.assertNotIn("edits-conflict", other.problem_kinds())

    def test_a_duplicate_stays_out_through_takeovers_and_restarts(self):
        def assert_out(daemon):
            daemon.ask("sweep")
            self.assertIn("duplicate-guid", daemon.problem_kinds())
            self.assertFalse(self.reaches(3, 2, "0x8030"))

        config = red_file(1, 2)
        master = self.master(config)
        self.sim.ask("duplicate", "h00003", "h00001")
        wait_for("the duplicate", lambda: "duplicate-guid" in master.problem_kinds())
        self.sim.ask("unlink", "h00001")
        assert_out(master)
        standby = self.standby(config)  # The standby never sees the original node.
        for daemon in master, standby:
            wait_for("the disk", lambda: "duplicate" in (daemon.dir / "state/record").read_text())
        self.kill(master)
        standby.wait_until_up()
        assert_out(standby)
        self.kill(standby)
        master = self.master(config)
        assert_out(master)
        master.ask("port", "enable", "leaf1:2")
        wait_for("the keys", lambda: self.reaches(3, 2, "0x8030"))
        self.kill(master)
        self.assertNotIn("duplicate-guid", self.master(config).problem_kinds())

    def test_an_emptied_file_does_not_part_the_managers(self):
        config = f"sm_key: 0x55\nsa_key: 0x66\nallowed_managers: [{guid(0)}, {guid(5)}]\n"
        master = self.master(config)
        standby = self.standby(config)
        master.config.write_text("")
        self.assertEqual(master.ask("reload", "--dry-run")["settings"], [])
        self.assertEqual([warning.split()[1] for warning in master.ask("reload")["warnings"]],
                         ["sm_key", "sa_key", "allowed_managers"])
        standby.stop()
        standby = self.standby()
        self.assertEqual(standby.log().count("the stored one is kept"), 3)
        self.assertEqual(master.ask("partition", "add", "Default", "all=limited")["warnings"], [])
        standby.stop()
        master.config.write_text("sm_key: 1\nsa_key: 0\nallowed_managers: any\n")
        self.assertEqual(len(master.ask("reload", "--dry-run")["settings"]), 3)
        master.ask("reload")
        self.kill(master)
        self.assertNotIn("is kept", self.master().log())

    def test_a_new_standby_does_not_go_on_missing_the_full_default_key(self):
        self.master().ask("partition", "add", "Default", "all=limited")
        wait_for("the keys", lambda: not self.reaches(5, 1, "0x7fff"))
        standby = self.standby()
        wait_for("no problem", lambda: not standby.problem_kinds())

    def test_a_former_master_lists_no_refused_joins(self):
        config = f"partitions: [{{name: red, pkey: 0x30, members: [{guid(1)}=full]}}]\n"
        master = self.master(config)
        self.standby(config)
        wait_for("a refusal", lambda: "join-refused" in master.problem_kinds())
        master.ask("handover")
        self.assertNotIn("join-refused", master.problem_kinds())

    def test_a_closed_default_partition_that_was_forgotten_is_listed(self):
        master = self.master()
        master.ask("partition", "add", "Default", "all=limited")
        master.ask("sweep")
        self.kill(master)
        shutil.rmtree(master.dir / "state")
        master = self.master()
        wait_for("the problem", lambda: "foreign-partitions" in master.problem_kinds())

    def test_a_refused_handover_names_the_missing_m_key(self):
        master = self.master("m_key: 0x11\n")
        self.standby("m_key: 0x11\n")
        master.config.write_text("m_key: 0x22\n")
        master.ask("reload")
        wait_for("the lockout", lambda: "standby-locked-out" in master.problem_kinds())
        self.assertIn("lacks the M_Key", master.ctl("handover").stderr)

    def test_a_signal_is_as_durable_as_a_reload(self):
        master = self.master(red_file(1, 2))
        standby = self.standby(red_file(1, 2))
        master.config.write_text(red_file(1))
        master.process.send_signal(signal.SIGHUP)
        master.stop()
        standby.wait_until_up()
        red = standby.ask("partition", "list", "red")["partitions"][0]
        self.assertEqual(red["members"], [guid(1) + "=full"])
        self.assertNotIn("record-in-doubt", standby.problem_kinds())

    def test_a_standby_whose_index_0_is_a_tenants(self):
        config = red_file(1, 5, flags="index0: true, ")
        master = self.master(config)
        standby = self.standby(config)
        self.assertEqual(master.ask("partition", "create", "blue", "0x31", "all=full")["warnings"],
                         [])
        self.assertIn("blue", self.names(standby))

    def test_a_disabled_port_outlasts_a_takeover_and_its_switch(self):
        master = self.master()
        standby = self.standby()
        master.ask("port", "disable", "leaf1:3")
        self.kill(master)
        links = standby.wait_until_up()["links"]
        self.assertIn("Disabled  leaf1:3", standby.ctl("status").stdout)
        self.sim.ask("reboot", "leaf1", "10ms")
        wait_for("the Set", lambda: "is disabled again" in standby.log())
        standby.wait_until_up(links=links)
        standby.ask("port", "enable", "leaf1:3")
        standby.wait_until_up(links=links + 1, disabled=[])

    def test_a_backup_moves_the_record_and_the_lids(self):
        master = self.master(red_file(1, 2))
        master.ask("partition", "create", "blue", "0x31", guid(3) + "=full", guid(4) + "=full")
        master.ask("drain", "spine1")
        lids, file = self.lids(master), self.sim.dir / "backup"
        self.assertEqual(master.ask("backup", str(file)), {"written": True})
        self.assertIn("stop it first", master.ctl("restore", str(file)).stderr)
        master.ask("undrain", "spine1")
        master.stop()
        self.cut_power(lids)

        def restore(host):
            return self.sim.run(BUILD / "weftctl", "restore", file, "--state-dir",
                                self.sim.dir / host / "state")

        self.assertIn("has edits that the backup lacks", restore(FIRST).stderr)
        text = file.read_bytes()
        file.write_bytes(text.replace(b"blue", b"blur"))
        self.assertIn("checksum", restore(SECOND).stderr)
        file.write_bytes(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n") + b"\r\n")
        self.assertEqual(restore(SECOND).returncode, 0)
        moved = self.master(red_file(1, 2), host=SECOND)
        status = moved.wait_until_up(hosts=6, switches=5)
        self.assertEqual(self.lids(moved), lids)
        self.assertEqual([drain["name"] for drain in status["drains"]], ["spine1"])
        self.assertEqual(moved.problem_kinds(), [])
        self.assertTrue(self.reaches(3, 4, "0x8031"))
        self.assertEqual(moved.ask("partition", "add", "blue", guid(1))["warnings"], [])

    def table(self, attribute):
        return self.sim.tool(sys.executable, "-B", HERE / "sa_call.py", 40, GET_TABLE, attribute,
                             0, 0, "", host="h00001").split()[1:]

    def test_the_state_of_release_0_1_0_opens_whole(self):
        state = self.sim.dir / FIRST / "state"
        # SA records are restored only for ports that are Active already, so start weftd twice.
        for _ in range(2):
            shutil.rmtree(state, ignore_errors=True)
            shutil.copytree(OLD_STATE, state, copy_function=shutil.copyfile)
            state.chmod(0o700)
            daemon = self.master(red_file(1, 2) + "lmc: 1\n")
            services, subscriptions = self.table(SERVICE), self.table(INFORM_RECORD)
            groups = [group["mgid"] for group in daemon.ask("groups")["groups"]]
            daemon.stop()
        self.assertIn(b"mine".hex(), "".join(services))
        self.assertTrue(subscriptions)
        self.assertIn(OLD_GROUP, groups)
        self.assertFalse((state / "partitions.json").exists())

        daemon = self.master(red_file(1, 2) + "lmc: 1\n")
        self.assertEqual(self.names(daemon), ["Default", "red", "blue"])
        self.assertTrue(self.reaches(3, 4, "0x8031"))
        self.assertFalse(self.reaches(1, 3, "0xffff"))
        self.assertEqual([drain["name"] for drain in daemon.ask("drain")["drains"]], ["spine1"])
        self.assertEqual([self.lids(daemon)[f"h{host:05}"] for host in range(6)],
                         [40, 22, 60, 34, 50, 28])
        keys = (state / "m_keys").read_text()
        self.assertRegex(keys, r"(?s)^0+2222.*0+1111")
        self.assertEqual(daemon.problem_kinds(), [])
        self.assertGreater(len([event for event in daemon.ask("events")["events"]
                                if event["kind"] == "start"]), 2)

    def upgraded(self):
        shutil.copytree(OLD_STATE, self.sim.dir / FIRST / "state", copy_function=shutil.copyfile)
        (self.sim.dir / FIRST / "state").chmod(0o700)
        return self.master(red_file(1, 2))

    def roll_back(self, daemon, blue=None):
        """With `blue`, also leaves blue those hosts, creates green, and drains spine0 instead."""
        daemon.stop()
        state = daemon.dir / "state"
        for path in state.glob("*.0.1.0"):
            path.rename(state / path.name.removesuffix(".0.1.0"))
        if blue:
            policy = json.loads((OLD_STATE / "partitions.json").read_text())
            tenant = policy["partitions"][2]
            policy["partitions"].append(tenant | {"name": "green", "pkey": 0x32})
            tenant["members"] = [guid(host) + "=full" for host in blue]
            (state / "partitions.json").write_text(json.dumps(policy))
            (state / "drains.json").write_text(json.dumps({"version": 1, "drains": [
                {"guid": "0x0002c903000000a0", "port": 0, "name": "spine0"}]}))
        return state

    def members(self, daemon, name):
        text = json.dumps(daemon.ask("partition", "list", name))
        return [host for host in range(6) if guid(host) in text]

    def test_edits_made_after_a_rollback_are_newer_than_the_record(self):
        master = self.upgraded()
        self.standby(red_file(1, 2) + "m_key: 0x2222\n").stop()
        state = self.roll_back(master, blue=(2, 3))
        files = {path: path.read_bytes()
                 for path in (*state.glob("*.json"), *state.glob("record-at-upgrade"))}
        # The second round starts from what a crash leaves just after the record has been written.
        for _ in range(2):
            for path, content in files.items():
                path.write_bytes(content)
            master = self.master(red_file(1, 2))
            self.assertIn("green", self.names(master))
            standby = self.standby(red_file(1, 2))
            wait_for("the edits", lambda: self.members(standby, "blue") == [2, 3])
            wait_for("the keys", lambda: self.reaches(2, 3, "0x8031"))
            self.assertFalse(self.reaches(3, 4, "0x8031"))
            self.assertTrue(self.reaches(3, 4, "0x8032"))
            self.assertEqual([drain["name"] for drain in master.ask("drain")["drains"]], ["spine0"])
            wait_for("no problem", lambda: not master.problem_kinds())
            standby.stop()
            master.stop()

    def test_the_old_files_are_renamed_once_the_disk_allows_it(self):
        state = self.roll_back(self.upgraded(), blue=(3,))
        (state / "record-at-upgrade").unlink()
        (state / "record-at-upgrade").mkdir()
        master = self.master(red_file(1, 2))
        self.assertTrue((state / "partitions.json").exists())
        (state / "record-at-upgrade").rmdir()
        master.ask("partition", "add", "blue", guid(1))
        self.assertFalse((state / "partitions.json").exists())
        master.stop()
        self.assertEqual(self.members(self.master(red_file(1, 2)), "blue"), [1, 3])

    def test_edits_on_both_sides_of_a_rollback_give_no_key_back(self):
        master = self.upgraded()
        master.ask("partition", "remove", "blue", guid(3))
        master.ask("partition", "add", "blue", guid(1))
        master.ask("partition", "create", "gold", "0x33", guid(1) + "=full")
        self.roll_back(master)
        master = self.master(red_file(1, 2))
        self.assertEqual(self.members(master, "blue"), [1, 4])
        self.assertEqual(master.problem_kinds(), [])

        state = self.roll_back(master, blue=(2, 3))
        master = self.master(red_file(1, 2))
        self.assertEqual(self.members(master, "blue"), [2])
        self.assertEqual(self.names(master), ["Default", "red", "blue", "green"])
        self.assertEqual(master.problem_kinds(), ["edits-conflict"])
        self.assertIn("gold", next(state.glob("conflict-*")).read_text())


if __name__ == "__main__":
    unittest.main(verbosity=2)
