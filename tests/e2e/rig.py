"""Runs the built programs, with no fabric or on ibsim. Every process ends with its test."""
import glob
import json
import os
import re
import select
import shutil
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from fabrics import Topology

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("WEFT_BUILD_DIR", ".")).resolve()
# Where `make tools` has unpacked OpenSM, ibdmchk and promtool, and the libraries that they need.
TOOLS = Path(os.environ.get("WEFT_TOOLS_DIR", BUILD / "tools")).resolve()
TOOLS_ENV = {"LD_LIBRARY_PATH": str(TOOLS / "lib")}
DEADLINE_S = 60
# Given to every weftd that runs on no simulator, so that no test can take over a real subnet.
NO_PORT = ("--port", "absent0:1")

T = TypeVar("T")


def wait_for(what: str, probe: Callable[[], T]) -> T:
    """Polls until `probe` returns something true, or stops raising AssertionError."""
    deadline, failure = time.monotonic() + DEADLINE_S, None
    while time.monotonic() < deadline:
        try:
            if result := probe():
                return result
        except AssertionError as error:
            failure = error
        time.sleep(0.02)
    raise AssertionError(f"gave up waiting for {what}") from failure


def needs(program: str) -> Callable[[T], T]:
    """Skips a test or a class unless `make tools` has unpacked the program."""
    path = TOOLS / "bin" / program
    return unittest.skipUnless(path.exists(), f"{path} is missing: run `make tools`")


def run_unpacked(program: str, *words: str | Path,
                 text: str = "") -> "subprocess.CompletedProcess[str]":
    """Runs ibdmchk or promtool, with `text` as its input. OpenSM runs only on an Emulator."""
    return subprocess.run([TOOLS / "bin" / program, *words], env=os.environ | TOOLS_ENV,
                          input=text, capture_output=True, text=True, timeout=DEADLINE_S)


