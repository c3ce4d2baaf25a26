"""Starts weftd or OpenSM with tap.so preloaded, and measures its SMPs, CPU time and memory."""
import ctypes
import json
import re
import struct
import subprocess
import time
from pathlib import Path
from typing import Any, NamedTuple

from simulators import BUILD, HELPERS, OPENSM, TOOLS, Ibsim, Simulator
from topology import BenchError, Topology

WEFTD = "weftd"
OPENSM_FLAGS: dict[str, list[str]] = {
    "default": [], "default-16": ["--maxsmps", "16"],
    "ftree": ["-R", "ftree"], "ftree-16": ["-R", "ftree", "--maxsmps", "16"],
    "nue": ["-R", "nue", "--maxsmps", "16"], "dfsssp": ["-R", "dfsssp", "-Q", "--maxsmps", "16"]}
# ibsim ignores Sets of these PortInfo fields. Unless OpenSM is configured with what ibsim
# reports, OpenSM sets the fields again in each sweep, which it would not do on hardware.
OPENSM_ON_IBSIM = {"force_link_speed": "0", "force_link_speed_ext": "0", "force_link_width": "0",
                   "local_phy_errors_threshold": "0", "m_key_lease_period": "4089",
                   "overrun_errors_threshold": "0", "part_enforce": "off", "subnet_timeout": "31"}
SMP_COUNTS = struct.Struct("=11Q")
POLL_S, QUIET_S, STOP_S = 0.025, 0.25, 30


class SmpCounts(NamedTuple):
    """struct smp_counts in tap.c"""

    gets: int
    sets: int
    table_sets: int
    gets_to_last_set: int
    first_table_ns: int
    last_table_ns: int
    last_set_ns: int
    last_node_info_ns: int
    last_get_ns: int
    last_smp_ns: int
    longest_pause_ns: int


def cpu_clock(pid: int) -> int:
    """Returns the ID of a process's CPU clock, which is finer than the 10 ms of /proc."""
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise BenchError("the manager has no processor clock")
    return clock.value


class Manager:
    """`name` is WEFTD or a key of OPENSM_FLAGS, and `routing` is weftd's engine."""

    def __init__(self, sim: Simulator, topology: Topology, name: str, routing: str,
                 limit_s: float) -> None:
        self.sim, self.limit_s, self.tap = sim, limit_s, sim.dir / "tap"
        self.tap.touch()
        config = sim.dir / "config"
        config.touch()
        if name == WEFTD:
            argv = [str(BUILD / "weftd"), "--config", "config", "--state-dir", "state",
                    "--socket", "weftd.sock", "--routing", routing]
        else:
            # -d2 flushes the log, which names the engine.
            argv = [str(OPENSM), "-F", "config", "-f", "opensm.log", "-d2", *OPENSM_FLAGS[name]]
            if isinstance(sim, Ibsim):
                config.write_text("".join(f"{k} {v}\n" for k, v in OPENSM_ON_IBSIM.items()))
        # Naming the simulated port's GUID keeps the manager off a real port if the preload fails.
        argv += ["--guid", hex(topology.port_guids[topology.manager_host, 1])]
        argv, env = sim.on(topology.manager_host, argv, str(HELPERS / "tap.so"))
        env |= {"WEFT_BENCH_TAP": str(self.tap), "OSM_CACHE_DIR": str(sim.dir),
                "OSM_TMP_DIR": str(sim.dir), "LD_LIBRARY_PATH": str(TOOLS / "lib")}
        self.log_name = "manager.log" if name == WEFTD else "opensm.log"
        self.begin_step()
        self.process = sim.spawn(argv, env, "manager.log")
        self.clock = cpu_clock(self.process.pid)

    def begin_step(self) -> None:
        with self.tap.open("r+b") as file:
            file.write(bytes(SMP_COUNTS.size))
        self.began_ns = time.monotonic_ns()

    def counts(self) -> SmpCounts:
        return SmpCounts(*SMP_COUNTS.unpack(self.tap.read_bytes()))

    def require_life(self) -> None:
        if self.process.poll() is not None:
            raise BenchError(f"the manager ended: {self.sim.log('manager.log')[-200:]}")

    def require_progress(self, waiting_for: str) -> None:
        self.require_life()
        if time.monotonic_ns() - self.began_ns > self.limit_s * 1e9:
            raise BenchError(f"gave up after {self.limit_s:g} s: {waiting_for}")

    def cpu_s(self) -> float:
        self.require_life()
        return time.clock_gettime(self.clock)

    def memory_mb(self, field: str) -> float:
        self.require_life()
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split(f"{field}:")[1].split()[0]) * 1024 / 1e6

    def weftctl(self, *words: str) -> Any:
        return json.loads(self.sim.run([str(BUILD / "weftctl"), "--socket", "weftd.sock", "--json",
                                        *words]))

    def stop(self) -> None:
        """Uses SIGTERM, since ibsim goes on delivering requests to a manager that was killed."""
        self.process.terminate()
        try:
            self.process.wait(STOP_S)
        except subprocess.TimeoutExpired:
            raise BenchError(f"the manager did not stop in {STOP_S} s") from None

    def settle(self, awaited: str) -> SmpCounts:
        """Waits for the counter `awaited` to leave 0, and then for the manager to go idle."""
        calm_since, seen, cpu_s = time.monotonic(), self.counts(), self.cpu_s()
        while time.monotonic() - calm_since < QUIET_S:
            time.sleep(POLL_S)
            self.require_progress("it is still busy" if getattr(seen, awaited) else f"no {awaited}")
            now = self.counts()
            if now != seen or not getattr(now, awaited) or self.cpu_s() - cpu_s > QUIET_S / 10:
                calm_since, seen, cpu_s = time.monotonic(), now, self.cpu_s()
        return seen

    def log(self) -> list[str]:
        return self.sim.log(self.log_name).splitlines()

    def engine(self) -> str:
        """Reads from the log which engines ran, since either manager may fall back to another."""
        found = re.findall(r"(\w+) tables configured|routed by (\w+)", "\n".join(self.log()))
        return ", then ".join(dict.fromkeys(map("".join, found))) or "unknown"
