"""The work that every manager is given. Each step returns its figures by name."""
import time

from contenders import Contender, Tally
from simulators import TOOLS, Simulator
from topology import BenchError, End, Topology

Figures = dict[str, float]
IDLE_S = 10  # OpenSM's sweep interval, and twice weftd's
CHECKS_AT_REST = 10


def client(sim: Simulator, topology: Topology, job: str, ports: bytes) -> str:
    return sim.run(*sim.on(topology.client_host, [str(TOOLS / "client"), job]), ports)


def floor(sim: Simulator, topology: Topology) -> Figures:
    rate = float(client(sim, topology, "smps", topology.port_list(None)))
    needed = topology.needed_smps()
    return {"bare_smps_per_s": rate, "needed_smps": needed, "floor_s": needed / rate}


class Trial:
    """One manager on one fresh fabric."""

    def __init__(self, sim: Simulator, topology: Topology, name: str, limit_s: float) -> None:
        self.sim, self.topology = sim, topology
        self.pulled: End | None = None
        self.manager = Contender(sim, topology, name, limit_s)

    def until_up(self, awaited: str) -> Tally:
        """The tally once the fabric passes the check, with no Set during or after that."""
        failures = 0
        while True:
            before = self.manager.settle(awaited)
            try:
                client(self.sim, self.topology, "check", self.topology.port_list(self.pulled))
            except BenchError as error:
                failures = failures + 1 if self.manager.tally() == before else 0
                if failures == CHECKS_AT_REST:
                    raise BenchError(f"the fabric is not up: {error}") from None
                continue
            if self.manager.tally().sets == before.sets:
                return before

    def since_start(self, ns: int) -> float:
        return (ns - self.manager.began_ns) / 1e9

    def start(self) -> Figures:
        tally = self.until_up("table_sets")
        return {"start_s": self.since_start(tally.last_set_ns),
                "start_smps": tally.gets_to_last_set + tally.sets,
                "start_first_set_s": self.since_start(tally.first_set_ns),
                "start_first_table_s": self.since_start(tally.first_table_ns),
                "start_last_table_s": self.since_start(tally.last_table_ns)}

    def paths(self) -> Figures:
        self.manager.begin_step()
        ports = self.topology.port_list(self.pulled, hosts_only=True)
        return {"paths_per_s": float(client(self.sim, self.topology, "paths", ports))}

    def cable(self) -> Figures:
        self.pulled = self.topology.uplink
        self.manager.begin_step()
        self.sim.pull(self.pulled)
        tally = self.until_up("table_sets")
        return {"cable_s": self.since_start(tally.last_table_ns),
                "cable_first_table_s": self.since_start(tally.first_table_ns),
                "cable_gets": tally.gets_to_last_set, "cable_sets": tally.sets}

    def host(self) -> Figures:
        self.manager.begin_step()
        self.sim.power_off(self.topology.rebooted_host)
        down = self.manager.settle("gets")
        self.manager.begin_step()
        self.sim.power_on(self.topology.rebooted_host)
        up = self.until_up("sets")
        return {"host_s": self.since_start(up.last_set_ns),
                "host_smps": down.gets + down.sets + up.gets + up.sets}

    def idle(self) -> Figures:
        self.manager.begin_step()
        cpu_s = self.manager.cpu_s()
        time.sleep(IDLE_S)
        tally = self.manager.tally()
        return {"idle_smps_per_s": (tally.gets + tally.sets) / IDLE_S,
                "idle_cpu_percent": 100 * (self.manager.cpu_s() - cpu_s) / IDLE_S}


STEPS = {"start": Trial.start, "paths": Trial.paths, "cable": Trial.cable, "host": Trial.host,
         "idle": Trial.idle}
