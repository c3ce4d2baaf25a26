"""`weftctl job`, `--job` and `plan --jobs`, as a user types them."""
import json
import signal
import subprocess
import time
import unittest

from emulator import Emulator
from rig import BUILD, DEADLINE_S, HERE, Daemon, Machine, wait_for

TREE = "tree:4,4,4"
# On the general routes, h00004 and h00008 are reached over the same spine.
CLASHING = "h00000,h00004,h00001,h00008"


class Plan(unittest.TestCase):
    def plan(self, jobs, *flags):
        machine = Machine(self)
        (machine.dir / "jobs").write_bytes(jobs)
        return machine.run(BUILD / "weftctl", "plan", TREE, "--jobs", "jobs", *flags)

    def test_a_file_as_people_save_it(self):
        text = f"\ufeff# Two jobs.\r\n\r\na\t{CLASHING}\r\nb h000[12-13] h00005\r\n".encode()
        for flags in ((), ("--without", "spine0")):
            report = json.loads(self.plan(text, "--json", *flags).stdout)
            self.assertEqual([(job["id"], job["host_count"], job["placed"])
                              for job in report["jobs"]], [("a", 4, True), ("b", 3, True)])
            self.assertTrue(report["verified"])
            self.assertEqual(report["job_bandwidth"]["ring"], 1)
            self.assertEqual(report["jobs"][0]["general_bandwidth"]["ring"], 0.5)
        self.assertRegex(self.plan(text).stdout, r"\nRing +1\.000 +0\.\d+\n")

    def test_a_mistake_names_its_line(self):
        for text, cause in ((b"a h00001\nb h00099\n", 'jobs:2: no node has .*"h00099"'),
                            (b"a h00001\n\na h00002\n", "jobs:3: job a is listed twice"),
                            (b"a\n", "jobs:1: job a has no hosts")):
            done = self.plan(text)
            self.assertNotEqual(done.returncode, 0)
            self.assertRegex(done.stderr, cause)


class WithDaemon(unittest.TestCase):
    def setUp(self):
        self.sim = Emulator(self, TREE, "--training", "0")
        self.prepare()
        self.start_daemon()

    def prepare(self):
        """Changes the fabric before weftd first sees it."""

    def start_daemon(self):
        self.daemon = Daemon(self.sim, host="h00015",
                             config="counters_interval_s: 1\nisolate_bad_links: false\n")
        self.daemon.wait_until_up()

    def change(self, *words):
        self.sim.ask(*words)
        self.daemon.ask("sweep")

    def job(self, *words):
        return self.daemon.ctl("job", *words)

    def verdicts(self, job, hosts):
        return [self.daemon.ctl("why", "--check", *words).returncode
                for words in (("--job", job), (hosts,))]

    def pipe(self, text, *words):
        return subprocess.run([BUILD / "weftctl", "--socket", self.daemon.socket, "job", *words],
                              input=text, capture_output=True, text=True, timeout=DEADLINE_S)

    def ids(self):
        return [job["id"] for job in self.daemon.ask("job")["jobs"]]


