"""One host on two subnets: a daemon for each port, how weftctl finds them, and ports with none."""
import json
import re
import shutil
import signal
import unittest

import fabrics
from emulator import Emulator
from rig import BUILD, HERE, Daemon, Machine, wait_for

EX_CONFIG = 78
FIRST, SECOND = "mlx5_0:1", "mlx5_1:1"
QUICK = "sweep_interval_s: 1\n"


def two_subnets(test, *devices):
    """The host "both" has its first and third adapter on red, and its second on blue."""
    topology = fabrics.Topology()
    red, blue = topology.switch("red"), topology.switch("blue")
    for host, switch in (("both HCA-1", red), ("both HCA-2", blue), ("both HCA-3", red),
                         ("far", blue)):
        topology.cable(topology.host(host), switch)
    path = Machine(test).dir / "two.topo"
    path.write_text(str(topology))
    return Emulator(test, str(path), "--training", "5ms", devices=devices)


class Instance(Daemon):
    """All of a host's daemons get the same flags, as they do from the units."""

    def __init__(self, machine, name, *flags, config=""):
        super().__init__(machine, "--socket", "weftd.sock",
                         *(("--instance", name) if name else ()), *flags, host="both",
                         config=config)
        self.socket = self.dir / (f"weftd@{name}.sock" if name else "weftd.sock")
        self.log_path = self.log_path.rename(self.dir / f"log.{self.process.pid}")


def weftctl(machine, *words, host=""):
    return machine.run(BUILD / "weftctl", "--socket", machine.dir / "both", *words, host=host)


