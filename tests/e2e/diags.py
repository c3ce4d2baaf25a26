"""Checks a simulated fabric's links, LIDs and routes with infiniband-diags, and never weftd."""
import graphlib
import re

from rig import Simulator

Port = tuple[str, int]

CABLE = re.compile(r"^(CA|SW) +(\d+) +(\d+) \S+ .* - (?:CA|SW) +\d+ +(\d+) \S+ "
                   r"\( '(.*)' - '(.*)' \)", re.M)


def field(output: str, name: str) -> str:
    """Returns the value of a field in the output of smpquery or saquery."""
    found = re.search(rf"^\s*{name}:?\.+(.*)$", output, re.M)
    assert found, f"no {name} in {output}"
    return found[1].strip()


class Scan:
    """The cables and LIDs that `host` can see. A switch's LID is that of its port 0."""

    def __init__(self, sim: Simulator, host: str = "host0") -> None:
        self.sim, self.host = sim, host
        self.peers: dict[Port, Port] = {}
        self.lids: dict[Port, int] = {}
        for kind, lid, port, far_port, name, far in CABLE.findall(self.tool("ibnetdiscover", "-p")):
            self.peers[name, int(port)] = (far, int(far_port))
            self.lids[name, int(port) if kind == "CA" else 0] = int(lid)
        assert self.peers, "ibnetdiscover found no cable"

    def tool(self, *argv: object) -> str:
        return self.sim.tool(*argv, host=self.host)

    def addresses(self, lmc: int) -> dict[int, Port]:
        owners: dict[int, Port] = {}
        for port, base in self.lids.items():
            count = 1 << lmc if port[1] else 1
            assert base and base % count == 0, f"{port} has LID {base}"
            for lid in range(base, base + count):
                assert owners.setdefault(lid, port) == port, f"LID {lid} has two owners"
        return owners

    def table(self, switch: str) -> dict[int, int]:
        rows = re.findall(r"^(0x\w{4}) (\d{3})", self.tool("ibroute", "-n", self.lids[switch, 0]),
                          re.M)
        return {int(lid, 16): int(port) for lid, port in rows}

    def lanes(self, out: Port) -> dict[int, int]:
        """Maps each input port to the VL on which SL 0 leaves by the port `out`."""
        table = self.tool("smpquery", "sl2vl", self.lids[out[0], 0], out[1])
        return {int(port): int(vl)
                for port, vl in re.findall(r"in +(\d+), out +\d+: \| *(\d+)", table)}

    def check_links(self) -> None:
        states = re.findall(r"(\w+)/ *LinkUp", self.tool("iblinkinfo"))
        assert states == ["Active"] * len(self.peers), f"link states: {states}"

    def check_routes(self, lmc: int) -> None:
        """Asserts that every switch reaches every LID, and that there is no credit loop."""
        tables = {name: self.table(name) for name, port in self.lids if port == 0}
        lanes = {out: self.lanes(out) for out, far in self.peers.items()
                 if out[0] in tables and far[0] in tables}
        entries = [(name, 0) for name in tables] + [
            far for near, far in self.peers.items() if near[0] not in tables and far[0] in tables]
        waits: graphlib.TopologicalSorter[tuple[Port, int]] = graphlib.TopologicalSorter()
        for lid, owner in self.addresses(lmc).items():
            for start in entries:
                at = start
                path: dict[Port, int] = {}
                while at[0] in tables and at[0] != owner[0]:
                    out = (at[0], tables[at[0]].get(lid, -1))
                    assert out in self.peers and out not in path, f"LID {lid} is lost at {out}"
                    lane = lanes[out][at[1]] if out in lanes else 0
                    waits.add((out, lane), *list(path.items())[-1:])
                    path[out] = lane
                    at = self.peers[out]
                arrived = tables[at[0]].get(lid) == 0 if at[0] in tables else at == owner
                assert arrived, f"LID {lid} from {start} ends at {at}, not {owner}"
        try:
            waits.prepare()
        except graphlib.CycleError as cycle:
            raise AssertionError(f"credit loop: {cycle.args[1]}") from None


def healthy(sim: Simulator, cables: int, lmc: int = 0, host: str = "host0") -> Scan:
    """Raises AssertionError unless `cables` links are Active and pass check_routes()."""
    scan = Scan(sim, host)
    assert len(scan.peers) == 2 * cables, f"{len(scan.peers)} cable ends"
    scan.check_links()
    scan.check_routes(lmc)
    return scan
