"""`weftctl job`, `--job` and `plan --jobs`, as a user types them."""
import json
import subprocess
import unittest

from emulator import Emulator
from rig import BUILD, DEADLINE_S, Daemon, Machine, wait_for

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


class Live(unittest.TestCase):
    def setUp(self):
        self.sim = Emulator(self, TREE, "--training", "0")
        self.daemon = Daemon(self.sim, host="h00015",
                             config="counters_interval_s: 1\nisolate_bad_links: false\n")
        self.daemon.wait_until_up()

    def pipe(self, text, *words):
        return subprocess.run([BUILD / "weftctl", "--socket", self.daemon.socket, "job", *words],
                              input=text, capture_output=True, text=True, timeout=DEADLINE_S)

    def ids(self):
        return [job["id"] for job in self.daemon.ask("job")["jobs"]]

    def test_lists_from_standard_input(self):
        events = self.daemon.ask("events")["events"]
        self.assertIn("its routes are placed", self.pipe(CLASHING, "start", "a", "-").stdout)
        done = self.pipe(f"b h000[12-13]\r\n\r\na {CLASHING}\nc h00002,gone\n", "sync")
        self.assertRegex(done.stderr, 'job "c": no node has .*"gone"')
        self.assertEqual((done.returncode, self.ids()), (0, ["a", "b"]))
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


if __name__ == "__main__":
    unittest.main()
