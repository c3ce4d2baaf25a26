"""weftd as a program and as a service: flags, exit statuses, signals and logs."""
import os
import re
import signal
import socket
import subprocess
import time
import unittest

import fabrics
from rig import BUILD, DEADLINE_S, NO_PORT, Daemon, Machine, Simulator, end, wait_for

EX_CONFIG = 78


class CommandLine(unittest.TestCase):
    def setUp(self):
        self.machine = Machine(self)
        self.config = self.machine.dir / "weft.yaml"
        self.config.write_text("priority: 3\nlmc: 1\n")

    def weftd(self, *flags):
        return self.machine.run(BUILD / "weftd", "-c", self.config, "--socket", "sock",
                                "--state-dir", "state", *NO_PORT, *flags)

    def assert_ends(self, flags, status, message):
        done = self.weftd(*flags)
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertRegex(done.stderr if status else done.stdout, message)

    def test_help_and_version(self):
        self.assert_ends(["--help"], 0, r"--routing NAME .*fattree")
        self.assert_ends(["--version"], 0, r"^weftd \d+\.\d+")

    def test_wrong_usage(self):
        self.assert_ends(["--frobnicate"], 2, "frobnicate")
        self.assert_ends(["--lmc"], 2, "lmc")
        self.assert_ends(["start"], 2, "unexpected argument 'start'")

    def test_a_missing_partitions_file_is_refused(self):
        self.assert_ends(["-P", "partitions.conf"], 78, "partitions.conf: No such file")

    def test_check_shows_flags_over_the_file_and_touches_nothing(self):
        self.assert_ends(["--check", "-p", "1", "-p", "7"], 0, r"(?m)^priority: 7\b")
        self.assert_ends(["--check"], 0, r"(?m)^lmc: 1\b")
        self.assertEqual(os.listdir(self.machine.dir), ["weft.yaml"])

    def test_a_key_that_every_user_can_read_is_pointed_out(self):
        self.config.write_text("m_key: 0x1234\n")
        self.config.chmod(0o644)
        self.assertIn("weft.yaml holds a key, and every user", self.weftd("--check").stderr)
        self.config.chmod(0o600)
        self.assertEqual(self.weftd("--check").stderr, "")

    def test_an_engine_of_opensm_is_served_by_ours(self):
        done = self.weftd("--check", "-R", "torus-2QoS")
        self.assertRegex(done.stdout, r"(?m)^routing: general$")
        self.assertIn("general serves for OpenSM's torus-2QoS", done.stderr)

    def test_configuration_errors(self):
        self.assert_ends(["--priority", "16"], EX_CONFIG, "--priority")
        self.assert_ends(["-R", "fatree"], EX_CONFIG, "fattree")
        self.assert_ends(["-c", "missing.yaml"], EX_CONFIG, "missing.yaml")
        self.config.write_text("lmc: 1\npriorty: 3\n")
        for flags in ([], ["--check"]):
            self.assert_ends(flags, EX_CONFIG, r"weft.yaml:2.*priority")

    def test_once_gives_up_without_a_port(self):
        self.assert_ends(["--once"], 1, "not brought up.*(no InfiniBand device|absent0)")


