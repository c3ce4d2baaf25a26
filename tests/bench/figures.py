"""The benchmark's results: each manager's figures, and the ratios between them."""
from dataclasses import dataclass, field
from statistics import median

from managers import WEFTD

TITLES = {
    "start_s": "Cold start, to the last Set (s)",
    "start_discover_s": "... discovery (s)",
    "start_prepare_s": "... routes and addresses (s)",
    "start_tables_s": "... writing the tables (s)",
    "start_rest_s": "... multicast and activation (s)",
    "start_smps": "... SMPs",
    "start_over_floor": "... times the floor",
    "stall_ms": "... longest stall of the event loop (ms)",
    "route_s": "Computing all routes (s)",
    "cable_s": "Pulled cable, to the last table write (s)",
    "cable_read_s": "... reading the fabric (s)",
    "cable_compute_s": "... computing (s)",
    "cable_write_s": "... writing the tables (s)",
    "cable_gets": "... Gets",
    "cable_sets": "... Sets",
    "host_s": "Host reboot, from link up to the last Set (s)",
    "host_smps": "... SMPs, down and up",
    "paths_per_s": "PathRecords a second",
    "sa_paths_per_s": "... with no simulator, on one core",
    "idle_smps_per_s": "Idle, SMPs a second",
    "idle_cpu_percent": "... % of a core",
    "idle_mb": "... memory (MB)",
    "peak_mb": "Peak memory (MB)",
}
MORE_IS_BETTER = ("paths_per_s", "sa_paths_per_s", "bare_smps_per_s")


@dataclass
class Run:
    """One manager's results: the samples that passed their check, and their medians."""

    manager: str
    engine: str = ""
    error: str = ""
    figures: dict[str, float] = field(default_factory=dict)
    samples: dict[str, list[float]] = field(default_factory=dict)
    log: list[str] = field(default_factory=list)

    def record(self, samples: list[dict[str, float]]) -> None:
        for key in samples[0]:
            self.samples[key] = [sample[key] for sample in samples]
            self.figures[key] = self.choose(key)

    def choose(self, key: str) -> float:
        return median(self.samples[key])


class Floor(Run):
    """The simulator's own limit. Takes the best sample, as a slow floor flatters the managers."""

    def choose(self, key: str) -> float:
        return (max if key in MORE_IS_BETTER else min)(self.samples[key])


@dataclass
class Match:
    """All runs on one fabric in one simulator."""

    simulator: str
    fabric: str
    hosts: int
    switches: int
    lids: int
    floor: Run = field(default_factory=lambda: Floor("floor"))
    runs: list[Run] = field(default_factory=list)

    def pair(self, key: str) -> tuple[float | None, float | None]:
        """weftd's figure, and the best of OpenSM's."""
        having = [run for run in self.runs if key in run.figures]
        ours = next((run.figures[key] for run in having if run.manager == WEFTD), None)
        theirs = sorted(run.figures[key] for run in having if run.manager != WEFTD)
        return ours, theirs[-1 if key in MORE_IS_BETTER else 0] if theirs else None

    def gain(self, key: str) -> float | None:
        """The factor by which weftd beats OpenSM's best variant; below 1 if weftd is worse."""
        ours, theirs = self.pair(key)
        if not ours or not theirs:
            return None
        return ours / theirs if key in MORE_IS_BETTER else theirs / ours


def number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if value >= 100 else f"{round(value, 4):.3g}"