class Finding(unittest.TestCase):
    def ask(self, *words, status=0):
        done = weftctl(self.sim, "--json", *words)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return json.loads(done.stdout)

    def refusal(self, *words):
        done = weftctl(self.sim, *words)
        self.assertEqual((done.returncode, done.stdout), (1, ""), done.stderr)
        return done.stderr

    def query(self, *words):
        return weftctl(self.sim, "query", *words, host="both").stdout

    def start(self, name):
        daemon = Instance(self.sim, name, config="priority: 3\nguid: 0x1234\n" if name else "")
        daemon.wait_until_up()
        return daemon

    def test_two_instances(self):
        self.sim = two_subnets(self)
        first = self.start(FIRST)
        self.assertEqual(self.ask("status")["port"], FIRST)
        self.assertIn(f"no daemon is running on port {SECOND}; choose with --port {FIRST}",
                      self.refusal("--port", SECOND, "sweep"))
        (first.dir / f"{SECOND}.yaml").write_text("subnet_prefix: 0xfec0000000000002\n")
        second = self.start(SECOND)

        for words in ["handover"], ["reload"], ["drain", "red"], ["nodes"], ["events"]:
            self.assertIn(f"2 daemons are running; choose with --port {FIRST} or --port {SECOND}",
                          self.refusal(*words))
        self.assertIn("no daemon is running on port",
                      first.ctl("--port", SECOND, "reload").stderr)
        self.assertNotIn("reloaded", first.log() + second.log())
        self.assertTrue(self.ask("plan", "tree:2,2,1")["verified"])

        for port, switch, prefix, priority in ((FIRST, "red", "fe80::", 3),
                                               ("mlx5_1", "blue", "fec0::2:", 0)):
            self.assertIn(switch, weftctl(self.sim, "nodes", "--port", port).stdout)
            self.assertEqual(self.ask("--port", port, "status")["master"]["priority"], priority)
            self.assertIn(prefix, self.query("local", "--port", port))
        self.assertIn("blue", self.query("NodeDescription", "blue", "--port", SECOND))
        self.assertIn("2 daemons are running", weftctl(self.sim, "set", "SwitchInfo", "0,1",
                                                       "LifeTime=17", host="both").stderr)
        self.ask("--port", SECOND, "support-bundle", "bundle")
        bundle = json.loads((self.sim.dir / "bundle").read_text())
        self.assertEqual(bundle["status"]["port"], SECOND)
        for port in FIRST, SECOND:
            self.assertTrue((first.dir / "state" / port / "weft.db").exists())

        (first.dir / f"{FIRST}.yaml").write_text("priority: 9\n")
        self.ask("--port", FIRST, "reload")
        first.wait_until_up()
        self.assertEqual(first.ask("status")["master"]["priority"], 9)

        first.process.kill()
        first.exit_status()
        self.assertTrue(first.socket.exists())
        self.assertEqual(self.ask("status")["port"], SECOND)
        self.assertIn("blue", self.query("NodeDescription", "blue"))
        second.stop()
        self.assertIn("weftd is not running", self.refusal("status"))

    def test_status_and_health_cover_all(self):
        self.sim = two_subnets(self)
        self.start("")
        second = self.start(SECOND)
        statuses = self.ask("status")["daemons"]
        self.assertEqual([(status["name"], status["hosts"]) for status in statuses],
                         [(FIRST, 2), (SECOND, 2)])
        self.assertEqual(re.findall(r"(?m)^Daemon +(\S+),.*\n(?:.+\n)*?State +master",
                                    weftctl(self.sim, "status").stdout), [FIRST, SECOND])
        self.assertEqual(self.ask("--port", FIRST, "status")["port"], FIRST)
        self.assertRegex(weftctl(self.sim, "health").stdout,
                         rf"\AWEFT OK - {FIRST}: master.*; {SECOND}: master.* \| "
                         rf"{FIRST}_switches=1 [^|]* {SECOND}_hosts=2 .*\n\Z")

        second.config.write_text("nonsense: 1\n")
        self.ask("--port", SECOND, "reload", status=1)
        health = self.ask("health", status=1)
        self.assertRegex(health["summary"], rf"^{SECOND}: 1 problem; reload-refused")
        self.assertEqual([problem["daemon"] for problem in health["problems"]], [SECOND])
        self.assertIn(f"\nOn {SECOND}:\n  warning reload", weftctl(self.sim, "health").stdout)
        self.ask("health", "--port", FIRST)
        self.ask("health", "--port", "mlx5_9:1", status=3)

    def test_a_silent_daemon_still_counts(self):
        self.sim = Machine(self)
        self.sim.port_flags = tuple
        silent, other = Instance(self.sim, "absent0:1"), Instance(self.sim, r"absent\x2d1:1")
        for daemon in silent, other:
            daemon.wait_for_status(port=None)
        silent.process.send_signal(signal.SIGSTOP)
        self.addCleanup(silent.process.send_signal, signal.SIGCONT)
        self.assertIn("--port absent0:1 or --port absent-1:1", self.refusal("reload"))
        self.ask("--port", "absent-1:1", "reload")
        statuses = self.ask("--timeout", "1", "status", status=1)["daemons"]
        self.assertIn("timed out", statuses[0]["error"])

    def test_wrong_usage(self):
        machine = Machine(self)
        for words in (["health", "now"], ["health", "-w", "5"], ["-w", "5", "health"],
                      ["--timeout", "x", "health"], ["health", "--follow"], ["health", "--port="]):
            done = weftctl(machine, *words)
            self.assertEqual(done.returncode, 3, words)
            self.assertRegex(done.stdout, r"\AWEFT UNKNOWN - .+\n\Z")
        self.assertEqual(weftctl(machine, "status", "-w", "5").returncode, 2)
        for name in "", "..", "a/b:1", "absent0:x":
            done = machine.run(BUILD / "weftd", "--check", "--instance", name)
            self.assertEqual(done.returncode, EX_CONFIG, name)
            self.assertIn("--instance", done.stderr)
        self.assertEqual(machine.run(BUILD / "weftd", "--check", "--instance", FIRST, "--port",
                                     SECOND).returncode, 2)


