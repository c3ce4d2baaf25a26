"""Checks the #include lines against the rules of doc/architecture.md. Run it in the source tree.

A module is a .c file together with the header of the same name.
"""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

SIM_CODECS = ["mad/capabilities.h", "mad/encoding.h", "mad/nvidia.h", "mad/sa_records.h",
              "mad/smp.h", "mad/wire.h"]

# Besides its own folder and util/.
MAY_USE: dict[str, list[str]] = {
    "util": [],
    "mad": [],
    "fabric": [],
    "config": [],
    "routing": ["fabric/"],
    "sweep": ["mad/", "fabric/", "config/", "routing/"],
    "sa": ["mad/", "fabric/", "config/"],
    "store": ["fabric/", "mad/io.h"],
    "daemon": ["mad/", "fabric/", "config/", "routing/", "sweep/", "sa/", "store/"],
    "ctl": ["mad/", "fabric/", "config/", "routing/", "sweep/", "store/", "daemon/protocol/"],
    "sim": ["fabric/", *SIM_CODECS],
}

ENGINES = ["routing/fattree/", "routing/general/", "routing/external/"]
SYSTEM = ["<event2/", "<infiniband/umad.h>", "<systemd/"]

# What no module of a sub-folder may depend on, not even by way of other modules.
MAY_NOT_REACH: dict[str, list[str]] = {
    # A proof is worth nothing if it shares a mistake with what it judges.
    "routing/verify/": [*ENGINES, "routing/update/", "routing/adopt/"],
    "routing/update/": ENGINES,
    "routing/adopt/": ENGINES,
    "routing/jobs/": ENGINES,
    "routing/lids/": ENGINES,
    "routing/quality/": ENGINES,
    "routing/fattree/": ["routing/general/", "routing/external/", "routing/verify/"],
    # When it adopts tables, general looks for a tree with the verifier's credit_loops, and no more.
    "routing/general/": ["routing/fattree/", "routing/external/", "routing/verify/verify",
                         "routing/verify/turn_counts", "routing/verify/vl_layers"],
    "routing/external/": ["routing/fattree/", "routing/general/", "routing/verify/"],
    # Discovery, the election and the counters also run on a standby, which must write no table.
    "sweep/discover/": ["sweep/program/", "sweep/election/", "sweep/perfmgr/", "routing/"],
    "sweep/election/": ["sweep/program/", "sweep/perfmgr/", "routing/"],
    "sweep/perfmgr/": ["sweep/discover/", "sweep/election/", "sweep/program/", "routing/"],
    "sweep/program/": ["sweep/election/", "sweep/perfmgr/", *ENGINES],
    # These get time and packets through mad/io.h, so that tests can run them in virtual time.
    "daemon/manager/": [*SYSTEM, "daemon/control/", "daemon/commands/", "daemon/http/"],
    "daemon/cabling/": [*SYSTEM, "daemon/manager/"],
    "daemon/isolation/": [*SYSTEM, "daemon/manager/"],
    "daemon/partitions/": [*SYSTEM, "daemon/manager/"],
    "daemon/record/": [*SYSTEM, "daemon/manager/", "daemon/partitions/"],
    # Carriers and calls know no command: they are given the handlers.
    "daemon/control/": ["daemon/commands/"],
    # weftctl links the declarations, and must not get the daemon with them.
    "daemon/protocol/": [*SYSTEM, "daemon/control/", "daemon/commands/", "daemon/manager/"],
    # Printing an answer needs neither a command line nor a socket.
    "ctl/show/": ["ctl/command", "ctl/connection"],
    # The emulator's judge reads tables, and nothing of what agents or hosts made of them.
    "sim/audit/": ["sim/hosts/", "sim/kernel/", "sim/program/"],
    "sim/agents/": ["sim/hosts/", "sim/kernel/", "sim/program/"],
}

# The headers with packet layouts or field accessors. No file of sweep/ may see one.
WIRE = {"mad/wire.h", "mad/encoding.h", "mad/infiniband/attributes.h", "mad/infiniband/pma.h",
        "<infiniband/mad.h>"}

INCLUDE = re.compile(r'\s*#\s*include\s*(?:"(.+?)"|(<.+?>))')

# For each module, what it includes and where: a module, or a library's <header>.
Graph = dict[str, dict[str, str]]


def includes() -> Iterator[tuple[Path, str, str]]:
    """Gives the file, the place and the header of every include."""
    for folder in MAY_USE:
        for path in sorted(Path(folder).rglob("*.[ch]")):
            for number, line in enumerate(path.read_text().splitlines(), 1):
                if match := INCLUDE.match(line):
                    yield path, f"{path}:{number}", match[1] or match[2]


def check_folders() -> Iterator[str]:
    for path, place, header in includes():
        folder = path.parts[0]
        allowed = ["<", "util/", f"{folder}/", *MAY_USE[folder]]
        if not header.startswith(tuple(allowed)):
            yield f"{place}: {folder}/ may not include {header}"


def module_graph() -> Graph:
    graph: Graph = {}
    for path, place, header in includes():
        module, used = str(path.with_suffix("")), header.removesuffix(".h")
        if used != module:
            graph.setdefault(module, {})[used] = place
    return graph


def check_cycles(graph: Graph) -> Iterator[str]:
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1][::-1]
        for module, used in zip(cycle, cycle[1:]):
            yield f"{graph[module][used]}: modules in a cycle: {' -> '.join(cycle)}"


def check_reach(graph: Graph, folder: str, barred: tuple[str, ...]) -> Iterator[str]:
    chains = [[module] for module in graph if module.startswith(folder)]
    seen = {chain[0] for chain in chains}
    if not chains:
        yield f"there is no module in {folder}: run this at the top of the source tree"
    for chain in chains:
        for used, place in graph.get(chain[-1], {}).items():
            if used.startswith(barred):
                yield f"{place}: {folder} may not depend on {used}: {' -> '.join(chain)}"
            elif used not in seen:
                seen.add(used)
                chains.append([*chain, used])


def check_wire() -> Iterator[str]:
    """The sweep works on decoded attributes, and reaches the wire through struct codec alone."""
    lines = list(includes())
    wire = set(WIRE)
    while more := {str(path) for path, _, header in lines if header in wire} - wire:
        wire |= more
    for path, place, header in lines:
        if path.parts[0] == "sweep" and header in wire:
            yield f"{place}: sweep/ may not include {header}, which shows the wire format"


def main() -> int:
    graph = module_graph()
    faults = [*check_folders(), *check_cycles(graph), *check_wire()]
    for folder, barred in MAY_NOT_REACH.items():
        faults += check_reach(graph, folder, tuple(barred))
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
