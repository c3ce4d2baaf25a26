"""ibsim and weftsim behind one interface. Their processes end when the given ExitStack closes."""
import glob
import lzma
import os
import re
import socket
import struct
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from contextlib import ExitStack
from pathlib import Path

from topology import BenchError, End, Topology

BUILD = Path(os.environ.get("WEFT_BUILD_DIR", ".")).resolve()
HELPERS = BUILD / "tests/bench"
# Where `make tools` has unpacked OpenSM.
TOOLS = Path(os.environ.get("WEFT_TOOLS_DIR", BUILD / "tools")).resolve()
OPENSM = TOOLS / "bin/opensm"
PATH = os.environ.get("PATH", os.defpath) + ":/usr/sbin:/sbin"
CALL = struct.Struct("=IIq")  # struct call in sim/program/protocol.h
CALL_VERSION, CALL_COMMAND = 1, 0


def ibsim_library() -> str:
    return next(iter(glob.glob("/usr/lib*/*/umad2sim/libumad2sim.so")
                     + glob.glob("/usr/lib*/umad2sim/libumad2sim.so")), "")


def guid(node: str) -> str:
    return "0x" + node[2:]


class Simulator(ABC):
    """`changed_ns` is the time of the last command. The topology is in the file `fabric`."""

    def __init__(self, stack: ExitStack, fabric: bytes) -> None:
        self.stack, self.changed_ns = stack, 0
        self.dir = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="weftbench")))
        # tap.so is loaded before ASan's runtime, which is safe as tap.so wraps no allocator.
        self.env = {"PATH": PATH, "IBSIM_SOCKNAME": self.dir.name,
                    "ASAN_OPTIONS": "verify_asan_link_order=0",
                    "WEFTSIM_SOCKET": str(self.dir / "sim.sock")}
        (self.dir / "fabric").write_bytes(fabric)

    def spawn(self, argv: list[str], env: dict[str, str], log: str,
              talk: bool = False) -> "subprocess.Popen[bytes]":
        with (self.dir / log).open("wb") as file:
            process = subprocess.Popen(argv, env=env, cwd=self.dir, stdin=subprocess.PIPE,
                                       stdout=subprocess.PIPE if talk else file, stderr=file)
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        return process

    def run(self, argv: list[str], env: dict[str, str] | None = None, data: bytes = b"") -> str:
        done = subprocess.run(argv, env=env or self.env, cwd=self.dir, input=data,
                              capture_output=True)
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise BenchError(said or f"{argv[0]} ended with {done.returncode}")
        return done.stdout.decode()

    def log(self, name: str) -> str:
        path = self.dir / name
        return path.read_text(errors="replace") if path.exists() else ""

    @abstractmethod
    def on(self, host: str, argv: list[str], preload: str = "") -> tuple[list[str], dict[str, str]]:
        """Returns the command and environment that run a program on a host."""

    @abstractmethod
    def pull(self, end: End) -> None:
        """Unplugs the cable at this port."""

    @abstractmethod
    def mend(self, end: End) -> None:
        """Plugs the cable at this port in again."""

    @abstractmethod
    def power_off(self, host: str) -> None:
        """The host loses its link and its LID."""

    @abstractmethod
    def power_on(self, host: str) -> None:
        """The host's link comes up again."""


def as_in_ibsim(topology: Topology) -> Topology:
    """ibsim has no speed above HDR, and makes a port's GUID from the node GUID and port number."""
    seen = Topology(re.sub(r"x[NX]DR$", "xHDR", topology.text, flags=re.M))
    seen.port_guids = {(node, port): int(guid(node), 16) + port for node, port in seen.port_guids}
    return seen


class Ibsim(Simulator):
    def __init__(self, stack: ExitStack, topology: Topology) -> None:
        super().__init__(stack, topology.text.encode())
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
        self.changed_ns = time.monotonic_ns()
        os.write(self.process.stdin.fileno(), f"{line}\n".encode())
        self.await_prompt()

    def on(self, host: str, argv: list[str], preload: str = "") -> tuple[list[str], dict[str, str]]:
        return argv, dict(self.env, SIM_HOST=host, LD_PRELOAD=f"{preload} {ibsim_library()}")

    def pull(self, end: End) -> None:
        self.console(f'Unlink "{end[0]}"[{end[1]}]')

    def mend(self, end: End) -> None:
        self.console(f'ReLink "{end[0]}"[{end[1]}]')

    def power_off(self, host: str) -> None:
        self.console(f'Clear "{host}"')

    def power_on(self, host: str) -> None:
        self.console(f'ReLink "{host}"')


class Weftsim(Simulator):
    def __init__(self, stack: ExitStack, fabric: bytes, *options: str,
                 shape: str = "fabric") -> None:
        super().__init__(stack, fabric)
        self.program = str(BUILD / "weftsim")
        process = self.spawn([self.program, "serve", shape, *options], self.env, "sim.log", True)
        if not process.stdout or not process.stdout.readline().startswith(b"weftsim: ready"):
            raise BenchError(self.log("sim.log").strip())

    def command(self, *words: str) -> None:
        """Talks to the server directly, as starting weftsim would take as long as a repair."""
        ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with (ours, theirs, socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as server,
              open(os.memfd_create("words"), "wb", buffering=0) as body):
            body.write("".join(word + "\0" for word in words).encode())
            server.connect(self.env["WEFTSIM_SOCKET"])
            self.changed_ns = time.monotonic_ns()
            socket.send_fds(server, [CALL.pack(CALL_VERSION, CALL_COMMAND, 0)],
                            [theirs.fileno(), body.fileno()])
            theirs.close()
            if ours.recv(CALL.size) != CALL.pack(CALL_VERSION, 0, 0):
                raise BenchError(f"weftsim refused: {' '.join(words)}")

    def on(self, host: str, argv: list[str], preload: str = "") -> tuple[list[str], dict[str, str]]:
        return [self.program, "exec", guid(host), *argv], dict(self.env, LD_PRELOAD=preload)

    def pull(self, end: End) -> None:
        self.command("unlink", f"{guid(end[0])}:{end[1]}")

    def mend(self, end: End) -> None:
        self.command("relink", f"{guid(end[0])}:{end[1]}")

    def power_off(self, host: str) -> None:
        self.command("unlink", guid(host))
        self.command("reboot", guid(host), "1ms")

    def power_on(self, host: str) -> None:
        self.command("relink", guid(host))


def decompress(path: str) -> bytes:
    try:
        return lzma.decompress(Path(path).read_bytes())
    except (OSError, lzma.LZMAError) as error:
        raise BenchError(f"cannot read {path}: {error}") from None


def load(fabric: str) -> Topology:
    """Has weftsim read a shape or a topology file, and save it in the form that Topology reads."""
    with ExitStack() as stack:
        if fabric.endswith(".xz"):
            sim = Weftsim(stack, decompress(fabric))
        else:
            sim = Weftsim(stack, b"", shape=os.path.abspath(fabric) if os.path.exists(fabric)
                          else fabric)
        text = sim.run([sim.program, "save"])
    # Clear the LIDs of a capture: ibsim would give them to the ports, and the start must be cold.
    return Topology(re.sub(r'(# |" |port 0 )lid \d+( lmc \d+)?',
                           lambda found: f"{found[1]}lid 0{' lmc 0' if found[2] else ''}", text))
