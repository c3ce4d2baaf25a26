"""A generated fabric: its cables, the places where things happen, and the least work it needs."""
import re
import struct

PORT = struct.Struct("=QBB70s")  # struct port in client.c
LIDS_PER_BLOCK = 64

End = tuple[str, int]


class BenchError(Exception):
    """A run cannot go on. Other runs can."""


def is_switch(node: str) -> bool:
    return node.startswith("S-")


class Topology:
    """Reads what `weftsim save` prints. Nodes go by their IDs there, such as S-0002c903..."""

    def __init__(self, text: str) -> None:
        self.text, self.port_slots = text, 0
        self.cables: dict[str, dict[int, End]] = {}
        self.port_guids: dict[str, int] = {}
        node = ""
        for line in text.splitlines():
            if head := re.match(r'(?:Switch|Ca)\s+(\d+) "([^"]+)"', line):
                node = head[2]
                self.cables[node] = {}
                self.port_slots += int(head[1]) + 1
            elif cable := re.match(r'\[(\d+)\](?:\((\w+)\))?\s*"([^"]+)"\[(\d+)\]', line):
                self.cables[node][int(cable[1])] = cable[3], int(cable[4])
                if not is_switch(node):
                    self.port_guids[node] = int(cable[2], 16)
        self.hosts = list(self.port_guids)
        self.switches = list(filter(is_switch, self.cables))
        if len(self.hosts) < 4 or len(self.switches) < 3:
            raise BenchError("the fabric needs at least 4 hosts and 3 switches")
        self.manager_host, self.rebooted_host = self.hosts[0], self.hosts[-1]
        self.client_host = self.hosts[len(self.hosts) // 2]
        leaf = self.cables[self.client_host][1][0]
        self.uplink = leaf, min(p for p, far in self.cables[leaf].items() if is_switch(far[0]))

    def port_list(self, pulled: End | None, hosts_only: bool = False) -> bytes:
        """The client's input: each cabled port, with a directed route that avoids `pulled`."""
        gone = {pulled, self.cables[pulled[0]][pulled[1]]} if pulled else set()
        paths, queue = {self.client_host: b"\0"}, [self.client_host]
        ends = []
        for node in queue:
            for port, (far, _) in self.cables[node].items():
                if (node, port) in gone:
                    continue
                if not (hosts_only and is_switch(node)):
                    ends.append((port, node))
                if far not in paths:
                    paths[far] = paths[node] + bytes([port])
                    queue.append(far)
        if len(paths) < len(self.cables):
            raise BenchError("the fabric is in several parts")
        # In order of port number, so that neighbours in the list go to different agents.
        return b"".join(PORT.pack(self.port_guids.get(node, 0), port, len(paths[node]) - 1,
                                  paths[node]) for port, node in sorted(ends))

    def needed_smps(self) -> int:
        """For a cold start; doc/performance.md explains the terms."""
        nodes, switches = len(self.cables), len(self.switches)
        ends = sum(map(len, self.cables.values()))
        blocks = nodes // LIDS_PER_BLOCK + 1
        return ends // 2 + nodes + 3 * ends + switches * (4 + blocks)