class Running(unittest.TestCase):
    def test_it_serves_while_it_waits_for_a_device(self):
        daemon = Daemon(Machine(self))
        status = daemon.wait_for_status(state="discovering", subnet_up=False, port=None)
        self.assertRegex(status["reason"], "no InfiniBand device|absent0")
        self.assertEqual(daemon.ctl("sweep").returncode, 1)
        daemon.stop()
        self.assertEqual(daemon.log().count(status["reason"]), 1)
        self.assertRegex(daemon.log(), r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{3} weftd ")
        self.assertFalse(daemon.socket.exists())

    def test_the_port_is_chosen_by_guid(self):
        sim = Simulator(self, fabrics.back_to_back())
        guid = f"{sim.topology.nodes['host0'].guid + 1:#018x}"
        wrong = Daemon(sim, "--guid", "0x1234")
        wait_for("the ports to be listed", lambda: guid in wrong.ask("status")["reason"])
        wrong.stop()
        Daemon(sim, "--guid", guid).wait_until_up(guid=guid)

    def test_a_second_daemon_leaves_the_socket_alone(self):
        machine = Machine(self)
        first = Daemon(machine)
        first.wait_for_status(state="discovering")
        second = Daemon(machine, "--socket", str(first.socket), host="other")
        self.assertEqual(second.exit_status(), 1)
        self.assertIn(str(first.socket), second.log())
        first.ask("status")

    def test_sighup_reloads_everything_or_nothing(self):
        sim = Simulator(self, fabrics.tree(2, 2, 1))
        daemon = Daemon(sim, config="priority: 2\n")
        daemon.wait_until_up()

        def hang_up(config, logged):
            daemon.config.write_text(config)
            daemon.process.send_signal(signal.SIGHUP)
            wait_for(logged, lambda: re.search(logged, daemon.log()))
            priority = re.search(r"priority (\d+)", sim.tool("sminfo", host="host1"))[1]
            return priority, daemon.problem_kinds()

        self.assertEqual(hang_up("priority: 5\nlcm: 1\n", r"refused.*weft.yaml:2.*lmc"),
                         ("2", ["reload-refused"]))
        self.assertEqual(hang_up("priority: 5\nsubnet_prefix: 0xfec0000000000000\n",
                                 r"refused.*subnet_prefix.*restart"), ("2", ["reload-refused"]))
        self.assertEqual(hang_up("priority: 5\n", "configuration reloaded"), ("5", []))


class UnderSystemd(unittest.TestCase):
    def listen(self, machine):
        self.inbox = self.enterContext(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        self.inbox.bind(str(machine.dir / "notify"))
        self.inbox.settimeout(DEADLINE_S)
        return {"NOTIFY_SOCKET": self.inbox.getsockname()}

    def expect(self, pattern):
        return wait_for(pattern, lambda: re.fullmatch(pattern, self.inbox.recv(4096).decode()))

    def test_notifications(self):
        sim = Simulator(self, fabrics.tree(2, 2, 1))
        daemon = Daemon(sim, env=self.listen(sim))
        self.expect("READY=1")
        daemon.ask("status")
        self.expect("STATUS=master on ibsim0:1: subnet up")
        for config in ("priority: 1\n", "nonsense\n"):
            daemon.config.write_text(config)
            sent_us = time.monotonic_ns() // 1000
            daemon.process.send_signal(signal.SIGHUP)
            stamp = self.expect(r"RELOADING=1\nMONOTONIC_USEC=(\d+)")[1]
            self.assertTrue(sent_us <= int(stamp) <= time.monotonic_ns() // 1000)
            self.expect("READY=1")
        daemon.stop()
        self.expect("STOPPING=1")

    def test_ready_and_alive_without_a_device(self):
        machine = Machine(self)
        daemon = Daemon(machine, env=self.listen(machine) | {"WATCHDOG_USEC": "200000"})
        self.expect("READY=1")
        self.expect("STATUS=discovering: .*(no InfiniBand device|absent0).*")
        self.expect("WATCHDOG=1")
        self.expect("WATCHDOG=1")
        self.inbox.close()
        daemon.stop()

    def test_the_journal_gets_priorities(self):
        machine = Machine(self)
        ours, theirs = map(self.enterContext, socket.socketpair())
        status = os.fstat(theirs.fileno())
        env = machine.env | {"JOURNAL_STREAM": f"{status.st_dev}:{status.st_ino}"}
        argv = [BUILD / "weftd", *NO_PORT, "-c", "missing.yaml"]
        self.addCleanup(end, subprocess.Popen(argv, env=env, cwd=machine.dir, stderr=theirs))
        ours.settimeout(DEADLINE_S)
        self.assertRegex(ours.recv(4096).decode(), r"^<3>.*missing.yaml")
        elsewhere = subprocess.run(argv, env=env, cwd=machine.dir, capture_output=True, text=True)
        self.assertRegex(elsewhere.stderr, r"^\d{4}-.* error: .*missing.yaml")


if __name__ == "__main__":
    unittest.main(verbosity=2, buffer=True)
