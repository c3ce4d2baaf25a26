"""A fabric's cables, the hosts and cables that the steps use, and the fewest SMPs for a start."""
import re
import struct
from collections.abc import Iterator

PORT = struct.Struct("=QBB70s")  # struct port in client.c
LIDS_PER_BLOCK = 64

End = tuple[str, int]


class BenchError(Exception):
    """Ends one manager's run. The benchmark goes on with the next manager."""


def is_switch(node: str) -> bool:
    return node.startswith("S-")


class Topology:
    """Reads what `weftsim save` prints. Nodes go by their IDs there, such as S-0002c903..."""

    def __init__(self, text: str) -> None:
        self.text, self.port_slots = text, 0
        self.cables: dict[str, dict[int, End]] = {}
        self.port_guids: dict[End, int] = {}
        self.port_lists: dict[tuple[End | None, bool], bytes] = {}
        node, adapters = "", []
        for line in text.splitlines():
            if head := re.match(r'(Switch|Ca|Rt)\s+(\d+) "([^"]+)"', line):
                node = head[3]
                self.cables[node] = {}
                self.port_slots += int(head[2]) + 1
                if head[1] == "Ca" and "Aggregation Node" not in line:
                    adapters.append(node)
            elif cable := re.match(r'\[(\d+)\](?:\((\w+)\))?\s*"([^"]+)"\[(\d+)\]', line):
                self.cables[node][int(cable[1])] = cable[3], int(cable[4])
                if not is_switch(node):
                    self.port_guids[node, int(cable[1])] = int(cable[2], 16)
        self.switches = list(filter(is_switch, self.cables))
        # ibsim attaches programs to port 1, so only HCAs cabled there alone can run them.
        self.hosts = [node for node in adapters if list(self.cables[node]) == [1]]
        if len(self.hosts) < 4 or len(self.switches) < 2:
            raise BenchError("the fabric needs 2 switches, and 4 hosts with only port 1 cabled")
        self.manager_host = self.hosts[0]
        self.client_host = self.hosts[len(self.hosts) // 2]

    def lid_count(self) -> int:
        return len(self.port_guids) + len(self.switches)

    def hosts_to_reboot(self) -> list[str]:
        """Every host but the manager's and the client's, the last first."""
        return [host for host in reversed(self.hosts)
                if host not in (self.manager_host, self.client_host)]

    def cables_to_pull(self) -> Iterator[End]:
        """Yields one uplink of each leaf, starting mid-fabric, unless it would cut a switch off."""
        middle = len(self.hosts) // 2
        for leaf in dict.fromkeys(self.cables[host][1][0]
                                  for host in self.hosts[middle:] + self.hosts[:middle]):
            uplinks = [port for port, (far, _) in self.cables[leaf].items()
                       if is_switch(far) and far != leaf]
            if uplinks and len(self.routes((leaf, uplinks[0]))) == len(self.routes(None)):
                yield leaf, uplinks[0]

    def routes(self, pulled: End | None) -> dict[str, bytes]:
        """Directed routes from the client's host to itself and to the switches."""
        routes, queue = {self.client_host: b"\0"}, [self.client_host]
        for node in queue:
            for port, far in self.cables[node].items():
                if far[0] not in routes and is_switch(far[0]) and pulled not in ((node, port), far):
                    routes[far[0]] = routes[node] + bytes([port])
                    queue.append(far[0])
        return routes

    def list_ports(self, pulled: End | None, hosts_only: bool) -> Iterator[tuple[End, bytes]]:
        routes = self.routes(pulled)
        for node, cables in self.cables.items():
            for port, far in cables.items():
                if pulled in ((node, port), far) or (hosts_only and is_switch(node)):
                    continue
                if node in routes:
                    yield (node, port), routes[node]
                elif far[0] in routes:
                    yield (node, port), routes[far[0]] + bytes([far[1]])
                else:
                    raise BenchError("the fabric is in several parts")

    def port_list(self, pulled: End | None, hosts_only: bool = False) -> bytes:
        """The client's input: each cabled port, with a directed route that avoids `pulled`."""
        if (pulled, hosts_only) not in self.port_lists:
            # In order of port number, so that neighbours in the list go to different agents.
            ports = sorted(self.list_ports(pulled, hosts_only), key=lambda port: port[0][::-1])
            self.port_lists[pulled, hosts_only] = b"".join(
                PORT.pack(self.port_guids.get(end, 0), end[1], len(route) - 1, route)
                for end, route in ports)
        return self.port_lists[pulled, hosts_only]

    def needed_smps(self) -> int:
        """The fewest SMPs that a cold start needs; doc/performance.md explains the terms."""
        nodes, switches = len(self.cables), len(self.switches)
        ends = sum(map(len, self.cables.values()))
        blocks = self.lid_count() // LIDS_PER_BLOCK + 1
        return ends // 2 + nodes + 3 * ends + switches * (4 + blocks)