class Live(WithDaemon):
    def test_lists_from_standard_input(self):
        events = self.daemon.ask("events")["events"]
        self.assertIn("its routes are placed", self.pipe(CLASHING, "start", "a", "-").stdout)
        done = self.pipe(f"b h000[12-13]\r\n\r\na {CLASHING}\nc h00002,gone\n", "sync")
        self.assertRegex(done.stderr, 'job "c": no node has .*"gone"')
        self.assertEqual((done.returncode, self.ids()), (1, ["a", "b"]))
        self.assertIn("Skipped: c\n", done.stdout)
        self.assertIn("listed twice", self.pipe("d h00002\nd h00003\n", "sync").stderr)
        longest = ",".join(f"{number:063}x" for number in range(45000))
        self.assertIn(f'no node has the name, GUID or LID "{0:063}x"',
                      self.pipe(longest, "start", "d", "-").stderr)
        self.assertIn("Ended: a, b", self.pipe("", "sync").stdout)
        self.assertEqual([event for event in self.daemon.ask("events")["events"]
                          if event not in events], [])

    def test_jobs_outlast_the_daemon(self):
        self.daemon.ask("job", "start", "a", CLASHING)
        self.daemon.stop()
        self.daemon = Daemon(self.sim, host="h00015")
        self.daemon.wait_until_up()
        job = self.daemon.ask("job", "show", "a")
        self.assertEqual((job["hosts"], job["bandwidth"]["ring"], job["general_bandwidth"]["ring"]),
                         ("h[00000,00004,00001,00008]", 1, 0.5))
        self.assertGreater(self.daemon.ask("job", "end", "a")["blocks"], 0)

    def test_why_top_and_the_report_keep_to_a_job(self):
        self.daemon.ask("job", "start", "a", "h00000,h00004")
        self.daemon.ask("job", "start", "b", "h00008,h00012")
        link = self.daemon.ask("job", "show", "a")["worst_links"][0]["from"]
        port = f"{link['name']}:{link['port']}"

        def has_errors():
            self.sim.ask("errors", port, "SymbolErrorCounter", "100")
            return [problem for problem in self.daemon.ask("status")["problems"]
                    if problem["kind"] == "link-errors"]
        self.assertEqual(wait_for("the errors", has_errors)[0]["jobs"], ["a"])
        self.assertIn("Touches job a\n", self.daemon.ctl("status").stdout)
        for job, count in (("a", 1), ("b", 0)):
            why = self.daemon.ask("why", "--job", job)
            self.assertEqual((len(why["nodes"]), len(why["problems"])), (2, count))
            self.assertEqual(len(self.daemon.ask("top", "--job", job)["errors"]), count)
            report = self.daemon.ask("report", "--job", job)
            self.assertEqual(len(report["status"]["problems"]), count)
            self.assertEqual(len(report["job"]["nodes"]), 2)
            self.assertEqual(sum(sum(cable["routes"]) for node in report["nodes"]
                                 for cable in node["links"] if cable.get("routes")), 4)
        self.assertIn("no running job", self.daemon.ctl("why", "--job", "c").stderr)
        self.assertIn("needs NODE or --job", self.daemon.ctl("why").stderr)

    def test_a_job_is_not_placed_until_the_switches_have_its_entries(self):
        leaves = ("leaf0", "leaf1", "leaf2")
        for leaf in leaves:
            self.sim.ask("refuse", leaf, "0x19", "0x1c", "any", "sets")
        done = self.job("start", "a", CLASHING)
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stdout, r"routes are not placed.\nSwitch leaf0 has not confirmed")
        self.assertRegex(self.job("list").stdout, r"\na +4 +4 +no ")
        self.assertNotIn("bandwidth", self.daemon.ask("job", "show", "a"))
        self.assertTrue(self.daemon.ask("job", "start", "b", "h000[12-13]")["placed"])
        for leaf in leaves:
            self.sim.ask("refuse", leaf, "none")
        wait_for("the routes", lambda: self.daemon.ctl("sweep") and
                 self.daemon.ask("job", "show", "a")["placed"])
        self.assertEqual(self.daemon.ask("job", "show", "a")["bandwidth"]["ring"], 1)

    def test_a_mute_switch_leaves_a_job_without_figures(self):
        self.sim.ask("mute", "leaf0")
        done = self.job("start", "a", CLASHING)
        self.assertEqual(done.returncode, 1)
        self.assertIn("Switch leaf0 has not confirmed", done.stdout)
        self.assertIn("bandwidth cannot be computed", self.job("show", "a").stdout)

    def test_a_broken_ring_has_no_figure(self):
        self.daemon.ask("job", "start", "a", CLASHING)
        for node, gone in (("h00001", "Rank 2, h00001"), ("leaf1", "Rank 1, h00004")):
            self.change("unlink", node)
            self.assertRegex(self.job("show", "a").stdout,
                             rf"(?s)that are there.\n{gone}, is gone.\nh.*\nRing +- +-\n")
            self.assertRegex(self.job("list").stdout, r"\na +4 +4 +yes +1 ")
            self.change("relink", node)
        wait_for("the ring", lambda: self.daemon.ask("job", "show", "a")["bandwidth"]["ring"] == 1)

    def test_a_job_is_placed_for_the_hosts_that_are_there(self):
        self.daemon.ask("job", "start", "old", "h00000,h00005")
        self.daemon.ask("job", "start", "other", "h00012,x1,h00013")
        self.change("unlink", "h00008")
        hosts = "h00000,x[1-2],h00004,h00008"
        done = self.job("start", "--replace", "a", hosts)
        self.assertEqual((done.returncode, self.ids()), (0, ["other", "a"]))
        self.assertRegex(done.stderr, r"2 hosts are not found: x\[1-2\]\n.*h00008 has no link\n")
        self.assertIn("Rank 2, x2, was not found.\nRank 4, h00008, is gone.", done.stdout)
        self.assertEqual(self.verdicts("other", "h00012,x1,h00013"), [2, 2])
        self.change("describe", "h00009", "x1")
        wait_for("the name", lambda: not self.daemon.ctl("nodes", "x1").returncode)
        self.assertEqual(self.daemon.ask("job", "start", "a", hosts)["port_count"], 4)

    def test_how_hosts_may_be_named(self):
        self.assertIn('"3" is a LID', self.job("start", "a", "3,4").stderr)
        job = self.daemon.ask("job", "start", "a", "h0000[0-1] h0000[4-5]")
        self.assertEqual(job["host_count"], 4)
        guids = [node["guid"] for node in self.daemon.ask("why", "h000[08,12]")["nodes"]]
        self.daemon.ask("job", "start", "b", *guids)
        self.assertEqual(self.verdicts("b", ",".join(guids)), [0, 0])

    def test_a_start_names_the_rings_that_it_meets(self):
        for spine in ("spine1", "spine2", "spine3"):
            self.change("unlink", spine)
        self.assertNotIn("shares", self.job("start", "a", "h00000,h00004").stdout)
        self.assertNotIn("shares", self.job("start", "b", "h00008,h00012").stdout)
        self.assertIn("shares a link with: a\n", self.job("start", "c", "h00001,h00005").stdout)

    def test_a_standby_does_not_say_whether_a_job_is_placed(self):
        self.daemon.ask("job", "start", "a", CLASHING)
        standby = Daemon(self.sim, "--priority", "0", host="h00014")
        standby.wait_for_status(state="standby")
        wait_for("the record", lambda: standby.ask("job")["jobs"])
        self.assertRegex(standby.ctl("job").stdout, r"\na +4 +4 +- +- ")

    def script(self, name, tools, **variables):
        """Runs a script of contrib/slurm, with shell commands in place of some programs."""
        for tool, text in tools.items():
            (self.sim.dir / tool).write_text(f"#!/bin/sh\n{text}\n")
            (self.sim.dir / tool).chmod(0o755)
        env = {"PATH": str(self.sim.dir), **variables,
               "WEFTCTL": f"{BUILD}/weftctl --socket {self.daemon.socket}"}
        return subprocess.run([HERE.parent.parent / "contrib/slurm" / name], env=env, text=True,
                              capture_output=True, timeout=DEADLINE_S)

    def test_sync_leaves_alone_what_has_happened_since_its_list(self):
        self.daemon.ask("job", "start", "70", "h0000[1-4]")
        self.daemon.ask("job", "start", "lost", "h000[12-13]")
        done = self.script("sync", {"squeue": """
            printf '%s\\n' '70 h0000[1-4]' '68 h000[10-11]' '69 h0000[8-9]'
            exec >/dev/null 2>&1
            $WEFTCTL job end 70; $WEFTCTL job end 68; $WEFTCTL job start 71 'h0000[1-6]'"""})
        self.assertEqual((done.returncode, self.ids()), (0, ["71", "69"]))
        for as_of, cause in (("1", "take it again"), ("nan", "a past time"),
                             (str(time.time() + 3600), "a past time")):
            self.assertIn(cause, self.pipe("", "sync", "--as-of", as_of).stderr)
        self.assertEqual(self.ids(), ["71", "69"])

    def test_the_scripts_are_quiet_while_weftd_is_frozen(self):
        self.daemon.process.send_signal(signal.SIGSTOP)
        runs = [self.script(name, {"logger": 'echo "$*"'}, WEFT_WAIT="0.3", SLURM_JOB_ID=job,
                            SLURM_JOB_NODELIST=CLASHING)
                for name, job in (("epilog", "6"), ("prolog", "7"))]
        self.daemon.process.send_signal(signal.SIGCONT)
        self.assertEqual([(done.returncode, done.stderr) for done in runs], [(0, "")] * 2)
        self.assertRegex(runs[1].stdout, r"job 7 starts before weftd has answered; [^\n]*\n$")


