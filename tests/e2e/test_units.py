"""Checks that systemd accepts weft's units, and that their sandbox allows all that weftd does."""
import os
import re
import shlex
import shutil
import signal
import socket
import stat
import subprocess
import unittest
from pathlib import Path

from emulator import Emulator
from rig import BUILD, DEADLINE_S, HERE, Machine, end, wait_for
from test_engines import EXAMPLE, build
from test_metrics_export import free_port, get

PORT = "mlx5_0:1"
PLAIN, TEMPLATE = "weftd.service", "weftd@.service"
# libibumad makes these calls on real devices and sysfs, but weftsim's library may hide them here.
UMAD_CALLS = {"open", "openat", "close", "read", "write", "ioctl", "poll", "ppoll", "getdents64"}
PATH_CHANGES = re.compile(r"mkdir|rmdir|rename|unlink|link|symlink|mknod|creat|truncate|"
                          r"f?chmod|[fl]?chown|utime")


def read_unit(name):
    """Returns a unit's text, changed to run the programs in the build directory."""
    text = (BUILD / "contrib/systemd" / name).read_text()
    text, programs = re.subn(r"(?m)^(Exec\w+=)/\S*/(weft\w+)", rf'\1"{BUILD}/\2"', text)
    assert programs == 2
    return text


def values(unit, key):
    return re.findall(rf"(?m)^{key}=(.*)$", unit)


def allowed_calls(machine, unit):
    """Expands a unit's SystemCallFilter= lines. A line adds calls, or after a "~" removes them."""
    listing = machine.run("systemd-analyze", "syscall-filter", "--no-pager").stdout
    groups = {name: re.findall(r"(?m)^ +([@\w-]+)$", body)
              for name, body in re.findall(r"(?m)^(@\S+)\n((?: .*\n)+)", listing)}

    def expand(words):
        return {call for word in words
                for call in (expand(groups[word]) if word[0] == "@" else [word])}

    allowed = expand(["@default"])
    for line in values(unit, "SystemCallFilter"):
        calls = expand(line.lstrip("~").split())
        allowed = allowed - calls if line[0] == "~" else allowed | calls
    return allowed


def changes_a_path(call, arguments):
    if call in ("open", "openat"):
        # Threads are named through /proc/self, which ProtectSystem= leaves writable.
        return re.search("O_WRONLY|O_RDWR|O_CREAT", arguments) and '"/proc/self/' not in arguments
    return PATH_CHANGES.match(call) or call == "bind" and "AF_UNIX" in arguments


class Analysis(unittest.TestCase):
    def setUp(self):
        self.machine = Machine(self)
        for name in PLAIN, TEMPLATE:
            (self.machine.dir / name).write_text(read_unit(name))

    def analyze(self, *words, **env):
        self.machine.env |= env
        done = self.machine.run("systemd-analyze", *words)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout + done.stderr

    def test_both_are_clean_and_confined(self):
        for name in PLAIN, TEMPLATE:
            self.assertNotIn("weftd", self.analyze("verify", "--man=no", f"./{name}"))
            # The threshold is an exposure from 0 to 100, and systemd calls anything below 50 "OK".
            self.analyze("security", "--offline=true", "--threshold=22", f"./{name}")
            self.assertIn("78", values(read_unit(name), "RestartPreventExitStatus")[0].split())
        self.assertNotIn("%", read_unit(PLAIN))

    def test_systemd_passes_the_port_on_and_keeps_the_others_sockets(self):
        # To systemd-analyze, the first colon separates a file from the name to load it under.
        dump = self.analyze("verify", "--man=no", f"./{TEMPLATE}:weftd@ib-left:1.service",
                            SYSTEMD_LOG_LEVEL="debug")
        for line in ("weftd --instance ib-left:1", "/run/weft/weftd@ib-left:1.sock reload",
                     "RuntimeDirectory: weft", "RuntimeDirectoryPreserve: yes",
                     "StateDirectory: weft"):
            self.assertRegex(dump, rf"(?m){line}$")


