"""The figures as Markdown, JSON and SVG."""
import json
import math
from dataclasses import asdict, dataclass, field
from html import escape
from pathlib import Path

from contenders import WEFTD

ROWS = {
    "start_s": "Cold start, to the last Set (s)",
    "start_first_set_s": "... to the first Set (s)",
    "start_first_table_s": "... to the first table write (s)",
    "start_last_table_s": "... to the last table write (s)",
    "start_smps": "... SMPs",
    "start_over_floor": "... times the floor",
    "cable_s": "Pulled cable, to the last table write (s)",
    "cable_first_table_s": "... to the first table write (s)",
    "cable_gets": "... Gets",
    "cable_sets": "... Sets",
    "host_s": "Host reboot, from link up to the last Set (s)",
    "host_smps": "... SMPs, down and up",
    "paths_per_s": "PathRecords a second",
    "idle_smps_per_s": "Idle, SMPs a second",
    "idle_cpu_percent": "Idle, % of a core",
    "peak_mb": "Peak memory (MB)",
}
PLOTTED = ("start_s", "cable_s", "host_s", "paths_per_s", "peak_mb")


@dataclass
class Run:
    """`figures` holds only steps that passed their check."""

    manager: str
    engine: str = ""
    error: str = ""
    figures: dict[str, float] = field(default_factory=dict)
    log: list[str] = field(default_factory=list)


@dataclass
class Match:
    """All runs on one fabric in one simulator."""

    simulator: str
    shape: str
    hosts: int
    switches: int
    floor: dict[str, float] = field(default_factory=dict)
    runs: list[Run] = field(default_factory=list)

    def pair(self, key: str) -> tuple[float | None, float | None]:
        """weftd's figure, and the best of OpenSM's."""
        having = [run for run in self.runs if key in run.figures]
        ours = next((run.figures[key] for run in having if run.manager == WEFTD), None)
        theirs = sorted(run.figures[key] for run in having if run.manager != WEFTD)
        return ours, theirs[-1 if key == "paths_per_s" else 0] if theirs else None

    def ratio(self, key: str) -> float | None:
        """Above 1 where weftd is better."""
        ours, theirs = self.pair(key)
        if not ours or not theirs:
            return None
        return ours / theirs if key == "paths_per_s" else theirs / ours


def number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table(match: Match) -> str:
    names = [run.manager if run.manager == WEFTD else f"OpenSM {run.manager}" for run in match.runs]
    rows = [["", *names, "weftd's gain"], ["---"] + ["---:"] * (len(names) + 1),
            ["Engine", *(run.engine for run in match.runs), ""]]
    rows += [[title, *(number(run.figures.get(key)) for run in match.runs),
              number(match.ratio(key))]
             for key, title in ROWS.items() if any(key in run.figures for run in match.runs)]
    lines = [f"### {match.hosts:,} hosts, {match.switches:,} switches (`{match.shape}`) "
             f"on {match.simulator}", "", *(f"| {' | '.join(row)} |" for row in rows), ""]
    if match.floor:
        lines.append(f"Floor of a cold start: {number(match.floor['needed_smps'])} SMPs at "
                     f"{number(match.floor['bare_smps_per_s'])} a second, "
                     f"{number(match.floor['floor_s'])} s.")
    lines += [f"FAILED, {name}: {run.error}" for name, run in zip(names, match.runs) if run.error]
    return "\n".join(lines) + "\n"


def plot(matches: list[Match]) -> str:
    """A panel for each figure, with a pair of bars for each match on a logarithmic scale."""
    parts, y = [], 20

    def text(x: float, words: str, style: str = "") -> None:
        parts.append(f'<text x="{x:.0f}" y="{y}" {style}>{escape(words)}</text>')

    text(10, "Simulated fabrics. OpenSM is its best run. Scales are logarithmic.")
    for key in PLOTTED:
        values = [value for match in matches for value in match.pair(key) if value]
        if not values:
            continue
        low, y = min(values) / 3, y + 32
        text(10, ROWS[key], 'font-weight="bold"')
        for match in matches:
            y += 6
            for name, colour, value in zip((WEFTD, "OpenSM"), ("#0072b2", "#e69f00"),
                                           match.pair(key)):
                if not value:
                    continue
                width, y = 380 * math.log(value / low) / math.log(max(values) / low), y + 16
                text(10, f"{match.hosts:,} hosts, {match.simulator.split()[0]}")
                parts.append(f'<rect x="180" y="{y - 11}" width="{width:.0f}" height="13" '
                             f'fill="{colour}"/>')
                text(186 + width, f"{name} {number(value)}")
    return (f'<svg xmlns="http://www.w3.org/2000/svg" width="700" height="{y + 16}" '
            'font-family="sans-serif" font-size="12">\n'
            '<rect width="100%" height="100%" fill="white"/>\n' + "\n".join(parts) + "\n</svg>\n")


def save(matches: list[Match], folder: Path) -> None:
    data = [asdict(match) | {"gain": {key: match.ratio(key) for key in ROWS}} for match in matches]
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in (("bench.md", "\n".join(map(table, matches))),
                          ("bench.json", json.dumps(data, indent=1) + "\n"),
                          ("bench.svg", plot(matches))):
        draft = folder / f"{name}.new"
        draft.write_text(content)
        draft.replace(folder / name)