class Rails(WithDaemon):
    """Three hosts have three rails, with a leaf for each. weftd has never seen gpu2's first."""
    HOSTS = "gpu[0-2]"

    def prepare(self):
        for host in range(3):
            for rail in range(3):
                self.sim.ask("describe", f"h{4 * rail + host:05}", f"gpu{host} mlx5_{rail}")
        self.sim.ask("unlink", "gpu2 mlx5_0")

    def assert_keeps_to_its_rails(self):
        self.assertEqual(self.daemon.ask("job", "show", "a")["worst_links"], [])

    def test_an_adapter_that_appears_is_taken_in(self):
        for job in ("a", "b"):
            self.assertIn("gpu2 has no link on", self.job("start", job, self.HOSTS).stderr)
        self.assert_keeps_to_its_rails()
        self.change("relink", "gpu2 mlx5_0")
        wait_for("the adapter",
                 lambda: not self.daemon.ctl("why", "--check", "gpu2 mlx5_0").returncode)
        again = self.daemon.ask("job", "start", "a", self.HOSTS)
        self.assertEqual((again["port_count"], again["ended"]), (9, []))
        self.assertNotIn("warnings", again)
        self.assertEqual(self.pipe(f"a {self.HOSTS}\nb {self.HOSTS}\n", "sync").returncode, 0)
        self.assertEqual([job["port_count"] for job in self.daemon.ask("job")["jobs"]], [9, 9])

    def test_an_adapter_that_died_before_the_start_belongs_to_the_job(self):
        self.change("unlink", "gpu1 mlx5_1")
        for restarts in (False, True):
            if restarts:
                self.daemon.ask("job", "end", "a")
                self.daemon.stop()
                self.start_daemon()
            done = self.job("start", "a", "gpu[0-1]")
            self.assertIn("gpu1 has no link on", done.stderr)
            self.assertIn("Rank 1, gpu1, has no link on rail 1.", done.stdout)
            self.assert_keeps_to_its_rails()
            self.assertEqual(self.verdicts("a", "gpu[0-1]"), [2, 2])
        self.change("relink", "gpu1 mlx5_1")
        wait_for("the ring", lambda: self.daemon.ask("job", "show", "a")["bandwidth"]["ring"] == 1)
        self.assertEqual(self.job("start", "a", "gpu[0-1]").stderr, "")

    def test_a_description_is_one_name(self):
        job = self.daemon.ask("job", "start", "a", "gpu[0-1] mlx5_1")
        self.assertEqual((job["host_count"], job["port_count"]), (2, 2))


if __name__ == "__main__":
    unittest.main()