class RemoteState(unittest.TestCase):
    def generate(self, entry):
        """Returns the units that the generator replaces, and systemd's complaints about a boot."""
        machine = Machine(self)
        units, made, fstab = (machine.dir / name for name in ("system", "made", "fstab"))
        for directory in units, made, machine.dir / "system-generators":
            directory.mkdir()
        for name in PLAIN, TEMPLATE:
            (units / name).write_text(read_unit(name))
        (units / "boot.target").write_text(f"[Unit]\nWants={PLAIN} remote-fs.target\n")
        fstab.write_text(entry + "\n")
        machine.env |= {"LIBMOUNT_FSTAB": str(fstab), "SYSTEMD_FSTAB": str(fstab),
                        "SYSTEMD_UNIT_PATH": f"{made}:{units}:"}
        for generator in ("/lib/systemd/system-generators/systemd-fstab-generator",
                          shutil.copy(HERE.parents[1] / "contrib/systemd/weft-generator",
                                      machine.dir / "system-generators")):
            self.assertEqual(machine.run(generator, made, made, made).returncode, 0)
        self.assertEqual(len(list(made.glob("*.mount"))), 1)
        return ({path.name for path in made.glob("weftd*")},
                machine.run("systemd-analyze", "verify", "--man=no", "boot.target").stderr)

    def test_a_state_directory_on_the_network_makes_no_ordering_cycle(self):
        for entry, replaced in (("nas:/weft /var/lib/weft nfs defaults", {PLAIN, TEMPLATE}),
                                ("/dev/sdb /var/lib ext4 _netdev", {PLAIN, TEMPLATE}),
                                ("/dev/sdb /var/lib/weft ext4 defaults", set()),
                                ("nas:/home /home nfs defaults", set())):
            with self.subTest(entry):
                units, complaints = self.generate(entry)
                self.assertNotIn("cycle", complaints)
                self.assertEqual(units, replaced)


