#!/usr/bin/env python3
"""Measures weftd beside OpenSM on simulated fabrics. doc/performance.md has the method."""
import argparse
import shutil
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from contenders import OPENSM_FLAGS, WEFTD
from results import Match, Run, save, table
from simulators import PATH, Ibsim, Weftsim, generate, ibsim_library
from steps import STEPS, Trial, floor
from topology import BenchError, Topology

SIZES = {"650": "tree:18,36,18", "3500": "tree3:12,12,12,24,12",
         "11664": "tree3:18,18,18,36,18", "40960": "tree3:32,32,32,40,32"}
SIMULATORS = ["ibsim", "weftsim"]
LOG_LINES = 200


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("--sizes", nargs="+", default=list(SIZES)[:3], metavar="SIZE",
        help=f"hosts ({' '.join(SIZES)}), or shapes of weftsim")
    add("--simulators", nargs="+", choices=SIMULATORS, default=SIMULATORS, help="where to run")
    add("--steps", nargs="+", choices=STEPS, default=list(STEPS), help="start is always run")
    add("--opensm", nargs="*", choices=OPENSM_FLAGS, default=list(OPENSM_FLAGS),
        help="its variants, or no word for weftd alone; -16 is --maxsmps 16")
    add("--hop-delay", default="200ns", metavar="TIME", help="in weftsim")
    add("--agent-delay", default="20us", metavar="TIME", help="in weftsim")
    add("--limit", type=float, default=1800, metavar="SECONDS", help="for one step")
    add("--output", type=Path, default=Path("bench-results"), metavar="DIR", help="for results")
    args = parser.parse_args()
    if args.opensm and not shutil.which("opensm", path=PATH):
        parser.exit(2, "bench: OpenSM is not installed. Install the package opensm, on a machine "
                       "with no real fabric, or measure weftd alone with BENCH_FLAGS=--opensm\n")
    if "ibsim" in args.simulators and not (shutil.which("ibsim", path=PATH) and ibsim_library()):
        parser.exit(2, "bench: ibsim is not installed. Install the package ibsim-utils, "
                       "or use BENCH_FLAGS='--simulators weftsim'\n")
    return args


def perform(args: argparse.Namespace, topology: Topology, match: Match, run: Run) -> Iterator[str]:
    """Fills in `run`, and yields the name of each step when it is done."""
    with ExitStack() as stack:
        sim = Ibsim(stack, topology) if match.simulator == "ibsim" else Weftsim(
            stack, match.shape, "--hop-delay", args.hop_delay, "--agent-delay", args.agent_delay,
            "--training", "0", "--vl15-queue", "64")
        match.floor = match.floor or floor(sim, topology)
        trial = Trial(sim, topology, run.manager, args.limit)
        for name, step in STEPS.items():
            if name == "start" or name in args.steps:
                run.figures |= step(trial)
                run.figures["start_over_floor"] = run.figures["start_s"] / match.floor["floor_s"]
                run.figures["peak_mb"] = trial.manager.peak_mb()
                run.engine, run.log = trial.manager.engine(), trial.manager.log()[:LOG_LINES]
                yield name


def compare(args: argparse.Namespace, topology: Topology, matches: list[Match]) -> None:
    """Runs every manager for the last of `matches`."""
    match = matches[-1]
    for manager in [WEFTD, *args.opensm]:
        run = Run(manager)
        match.runs.append(run)
        try:
            for step in perform(args, topology, match, run):
                print(f"bench: {match.hosts} hosts, {manager}: {step} done", file=sys.stderr)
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
        for size in args.sizes:
            shape = f"{SIZES[size]} --scramble" if size in SIZES else size
            topology = generate(shape)
            for name in args.simulators:
                if name == "weftsim":
                    name += f" ({args.hop_delay} a hop, {args.agent_delay} an agent)"
                matches.append(Match(name, shape, len(topology.hosts), len(topology.switches)))
                compare(args, topology, matches)
    except (BenchError, KeyboardInterrupt) as error:
        print(f"bench: {str(error) or 'interrupted'}", file=sys.stderr)
        return 1
    finally:
        if matches:
            print(f"bench: the results are in {args.output}", file=sys.stderr)
    return int(any(run.error for match in matches for run in match.runs))


if __name__ == "__main__":
    sys.exit(main())
