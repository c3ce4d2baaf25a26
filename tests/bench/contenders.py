"""A subnet manager under the tap, watched from outside."""
import os
import re
import struct
import time
from pathlib import Path
from typing import NamedTuple

from simulators import BUILD, TOOLS, Ibsim, Simulator
from topology import BenchError, Topology

WEFTD = "weftd"
OPENSM_FLAGS: dict[str, list[str]] = {
    "default": [], "default-16": ["--maxsmps", "16"],
    "ftree": ["-R", "ftree"], "ftree-16": ["-R", "ftree", "--maxsmps", "16"]}
# ibsim forgets what is written to these fields. Unless OpenSM wants the values that ibsim shows,
# it writes them again in each sweep, as it would not on hardware.
OPENSM_ON_IBSIM = {"force_link_speed": "0", "force_link_speed_ext": "0", "force_link_width": "0",
                   "local_phy_errors_threshold": "0", "m_key_lease_period": "4089",
                   "overrun_errors_threshold": "0", "part_enforce": "off", "subnet_timeout": "31"}
TALLY = struct.Struct("=8Q")
POLL_S, QUIET_S = 0.025, 0.25


class Tally(NamedTuple):
    """struct tally in tap.c"""

    gets: int
    sets: int
    table_sets: int
    gets_to_last_set: int
    first_set_ns: int
    first_table_ns: int
    last_table_ns: int
    last_set_ns: int


class Contender:
    """`name` is WEFTD or a key of OPENSM_FLAGS. `began_ns` is when the present step began."""

    def __init__(self, sim: Simulator, topology: Topology, name: str, limit_s: float) -> None:
        self.sim, self.limit_s, self.tap = sim, limit_s, sim.dir / "tap"
        self.tap.touch()
        config = sim.dir / "config"
        config.touch()
        if name == WEFTD:
            argv = [str(BUILD / "weftd"), "--config", "config", "--state-dir", "state",
                    "--socket", "weftd.sock"]
        else:
            argv = ["opensm", "-F", "config", "-f", "opensm.log", *OPENSM_FLAGS[name]]
            if isinstance(sim, Ibsim):
                config.write_text("".join(f"{k} {v}\n" for k, v in OPENSM_ON_IBSIM.items()))
        # With a simulated GUID, a manager that misses the simulator finds no port to take over.
        argv += ["--guid", hex(topology.port_guids[topology.manager_host])]
        argv, env = sim.on(topology.manager_host, argv, str(TOOLS / "tap.so"))
        env |= {"WEFT_BENCH_TAP": str(self.tap), "OSM_CACHE_DIR": str(sim.dir),
                "OSM_TMP_DIR": str(sim.dir)}
        self.log_name = "manager.log" if name == WEFTD else "opensm.log"
        self.begin_step()
        self.process = sim.spawn(argv, env, "manager.log")
        self.proc = Path(f"/proc/{self.process.pid}")

    def begin_step(self) -> None:
        with self.tap.open("r+b") as file:
            file.write(bytes(TALLY.size))
        self.began_ns = time.monotonic_ns()

    def tally(self) -> Tally:
        return Tally(*TALLY.unpack(self.tap.read_bytes()))

    def require_progress(self, waiting_for: str) -> None:
        if self.process.poll() is not None:
            raise BenchError(f"the manager ended: {self.sim.log('manager.log')[-200:]}")
        if time.monotonic_ns() - self.began_ns > self.limit_s * 1e9:
            raise BenchError(f"gave up after {self.limit_s:g} s: {waiting_for}")

    def cpu_s(self) -> float:
        fields = (self.proc / "stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak_mb(self) -> float:
        self.require_progress("reading its memory")
        return int((self.proc / "status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6

    def settle(self, awaited: str) -> Tally:
        """Waits for the counter `awaited` to leave 0, and then for the manager to rest."""
        calm_since, seen, cpu_s = time.monotonic(), self.tally(), self.cpu_s()
        while time.monotonic() - calm_since < QUIET_S:
            time.sleep(POLL_S)
            self.require_progress("it is still busy" if getattr(seen, awaited) else f"no {awaited}")
            now = self.tally()
            if now != seen or not getattr(now, awaited) or self.cpu_s() - cpu_s > QUIET_S / 10:
                calm_since, seen, cpu_s = time.monotonic(), now, self.cpu_s()
        return seen

    def log(self) -> list[str]:
        return self.sim.log(self.log_name).splitlines()

    def engine(self) -> str:
        """The engines that really routed, since either manager may fall back to another."""
        found = re.findall(r"(\w+) tables configured|routed by (\w+)", "\n".join(self.log()))
        return ", then ".join(dict.fromkeys(map("".join, found))) or "unknown"
