"""The two simulators behind one interface. What they start ends with the given ExitStack."""
import glob
import os
import subprocess
import tempfile
from abc import ABC, abstractmethod
from contextlib import ExitStack
from pathlib import Path

from topology import BenchError, End, Topology

BUILD = Path(os.environ.get("WEFT_BUILD_DIR", ".")).resolve()
TOOLS = Path(os.environ.get("WEFT_BENCH_TOOLS", BUILD / "tests/bench")).resolve()
PATH = os.environ.get("PATH", os.defpath) + ":/usr/sbin:/sbin"


def ibsim_library() -> str:
    return next(iter(glob.glob("/usr/lib*/*/umad2sim/libumad2sim.so")
                     + glob.glob("/usr/lib*/umad2sim/libumad2sim.so")), "")


class Simulator(ABC):
    def __init__(self, stack: ExitStack) -> None:
        self.stack = stack
        self.dir = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="weftbench")))
        self.env = {"PATH": PATH, "IBSIM_SOCKNAME": self.dir.name,
                    "WEFTSIM_SOCKET": str(self.dir / "sim.sock")}

    def spawn(self, argv: list[str], env: dict[str, str], log: str,
              talk: bool = False) -> "subprocess.Popen[bytes]":
        with (self.dir / log).open("wb") as file:
            process = subprocess.Popen(argv, env=env, cwd=self.dir, stdin=subprocess.PIPE,
                                       stdout=subprocess.PIPE if talk else file, stderr=file)
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        return process

    def run(self, argv: list[str], env: dict[str, str], data: bytes = b"") -> str:
        done = subprocess.run(argv, env=env, cwd=self.dir, input=data, capture_output=True)
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise BenchError(said or f"{argv[0]} ended with {done.returncode}")
        return done.stdout.decode()

    def log(self, name: str) -> str:
        return (self.dir / name).read_text(errors="replace")

    @abstractmethod
    def on(self, host: str, argv: list[str], preload: str = "") -> tuple[list[str], dict[str, str]]:
        """The command and environment that run a program on a host."""

    @abstractmethod
    def pull(self, end: End) -> None:
        """Takes a cable out."""

    @abstractmethod
    def power_off(self, host: str) -> None:
        """The host loses its link and its LID."""

    @abstractmethod
    def power_on(self, host: str) -> None:
        """Its link comes back."""


class Ibsim(Simulator):
    def __init__(self, stack: ExitStack, topology: Topology) -> None:
        super().__init__(stack)
        (self.dir / "fabric").write_text(topology.text)
        self.process = self.spawn(
            ["ibsim", "-s", f"-N{len(topology.cables) + 1}", f"-S{len(topology.switches) + 1}",
             f"-P{topology.port_slots + 1}", "-L49152", "fabric"], self.env, "sim.log", talk=True)
        self.await_prompt()

    def await_prompt(self) -> None:
        assert self.process.stdout
        tail = b""
        while not tail.endswith(b"sim> "):
            more = os.read(self.process.stdout.fileno(), 1 << 16)
            if not more:
                raise BenchError(f"ibsim ended: {self.log('sim.log')[-200:]}")
            tail = tail[-8:] + more

    def console(self, line: str) -> None:
        assert self.process.stdin
        os.write(self.process.stdin.fileno(), f"{line}\n".encode())
        self.await_prompt()

    def on(self, host: str, argv: list[str], preload: str = "") -> tuple[list[str], dict[str, str]]:
        return argv, dict(self.env, SIM_HOST=host, LD_PRELOAD=f"{preload} {ibsim_library()}")

    def pull(self, end: End) -> None:
        self.console(f'Unlink "{end[0]}"[{end[1]}]')

    def power_off(self, host: str) -> None:
        self.console(f'Clear "{host}"')

    def power_on(self, host: str) -> None:
        self.console(f'ReLink "{host}"')


def guid(node: str) -> str:
    return "0x" + node[2:]


class Weftsim(Simulator):
    def __init__(self, stack: ExitStack, shape: str, *options: str) -> None:
        super().__init__(stack)
        self.program = str(BUILD / "weftsim")
        process = self.spawn([self.program, "serve", shape, *options], self.env, "sim.log", True)
        if not process.stdout or not process.stdout.readline().startswith(b"weftsim: ready"):
            raise BenchError(self.log("sim.log").strip())

    def command(self, *words: str) -> str:
        return self.run([self.program, *words], self.env)

    def on(self, host: str, argv: list[str], preload: str = "") -> tuple[list[str], dict[str, str]]:
        return [self.program, "exec", guid(host), *argv], dict(self.env, LD_PRELOAD=preload)

    def pull(self, end: End) -> None:
        self.command("unlink", f"{guid(end[0])}:{end[1]}")

    def power_off(self, host: str) -> None:
        self.command("unlink", guid(host))
        self.command("reboot", guid(host), "1ms")

    def power_on(self, host: str) -> None:
        self.command("relink", guid(host))


def generate(shape: str) -> Topology:
    with ExitStack() as stack:
        text = Weftsim(stack, shape).command("save")
    return Topology(text)
