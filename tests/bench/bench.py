#!/usr/bin/env python3
"""Measures weftd beside OpenSM on simulated fabrics. doc/performance.md has the method."""
import argparse
import math
import shutil
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from figures import Match, Run
from managers import OPENSM_FLAGS, WEFTD
from results import growth, save, table
from simulators import OPENSM, PATH, Ibsim, Weftsim, as_in_ibsim, ibsim_library, load
from steps import STEPS, Settings, Trial
from topology import BenchError, Topology

SIZES = {"650": "tree:18,36,18", "3500": "tree3:12,12,12,24,12",
         "11664": "tree3:18,18,18,36,18", "40960": "tree3:32,32,32,40,32",
         "torus": "torus:1,13,13,12", "random": "random:1,2000,8"}
SIMULATORS = ["ibsim", "weftsim"]
LOG_LINES = 200


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ValueError
    return float(text)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("--sizes", nargs="+", default=list(SIZES)[:3], metavar="SIZE",
        help=f"{', '.join(SIZES)}, shapes of weftsim, or topology files")
    add("--simulators", nargs="+", choices=SIMULATORS, default=SIMULATORS, help="where to run")
    add("--steps", nargs="+", choices=STEPS, default=list(STEPS), help="start is always run")
    add("--opensm", nargs="*", choices=OPENSM_FLAGS, default=list(OPENSM_FLAGS)[:4],
        help="its variants, or no word for weftd alone; -16 is --maxsmps 16")
    add("--routing", default="auto", metavar="ENGINE", help="weftd's")
    add("--samples", type=int, choices=range(1, 100), default=5, metavar="N", help="at most")
    add("--rate-time", type=positive, default=0.5, metavar="SECONDS", help="for a rate's sample")
    add("--idle-time", type=positive, default=10, metavar="SECONDS", help="for the step idle")
    add("--hop-delay", default="200ns", metavar="TIME", help="in weftsim")
    add("--agent-delay", default="20us", metavar="TIME", help="in weftsim")
    add("--limit", type=positive, default=1800, metavar="SECONDS", help="for one step")
    add("--output", type=Path, default=Path("bench-results"), metavar="DIR", help="for results")
    args = parser.parse_args()
    if args.opensm and not OPENSM.exists():
        parser.exit(2, f"bench: {OPENSM} is missing. Unpack OpenSM with `make tools`, "
                       "or measure weftd alone with BENCH_FLAGS=--opensm\n")
    if "ibsim" in args.simulators and not (shutil.which("ibsim", path=PATH) and ibsim_library()):
        parser.exit(2, "bench: ibsim is not installed. Install the package ibsim-utils, "
                       "or use BENCH_FLAGS='--simulators weftsim'\n")
    return args


def perform(args: argparse.Namespace, topology: Topology, match: Match, run: Run) -> Iterator[str]:
    """Fills in `run`, and yields the name of each step when it is done."""
    with ExitStack() as stack:
        sim = Ibsim(stack, topology) if match.simulator == "ibsim" else Weftsim(
            stack, topology.text.encode(), "--hop-delay", args.hop_delay,
            "--agent-delay", args.agent_delay, "--training", "0", "--vl15-queue", "64")
        settings = Settings(args.routing, args.samples, args.rate_time, args.idle_time, args.limit)
        trial = Trial(sim, topology, run.manager, settings)
        stack.callback(lambda: run.log.extend(trial.log()[:LOG_LINES]))
        if not match.floor.figures:
            match.floor.record(settings.take(trial.start_floor()))
        for name, step in STEPS.items():
            if name in ("start", *args.steps) and (samples := settings.take(step(trial))):
                run.record(samples)
                run.figures |= {
                    "start_over_floor": run.figures["start_s"] / match.floor.figures["start_s"],
                    "peak_mb": trial.manager.memory_mb("VmHWM")}
                run.engine = trial.manager.engine()
                yield name
        if run.manager == WEFTD and "paths" in args.steps:
            match.floor.record(settings.take(trial.paths_floor()))
            yield "the floor of paths"


def compare(args: argparse.Namespace, topology: Topology, matches: list[Match]) -> None:
    """Measures every manager, and adds the results to the last of `matches`."""
    match = matches[-1]
    for manager in [WEFTD, *args.opensm]:
        run, began = Run(manager), time.monotonic()
        match.runs.append(run)
        try:
            for step in perform(args, topology, match, run):
                print(f"bench: {match.hosts} hosts, {manager}: {step} done after "
                      f"{time.monotonic() - began:.0f} s", file=sys.stderr)
                save(matches, args.output)
        except BenchError as error:
            run.error = str(error)
        save(matches, args.output)
        print(table(match), flush=True)


def main() -> int:
    args = parse()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    matches: list[Match] = []
    try:
        fabrics = [f"{SIZES[size]} --scramble" if size in SIZES else size for size in args.sizes]
        # Load every fabric first, so that a bad file is reported now and not an hour into the run.
        for fabric, topology in [(fabric, load(fabric)) for fabric in fabrics]:
            for name in args.simulators:
                if name == "weftsim":
                    name += f" ({args.hop_delay} a hop, {args.agent_delay} an agent)"
                matches.append(Match(name, fabric, len(topology.port_guids),
                                     len(topology.switches), topology.lid_count()))
                compare(args, as_in_ibsim(topology) if name == "ibsim" else topology, matches)
        print(growth(matches))
    except (BenchError, KeyboardInterrupt) as error:
        print(f"bench: {str(error) or 'interrupted'}", file=sys.stderr)
        return 1
    finally:
        if matches:
            print(f"bench: the results are in {args.output}", file=sys.stderr)
    return int(any(run.error for match in matches for run in match.runs))


if __name__ == "__main__":
    sys.exit(main())
