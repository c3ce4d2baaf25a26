"""Runs weftsim for a test, and programs on its hosts. The server ends with the test."""
import json
import subprocess
import unittest
from pathlib import Path
from typing import Any

from rig import BUILD, DEADLINE_S, TOOLS, TOOLS_ENV, Machine, end

WEFTSIM = BUILD / "weftsim"


class Emulator(Machine):
    """`fabric` are the arguments of `weftsim serve`, and `devices` the options of each `exec`."""

    def __init__(self, test: unittest.TestCase, *fabric: str, devices: tuple[str, ...] = ()):
        super().__init__(test)
        self.devices, self.socket = devices, self.dir / "weftsim.sock"
        self.env["WEFTSIM_SOCKET"] = str(self.socket)
        self.process = subprocess.Popen([WEFTSIM, "serve", *fabric], env=self.env, cwd=self.dir,
                                        stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        test.addCleanup(end, self.process)
        test.addCleanup(self.stop)
        assert self.process.stdout
        self.greeting = self.process.stdout.readline().decode()
        assert " ready " in self.greeting

    def stop(self) -> None:
        self.process.terminate()
        complaints = self.process.communicate(timeout=DEADLINE_S)[1].decode()
        assert (self.process.returncode, complaints) == (0, ""), complaints
        assert not self.socket.exists()

    def environment(self, host: str) -> dict[str, str]:
        variables = self.tool("env", "-0", host=host).split("\0")[:-1]
        return dict(variable.split("=", 1) for variable in variables)

    def port_flags(self) -> tuple[str, ...]:
        return ()

    def weftsim(self, *words: str | Path) -> "subprocess.CompletedProcess[str]":
        return self.run(WEFTSIM, *words)

    def ask(self, *words: str) -> Any:
        done = self.weftsim("--json", *words)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def tool(self, *argv: object, host: str = "h00000") -> str:
        """Runs a program on a host, asserts that it succeeds, and returns its output."""
        done = self.weftsim("exec", *self.devices, host, *map(str, argv))
        assert done.returncode == 0, f"{argv} failed: {done.stdout}{done.stderr}"
        return done.stdout

    def start_opensm(self, host: str, *flags: str | Path, config: str | Path = "/dev/null",
                     cache: Path | None = None) -> "subprocess.Popen[bytes]":
        """Starts the unpacked OpenSM on a host. Its log is opensm.log, which -d2 keeps flushed."""
        log = self.dir / "opensm.log"
        log.touch()
        folders = {"OSM_CACHE_DIR": str(cache or self.dir), "OSM_TMP_DIR": str(self.dir)}
        opensm = subprocess.Popen(
            [WEFTSIM, "exec", host, TOOLS / "bin/opensm", "-F", config, "-f", log, "-d2", *flags],
            env=self.env | TOOLS_ENV | folders, cwd=self.dir, stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL)
        self.test.addCleanup(lambda: print(
            f"--- {self.test.id()}, OpenSM on {host}\n{log.read_text(errors='replace')}",
            flush=True))
        self.test.addCleanup(end, opensm)
        return opensm