class Sandbox(unittest.TestCase):
    """Runs the units' commands under strace, with their paths moved into a scratch directory."""

    def setUp(self):
        if not shutil.which("strace") or Machine(self).run("strace", "true").returncode:
            self.skipTest("strace is absent, or may not trace here")
        self.sim = Emulator(self, "tree:2,3,2", "--training", "5ms")
        self.root = self.sim.dir.resolve()
        unit = read_unit(TEMPLATE)
        self.state = self.root / "var/lib" / values(unit, "StateDirectory")[0]
        self.runtime = self.root / "run" / values(unit, "RuntimeDirectory")[0]
        for directory in self.state, self.runtime:
            directory.mkdir(parents=True)
        inbox = self.enterContext(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        inbox.bind(str(self.root / "notify"))
        self.inbox, self.metrics, self.traces = inbox, free_port(), []
        self.env = self.sim.environment("h00000")
        self.env |= dict(value.split("=") for value in values(unit, "Environment"))
        # The leak checker cannot work under ptrace.
        self.env |= {"NOTIFY_SOCKET": inbox.getsockname(), "OMP_NUM_THREADS": "2",
                     "ASAN_OPTIONS": self.env.get("ASAN_OPTIONS", "") + ":detect_leaks=0"}

    def configure(self, more):
        (self.root / "weft.yaml").write_text(
            f"state_dir: {self.state}\nsocket: {self.runtime}/weftd.sock\nm_key: 0x1234\n"
            "log_level: error\n"
            f"metrics_listen: 127.0.0.1:{self.metrics}\ncounters_interval_s: 1\n{more}\n")

    def launch(self, unit, key, *more):
        command = values(unit, key)[0].replace("%i", PORT).replace(" /run/", f" {self.root}/run/")
        self.traces.append(self.root / f"trace{len(self.traces)}")
        process = subprocess.Popen(
            ["strace", "-ff", "-y", "-o", self.traces[-1], *shlex.split(command), *more],
            env=self.env, cwd=self.root, umask=int(values(unit, "UMask")[0], 8),
            stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, start_new_session=True)
        self.addCleanup(self.finish, process)
        return process

    @staticmethod
    def finish(process):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        end(process)

    def ctl(self, *words):
        done = self.sim.run(BUILD / "weftctl", "--socket", self.runtime, *words)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def serve(self, name, *commands):
        unit = read_unit(name)
        self.configure("")
        daemon = self.launch(unit, "ExecStart", "--config", "weft.yaml")
        self.inbox.settimeout(DEADLINE_S)
        wait_for("the subnet", lambda: b"subnet up" in self.inbox.recv(4096))
        self.assertEqual([stat.S_IMODE(path.stat().st_mode) for path in self.runtime.iterdir()],
                         [0o666])
        self.configure(f"routing: {self.plug_in}")
        self.assertEqual(self.launch(unit, "ExecReload").wait(DEADLINE_S), 0)
        for command in commands:
            self.ctl(*command.split())
        self.assertEqual(get(self.metrics)[0], 200)
        # strace blocks SIGTERM, so only weftd acts on it. strace then exits with weftd's status.
        os.killpg(daemon.pid, signal.SIGTERM)
        wait_for("the stop", lambda: b"STOPPING" in self.inbox.recv(4096))
        self.assertEqual(daemon.wait(DEADLINE_S), 0)

    def calls(self):
        return [found.groups() for trace in self.traces
                for path in self.root.glob(trace.name + ".*")
                for found in re.finditer(r"(?m)^(\w+)\((.*)\) += (.*)$", path.read_text())]

    def paths(self, arguments):
        """Returns the paths in a call's arguments, resolved against its directory descriptor."""
        named = re.findall(r'(?:<(/[^>]*)>, )?(?<!@)"([^"]+)"', arguments)
        return ([self.root / directory / name for directory, name in named]
                or [Path(name) for name in re.findall(r"<(/[^>]*)>", arguments)])

    def test_a_run_stays_within_it(self):
        self.plug_in = build(self.sim, EXAMPLE)
        self.serve(PLAIN, "partition add Default all=full", "partition create tenant 0x10 all")
        self.serve(TEMPLATE, "partition delete tenant", "rebalance", "verify", "events")
        calls, opened, changed = self.calls(), set(), set()
        for name, arguments, result in calls:
            if name in ("open", "openat"):
                opened.update(self.paths(arguments))
            if changes_a_path(name, arguments) and not result.startswith("-1"):
                changed.update(self.paths(arguments))
            # MemoryDenyWriteExecute=
            if "mprotect" in name or "PROT_WRITE" in arguments:
                self.assertNotIn("PROT_EXEC", arguments, name)
        used = {name for name, _, _ in calls}
        families = {arguments.split(",")[0] for name, arguments, _ in calls if name == "socket"}

        # An empty trace would pass the checks below, so first look for calls that must be there.
        self.assertLessEqual({"sched_getaffinity", "memfd_create", "flock", "listen"}, used)
        self.assertLessEqual({self.state / "weft.db", self.runtime / f"weftd@{PORT}.sock"}, changed)
        self.assertEqual([path for path in changed
                          if not {self.state, self.runtime} & {path, *path.parents}], [])
        # ProcSubset= and DevicePolicy=
        self.assertEqual([path for path in opened if re.match(
            r"/proc/(?!self/|\d)|/dev/(?!null|u?random|infiniband/)", str(path))], [])
        for unit in map(read_unit, (PLAIN, TEMPLATE)):
            allowed = allowed_calls(self.sim, unit)
            self.assertEqual((used | UMAD_CALLS) - allowed, set())
            self.assertFalse(allowed & {"mount", "ptrace", "setuid", "io_uring_setup"})
            self.assertLessEqual(families, set(values(unit, "RestrictAddressFamilies")[0].split()))
            self.assertEqual(values(unit, "DeviceAllow"), ["char-infiniband_mad rw"])


if __name__ == "__main__":
    unittest.main(verbosity=2, buffer=True)