class State(unittest.TestCase):
    def assert_refused(self, daemon, message):
        self.assertEqual(daemon.exit_status(), EX_CONFIG)
        self.assertRegex(daemon.log(), message)

    def partitions(self, daemon):
        daemon.wait_until_up()
        return [entry["name"] for entry in daemon.ask("partition", "list")["partitions"]]

    def make_tenant(self, daemon):
        daemon.wait_until_up()
        daemon.ask("partition", "add", "Default", "all=full")
        daemon.ask("partition", "create", "tenant", "0x10", "all")

    def test_it_follows_the_port(self):
        sim = two_subnets(self)
        plain = Instance(sim, "")
        self.make_tenant(plain)
        second_on_the_port = Instance(sim, FIRST)
        self.assertEqual(second_on_the_port.exit_status(), 1)
        self.assertIn("in use by another weftd", second_on_the_port.log())
        plain.stop()

        self.assertNotIn("tenant", self.partitions(Instance(sim, SECOND)))
        for name in FIRST, "mlx5_0", "":
            daemon = Instance(sim, name)
            self.assertIn("tenant", self.partitions(daemon))
            self.assertRegex(daemon.ctl("config").stdout, r"(?m)^state_dir: .*/state$")
            daemon.ask("reload")
            daemon.stop()
        self.assertEqual([path.name for path in plain.dir.glob("state/*/")], [SECOND])

    def test_a_port_that_appears_late_gets_its_state(self):
        sim = two_subnets(self)
        instance = Instance(sim, FIRST)
        self.make_tenant(instance)
        instance.stop()
        for adapter in 1, 2, 3:
            sim.ask("unlink", f"both HCA-{adapter}")
        plain = Instance(sim, "")
        plain.wait_for_status(port=None)
        sim.ask("relink", "both HCA-1")
        # On this status, systemd starts the service again.
        self.assertEqual(plain.exit_status(), 1)
        self.assertRegex(plain.log(), f"is in .*/state/{FIRST}, so weftd must be started again")
        self.assertIn("tenant", self.partitions(Instance(sim, "")))

    def test_the_state_of_release_0_1_0_is_found_where_it_lies(self):
        sim = Emulator(self, "tree:3,2,2", "--training", "5ms")
        state = sim.dir / "h00000/state"
        for place, flags in ((".", ("--instance", FIRST)), (FIRST, ("--instance", FIRST)),
                             (FIRST, ())):
            shutil.rmtree(state, ignore_errors=True)
            shutil.copytree(HERE / "state-0.1.0", state / place, copy_function=shutil.copyfile)
            (state / place).chmod(0o700)
            daemon = Daemon(sim, *flags, host="h00000")
            daemon.socket = daemon.dir / f"weftd@{FIRST}.sock" if flags else daemon.socket
            self.assertEqual(self.partitions(daemon), ["Default", "red", "blue"])
            self.assertEqual([drain["name"] for drain in daemon.ask("drain")["drains"]], ["spine1"])
            daemon.stop()
            self.assertEqual(list(state.rglob("weft.db")), [state / place / "weft.db"])

    def test_a_restored_backup_is_not_passed_over(self):
        sim = two_subnets(self)
        far = Daemon(sim, host="far")
        self.make_tenant(far)
        self.assertEqual(far.ctl("backup", "backup").returncode, 0)
        far.stop()
        state = sim.dir / "both/state"
        self.assertEqual(weftctl(sim, "restore", "backup", "--state-dir", state).returncode, 0)
        self.assert_refused(Instance(sim, SECOND), "state that no port has used")
        files = list(state.iterdir())
        (state / SECOND).mkdir()
        for path in files:
            path.rename(state / SECOND / path.name)
        self.assertIn("tenant", self.partitions(Instance(sim, SECOND)))

    def test_a_restore_names_the_directory_that_the_port_uses(self):
        sim = two_subnets(self)
        far = Daemon(sim, host="far")
        self.make_tenant(far)
        far.ask("backup", "backup")
        far.stop()
        state = sim.dir / "both/state"

        def restore(directory):
            return weftctl(sim, "restore", "backup", "--state-dir", directory)

        for name, right, wrong in (FIRST, state / FIRST, state), ("", state, f"{state}/{FIRST}/"):
            shutil.rmtree(state, ignore_errors=True)
            daemon = Instance(sim, name)
            daemon.wait_until_up()
            self.assertIn(f"keeps its state in {right},", restore(wrong).stderr)
            daemon.stop()
            self.assertIn(f"keeps its state in {right},", restore(wrong).stderr)
            self.assertEqual(restore(right).returncode, 0)
            daemon = Instance(sim, name)
            self.assertIn("tenant", self.partitions(daemon))
            daemon.stop()
        self.assertEqual(restore(state / SECOND).returncode, 0)
        for name in "", "mlx5_0":
            shutil.rmtree(state)
            self.assertEqual(restore(state / FIRST).returncode, 0)
            daemon = Instance(sim, name)
            self.assertIn("tenant", self.partitions(daemon))
            daemon.stop()
        (state / FIRST / "record").unlink()
        (state / FIRST / "drains.json").touch()
        self.assertIn("from release 0.1.0", restore(state / FIRST).stderr)


