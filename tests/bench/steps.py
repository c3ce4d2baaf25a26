"""The benchmark's steps, which are the same for every manager. Each is a generator of samples."""
import itertools
import time
from collections.abc import Iterator
from dataclasses import dataclass

from managers import WEFTD, Manager, SmpCounts
from simulators import HELPERS, Simulator
from topology import BenchError, End, Topology

Figures = dict[str, float]
Samples = Iterator[Figures]
CHECKS_AT_REST = 10
SAMPLING_S = 15  # After this long, a step starts no further sample.


@dataclass
class Settings:
    routing: str
    samples: int
    rate_s: float
    idle_s: float
    limit_s: float

    def take(self, step: Samples) -> list[Figures]:
        taken, deadline = [], time.monotonic() + SAMPLING_S
        for sample in itertools.islice(step, self.samples):
            taken.append(sample)
            if time.monotonic() > deadline:
                break
        return taken


def phases(names: list[str], *marks_ns: int) -> Figures:
    """Returns the seconds between successive timestamps. A timestamp of 0 makes an empty phase."""
    return {name: (max(marks_ns[:n + 1]) - max(marks_ns[:n])) / 1e9
            for n, name in enumerate(names, 1)}


class Trial:
    """One manager on one fresh fabric."""

    manager: Manager

    def __init__(self, sim: Simulator, topology: Topology, name: str, settings: Settings) -> None:
        self.sim, self.topology, self.name, self.settings = sim, topology, name, settings
        self.pulled: End | None = None

    def log(self) -> list[str]:
        return self.manager.log() if hasattr(self, "manager") else []

    def client(self, *words: str, hosts_only: bool = False) -> str:
        argv, env = self.sim.on(self.topology.client_host, [str(HELPERS / "client"), *words])
        return self.sim.run(argv, env, self.topology.port_list(self.pulled, hosts_only))

    def rate(self, job: str) -> float:
        return float(self.client(job, str(self.settings.rate_s), hosts_only=job != "smps"))

    def until_up(self, awaited: str) -> SmpCounts:
        """Returns the SMP counts once `client check` passes with no Set sent meanwhile."""
        failures = 0
        while True:
            before = self.manager.settle(awaited)
            try:
                self.client("check")
            except BenchError as error:
                failures = failures + 1 if self.manager.counts().sets == before.sets else 0
                if failures == CHECKS_AT_REST:
                    raise BenchError(f"the fabric is not up: {error}") from None
                continue
            if self.manager.counts().sets == before.sets:
                return before

    def start_floor(self) -> Samples:
        """The least time that a cold start could take. Runs before the manager is started."""
        needed = self.topology.needed_smps()
        while True:
            rate = self.rate("smps")
            yield {"bare_smps_per_s": rate, "start_smps": needed, "start_s": needed / rate}

    def paths_floor(self) -> Samples:
        """The most SA requests that the simulator carries. Runs last, as it stops the manager."""
        self.manager.stop()
        argv, env = self.sim.on(self.topology.manager_host, [str(HELPERS / "echo")])
        echo = self.sim.spawn(argv, env, "echo.log", talk=True)
        if not echo.stdout or not echo.stdout.readline():
            raise BenchError(self.sim.log("echo.log").strip())
        while True:
            yield {"paths_per_s": self.rate("echoes")}

    def start(self) -> Samples:
        self.manager = Manager(self.sim, self.topology, self.name, self.settings.routing,
                               self.settings.limit_s)
        began_ns, counts = self.manager.began_ns, self.until_up("table_sets")
        figures = phases(["start_discover_s", "start_prepare_s", "start_tables_s", "start_rest_s"],
                         began_ns, counts.last_node_info_ns, counts.first_table_ns,
                         counts.last_table_ns, counts.last_set_ns)
        figures |= {"start_s": (counts.last_set_ns - began_ns) / 1e9,
                    "start_smps": counts.gets_to_last_set + counts.sets}
        if self.name == WEFTD:
            figures["stall_ms"] = self.manager.weftctl("status")["longest_stall_ms"]
        else:
            figures["route_s"] = counts.longest_pause_ns / 1e9
        yield figures

    def route(self) -> Samples:
        """For weftd only. OpenSM's routing time is the longest pause in its cold start."""
        while self.name == WEFTD:
            plan = self.manager.weftctl("plan", "fabric", "--routing", self.settings.routing)
            yield {"route_s": plan["route_us"] / 1e6}

    def paths(self) -> Samples:
        while True:
            yield {"paths_per_s": self.rate("paths")}

    def sa(self) -> Samples:
        argv = [str(HELPERS / "sa_rate"), "fabric", self.settings.routing,
                str(self.settings.rate_s)]
        while self.name == WEFTD:
            yield {"sa_paths_per_s": float(self.sim.run(argv))}

    def idle(self) -> Samples:
        self.manager.begin_step()
        cpu_s, idle_s = self.manager.cpu_s(), self.settings.idle_s
        time.sleep(idle_s)
        counts = self.manager.counts()
        yield {"idle_smps_per_s": (counts.gets + counts.sets) / idle_s,
               "idle_cpu_percent": 100 * (self.manager.cpu_s() - cpu_s) / idle_s,
               "idle_mb": self.manager.memory_mb("VmRSS")}

    def host(self) -> Samples:
        for host in self.topology.hosts_to_reboot():
            self.manager.begin_step()
            self.sim.power_off(host)
            down = self.manager.settle("gets")
            self.manager.begin_step()
            self.sim.power_on(host)
            up = self.until_up("sets")
            yield {"host_s": (up.last_set_ns - self.sim.changed_ns) / 1e9,
                   "host_smps": down.gets + down.sets + up.gets + up.sets}

    def cable(self) -> Samples:
        for end in self.topology.cables_to_pull():
            if self.pulled:
                self.manager.begin_step()
                self.sim.mend(self.pulled)
                self.pulled = None
                self.until_up("sets")
            self.pulled = end
            self.manager.begin_step()
            self.sim.pull(end)
            counts = self.until_up("table_sets")
            figures = phases(["cable_read_s", "cable_compute_s", "cable_write_s"],
                             self.sim.changed_ns, counts.last_get_ns, counts.first_table_ns,
                             counts.last_table_ns)
            yield figures | {"cable_s": sum(figures.values()),
                             "cable_gets": counts.gets_to_last_set, "cable_sets": counts.sets}


# The step `cable` comes last, because it leaves a cable unplugged.
STEPS = {"start": Trial.start, "route": Trial.route, "paths": Trial.paths, "sa": Trial.sa,
         "idle": Trial.idle, "host": Trial.host, "cable": Trial.cable}
