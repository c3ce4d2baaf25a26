"""What the state directory keeps across real stops and kills, on weftsim."""
import contextlib
import sqlite3
import struct
import unittest

from emulator import Emulator
from rig import Daemon, wait_for

HOSTS = 48
MEMBER_ROW = 3


class State(unittest.TestCase):
    def setUp(self):
        self.sim = Emulator(self, "tree:8,6,2", "--hosts", "--training", "5ms")
        self.database = self.sim.dir / "h00000/state/weft.db"

    def start(self, *flags):
        return Daemon(self.sim, *flags, host="h00000")

    def hosts(self):
        return self.sim.ask("stats")["hosts"]

    def up(self, *flags):
        daemon = self.start(*flags)
        daemon.wait_until_up()
        wait_for("the joins", lambda: self.hosts()["joined"] == HOSTS)
        return daemon

    def kill(self, daemon):
        daemon.process.kill()
        daemon.exit_status()

    def sql(self, statement):
        with contextlib.closing(sqlite3.connect(self.database, isolation_level=None)) as db:
            return db.execute(statement).fetchall()

    def lids(self):
        return self.sql("SELECT port_guid, lid FROM lid_leases ORDER BY 1")

    def test_a_clean_restart_is_not_noticed(self):
        self.up().stop()
        self.sim.ask("stats", "reset")
        before = self.hosts()["joins"]
        self.up()
        self.assertLessEqual(self.sim.ask("stats")["sets"]["total"], 10)
        self.assertEqual(self.hosts()["joins"], before)
        members = self.sim.tool("saquery", "--smkey", "1", "MCMR")
        self.assertGreaterEqual(members.count("PortGid"), HOSTS)

    def test_every_join_that_was_answered_is_stored(self):
        def kill_at_the_first_join():
            self.setUp()
            daemon = self.start()
            wait_for("a join", lambda: self.hosts()["joined"])
            self.kill(daemon)
            # If a commit takes over half a second, weftd answers without it, and logs that it did.
            return "the disk is too slow" not in daemon.log()

        wait_for("a run in which the disk keeps up", kill_at_the_first_join)
        (stored,), = self.sql(
            f"SELECT count(DISTINCT port_guid) FROM sa_rows WHERE kind = {MEMBER_ROW}")
        self.assertGreaterEqual(stored, self.hosts()["joined"])

    def test_joins_share_commits(self):
        self.up().stop()
        (commits,) = struct.unpack_from(">I", self.database.read_bytes(), 24)
        self.assertLess(commits, HOSTS // 2)

    def test_hosts_reregister_after_a_kill(self):
        self.up().stop()
        lids = self.lids()
        self.kill(self.up())
        self.sim.ask("stats", "reset")
        before = self.hosts()["joins"]
        daemon = self.up()
        wait_for("new joins", lambda: self.hosts()["joins"] >= before + HOSTS)
        self.assertRegex(daemon.log(), r"restored [1-9]\d+ SA records.* dropped 0")
        daemon.stop()
        self.assertEqual(self.lids(), lids)

    def test_a_stuck_disk_is_only_a_problem(self):
        daemon = self.up()
        with contextlib.closing(sqlite3.connect(self.database, isolation_level=None)) as db:
            db.execute("BEGIN EXCLUSIVE")
            before = self.hosts()["joins"]
            self.sim.ask("reboot", "h00005", "20ms")
            wait_for("its join", lambda: self.hosts()["joins"] > before)
            # weftd holds the answer to the join until it has raised the problem `store`.
            self.assertIn("store", daemon.problem_kinds())
        wait_for("its end", lambda: not daemon.problem_kinds())

    def test_a_stale_store_renumbers_nothing(self):
        self.up().stop()
        lids = self.lids()
        self.sql("UPDATE lid_leases SET lid = lid + 7")
        self.up().stop()
        self.assertEqual(self.lids(), lids)

    def test_a_newer_store_is_refused(self):
        self.up().stop()
        self.sql("PRAGMA user_version = 1000")
        content = self.database.read_bytes()
        daemon = self.start()
        self.assertEqual(daemon.exit_status(), 1)
        self.assertIn("newer release", daemon.log())
        self.assertEqual(self.database.read_bytes(), content)

    def test_a_corrupt_store_is_set_aside(self):
        self.up().stop()
        self.database.write_text("damaged " * 100)
        daemon = self.up()
        wait_for("the first writes", lambda: daemon.problem_kinds() == ["store-lost"])
        problems = daemon.ask("status")["problems"]
        self.assertIn("weft.db.corrupt-1", problems[0]["message"])
        self.assertEqual(self.database.with_suffix(".db.corrupt-1").read_text(), "damaged " * 100)

    def test_two_daemons_cannot_share_it(self):
        first = self.up()
        second = Daemon(self.sim, "--state-dir", str(self.database.parent), host="h00001")
        self.assertEqual(second.exit_status(), 1)
        self.assertIn(str(self.database.parent), second.log())
        first.wait_until_up()


if __name__ == "__main__":
    unittest.main(verbosity=2)