def end(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    process.communicate()


def net(*cables: tuple[str, str]) -> str:
    """Returns an ibsim net file. Names that start with "sw" or "MF0" are switches."""
    peers: dict[str, list[tuple[str, int]]] = {}
    for a, b in cables:
        at_a, at_b = peers.setdefault(a, []), peers.setdefault(b, [])
        at_a.append((b, len(at_b) + 1))
        at_b.append((a, len(at_a)))
    return "".join(f'{"Switch 8" if name.startswith(("sw", "MF0")) else "Hca 1"} "{name}"\n'
                   + "".join(f'[{i}] "{peer}"[{port}]\n' for i, (peer, port) in enumerate(ends, 1))
                   for name, ends in peers.items())


class Machine:
    """A scratch directory and an environment, with no fabric."""

    def __init__(self, test: unittest.TestCase) -> None:
        self.test = test
        self.dir = Path(tempfile.mkdtemp(prefix="weft"))
        test.addCleanup(shutil.rmtree, self.dir)
        inherited = re.compile("NOTIFY_SOCKET|WATCHDOG_|JOURNAL_STREAM|IBSIM_|SIM_")
        self.env = {key: value for key, value in os.environ.items() if not inherited.match(key)}
        self.env["PATH"] += ":/usr/sbin:/sbin"

    def environment(self, host: str) -> dict[str, str]:
        return self.env

    def port_flags(self) -> tuple[str, ...]:
        return NO_PORT

    def run(self, *argv: str | Path, host: str = "") -> "subprocess.CompletedProcess[str]":
        """With `host`, the program runs on that node of the fabric."""
        return subprocess.run(argv, env=self.environment(host) if host else self.env,
                              cwd=self.dir, stdin=subprocess.DEVNULL, capture_output=True,
                              text=True, timeout=DEADLINE_S)


class Simulator(Machine):
    def __init__(self, test: unittest.TestCase, topology: Topology) -> None:
        super().__init__(test)
        libraries = glob.glob("/usr/lib*/**/umad2sim/libumad2sim.so") + glob.glob(
            "/usr/lib*/umad2sim/libumad2sim.so")
        assert libraries, "these tests need the packages ibsim-utils and infiniband-diags"
        self.topology, self.library = topology, libraries[0]
        self.env["IBSIM_SOCKNAME"] = self.dir.name
        (self.dir / "fabric.net").write_text(str(topology))
        self.process = subprocess.Popen(["ibsim", "-s", "fabric.net"], env=self.env, cwd=self.dir,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        stderr=subprocess.DEVNULL)
        test.addCleanup(end, self.process)
        self._read_to_prompt()

    def environment(self, host: str) -> dict[str, str]:
        # ibsim's library wraps no allocator, so it may be loaded before ASan's runtime.
        asan = f"verify_asan_link_order=0:suppressions='{HERE}/asan.supp'"
        return dict(self.env, SIM_HOST=host, LD_PRELOAD=self.library,
                    ASAN_OPTIONS=self.env.get("ASAN_OPTIONS", "") + ":" + asan)

    def port_flags(self) -> tuple[str, ...]:
        return ()

    def _read_to_prompt(self) -> None:
        assert self.process.stdout
        said = b""
        while not said.endswith(b"sim> "):
            ready = select.select([self.process.stdout], [], [], DEADLINE_S)[0]
            chunk = os.read(self.process.stdout.fileno(), 65536) if ready else b""
            assert chunk, f"ibsim does not answer: {said[-500:]!r}"
            said += chunk

    def console(self, command: str) -> None:
        assert self.process.stdin
        os.write(self.process.stdin.fileno(), command.encode() + b"\n")
        self._read_to_prompt()

    def tool(self, *argv: object, host: str = "host0") -> str:
        """Runs a program on a host, asserts that it succeeds, and returns its output."""
        done = self.run(*map(str, argv), host=host)
        assert done.returncode == 0, f"{argv} failed: {done.stdout}{done.stderr}"
        return done.stdout


class Daemon:
    """A running weftd. Daemons on the same host share a directory, so the state outlasts each.

    If weftd is still running when its test ends, it must stop cleanly on SIGTERM.
    """

    def __init__(self, machine: Machine, *flags: str, host: str = "host0", config: str = "",
                 env: dict[str, str] | None = None) -> None:
        self.machine, self.dir = machine, machine.dir / host
        self.dir.mkdir(exist_ok=True)
        self.config, self.socket = self.dir / "weft.yaml", self.dir / "sock"
        self.config.write_text(config)
        self.log_path = self.dir / "log"
        self.awaited = False
        argv: list[str | Path] = [BUILD / "weftd", "--config", self.config, "--socket", self.socket,
                                  "--state-dir", self.dir / "state", *machine.port_flags(), *flags]
        with self.log_path.open("wb") as log:
            self.process = subprocess.Popen(argv, env=machine.environment(host) | (env or {}),
                                            cwd=self.dir, stdin=subprocess.DEVNULL, stdout=log,
                                            stderr=log)
        machine.test.addCleanup(self._finish)

    def _finish(self) -> None:
        try:
            if not self.awaited:
                self.stop()
        finally:
            end(self.process)
            print(f"--- {self.machine.test.id()} on {self.dir.name}\n{self.log()}", flush=True)

    def log(self) -> str:
        return self.log_path.read_text()

    def exit_status(self) -> int:
        self.awaited = True
        return self.process.wait(DEADLINE_S)

    def stop(self) -> None:
        self.process.terminate()
        status = self.exit_status()
        assert status == 0, f"weftd ended with {status}:\n{self.log()}"

    def ctl(self, *words: str) -> "subprocess.CompletedProcess[str]":
        return self.machine.run(BUILD / "weftctl", "--socket", self.socket, *words)

    def ask(self, *words: str) -> Any:
        if self.process.poll() is not None:
            raise RuntimeError(f"weftd ended with {self.process.returncode}:\n{self.log()}")
        done = self.ctl("--json", *words)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def wait_for_status(self, **wanted: object) -> Any:
        def probe() -> Any:
            status = self.ask("status")
            assert all(status[key] == value for key, value in wanted.items()), status
            return status
        return wait_for(f"status {wanted}", probe)

    def wait_until_up(self, **wanted: object) -> Any:
        return self.wait_for_status(state="master", subnet_up=True, phase="idle", **wanted)

    def problem_kinds(self) -> list[str]:
        return [problem["kind"] for problem in self.ask("status")["problems"]]
