"""Writes the benchmark's results as Markdown, JSON and SVG."""
import json
from dataclasses import asdict
from pathlib import Path

from figures import TITLES, Match, number
from managers import WEFTD
from plot import plot

GROWING = {"start_s": "Cold start", "route_s": "All routes", "cable_s": "Pulled cable",
           "peak_mb": "Peak memory"}


def markdown(heading: str, head: list[str], rows: list[list[str]]) -> str:
    rows = [head, ["---"] + ["---:"] * (len(head) - 1), *rows]
    return f"### {heading}\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows)


def table(match: Match) -> str:
    names = [run.manager if run.manager == WEFTD else f"OpenSM {run.manager}" for run in match.runs]
    rows = [["Engine", *(run.engine for run in match.runs), "", ""]]
    rows += [[title, *(number(run.figures.get(key)) for run in [*match.runs, match.floor]),
              number(match.gain(key))]
             for key, title in TITLES.items() if any(key in run.figures for run in match.runs)]
    notes = [f"FAILED, {name}: {run.error}" for name, run in zip(names, match.runs) if run.error]
    if rate := match.floor.figures.get("bare_smps_per_s"):
        notes.insert(0, f"A bare client gets {number(rate)} SMPs a second.")
    return markdown(f"{match.hosts:,} hosts, {match.switches:,} switches (`{match.fabric}`) on "
                    f"{match.simulator}", ["", *names, "Floor", "weftd's gain"],
                    rows) + "".join(f"\n{note}\n" for note in notes)


def growth(matches: list[Match]) -> str:
    """Compares the growth of weftd's costs, up to the largest fabric, with that of the LFTs."""
    rows = []
    for small in matches:
        large = max((match for match in matches if match.simulator == small.simulator),
                    key=lambda match: match.lids)
        if small is large:
            continue
        costs = [(small.pair(key)[0], large.pair(key)[0]) for key in GROWING]
        rows.append([f"{small.hosts:,} to {large.hosts:,}, {small.simulator.split()[0]}",
                     number(large.switches * large.lids / (small.switches * small.lids)),
                     *(number(more / less if less and more else None) for less, more in costs)])
    return markdown("Growth of weftd", ["Hosts", "Switches times LIDs", *GROWING.values()],
                    rows) if rows else ""


def save(matches: list[Match], folder: Path) -> None:
    data = [asdict(match) | {"gain": {key: match.gain(key) for key in TITLES}} for match in matches]
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in (("bench.md", "\n".join([*map(table, matches), growth(matches)])),
                          ("bench.json", json.dumps(data, indent=1) + "\n"),
                          ("bench.svg", plot(matches))):
        draft = folder / f"{name}.new"
        draft.write_text(content)
        draft.replace(folder / name)