class Unmanaged(unittest.TestCase):
    def expect(self, daemon, *patterns):
        def probe():
            found = [problem["message"] for problem in daemon.ask("status")["problems"]
                     if problem["kind"] == "unmanaged-port"]
            return len(found) == len(patterns) and all(map(re.search, patterns, found))
        wait_for(f"warnings {patterns}", probe)

    def test_until_a_manager_runs_here_or_elsewhere(self):
        sim = two_subnets(self, "--ethernet-first")
        sim.ask("only", "both HCA-3", "PortInfo", "sets")
        sim.ask("loss", "both HCA-3", "100%")
        daemon = Instance(sim, "", config=QUICK + "smp_timeout_ms: 10\n")
        self.expect(daemon, "mlx5_2:1 has a link and no subnet manager: nothing has brought")
        self.assertIn("INIT", sim.tool("cat", "/sys/class/infiniband/mlx5_3/ports/1/state",
                                       host="both"))
        self.assertIn("weftd@mlx5_2:1`", daemon.ctl("status").stdout)
        second = Instance(sim, "mlx5_2:1", config=QUICK)
        second.wait_until_up()
        self.expect(daemon)
        second.stop()
        self.expect(daemon, "mlx5_2:1 .* the one that ran on it has stopped")
        Daemon(sim, host="far").wait_until_up()
        self.expect(daemon)
        self.assertEqual(set(re.findall(r"port (\S+) has a link", daemon.log())), {"mlx5_2:1"})

    def test_two_subnets_with_one_prefix(self):
        sim = two_subnets(self)
        daemon = Instance(sim, FIRST, config=QUICK)
        second = Instance(sim, SECOND, config=QUICK)
        wait_for("the warning", lambda: "shared-prefix" in daemon.problem_kinds())
        self.assertEqual(re.findall(r"warning: .* port (\S+) .* same subnet_prefix", daemon.log()),
                         [SECOND])
        second.stop()
        (daemon.dir / f"{SECOND}.yaml").write_text("subnet_prefix: 0xfec0000000000002\n")
        Instance(sim, SECOND, config=QUICK)
        wait_for("its end", lambda: "shared-prefix" not in daemon.problem_kinds())

    def test_a_multi_plane_adapter_is_named_and_left_alone(self):
        sim = two_subnets(self, "--planes")
        daemon = Instance(sim, FIRST, config=QUICK)
        wait_for("the reason", lambda: "multi-plane adapter with 4 planes, which weft does not"
                 in daemon.ctl("status").stdout)
        self.assertEqual(daemon.ask("status")["smps"]["gets"], 0)

    def test_an_smi_and_a_gsi_device_are_one_port(self):
        sim = two_subnets(self, "--split")
        sim.ask("unlink", "both HCA-3")
        daemon = Instance(sim, FIRST, config=QUICK)
        self.expect(daemon, f"port {SECOND} has a link")
        self.assertEqual(daemon.ctl("health").returncode, 1)
        Instance(sim, SECOND, config=QUICK)
        self.expect(daemon)
        self.assertEqual(daemon.log().count("no subnet manager"), 2)


if __name__ == "__main__":
    unittest.main(verbosity=2, buffer=True)
