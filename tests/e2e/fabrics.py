#!/usr/bin/env python3
"""Writes topology files for ibsim. Run as a program, it prints a small tree."""
from dataclasses import dataclass, field

FIRST_GUID = 0x0002C90300000100
GUID_STEP = 0x100  # ibsim numbers an adapter's ports upward from its node GUID.


@dataclass
class Node:
    guid: int
    is_switch: bool
    port_count: int
    links: dict[int, tuple[str, int]] = field(default_factory=dict)

    def free_port(self) -> int:
        return min(set(range(1, self.port_count + 1)) - set(self.links))


class Topology:
    """A node's name is its NodeDescription. By default, ibsim runs programs on the first node."""

    def __init__(self) -> None:
        self.nodes: dict[str, Node] = {}

    def _add(self, name: str, is_switch: bool, ports: int) -> str:
        self.nodes[name] = Node(FIRST_GUID + GUID_STEP * len(self.nodes), is_switch, ports)
        return name

    def host(self, name: str, ports: int = 1) -> str:
        return self._add(name, False, ports)

    def switch(self, name: str, ports: int = 12) -> str:
        return self._add(name, True, ports)

    def cable(self, near: str, far: str) -> None:
        """Cables the lowest free ports of two nodes. Name a switch twice for a loopback cable."""
        near_port = self.nodes[near].free_port()
        self.nodes[near].links[near_port] = (far, 0)
        far_port = self.nodes[far].free_port()
        self.nodes[near].links[near_port] = (far, far_port)
        self.nodes[far].links[far_port] = (near, near_port)

    def __str__(self) -> str:
        lines = []
        for name, node in self.nodes.items():
            key, kind = ("switchguid", "Switch") if node.is_switch else ("caguid", "Ca")
            lines += [f"{key}={node.guid:#x}", f'{kind}\t{node.port_count} "{name}"\t# "{name}"']
            lines += [f'[{port}]\t"{peer}"[{peer_port}]\t# "{peer}" lid 0 4xEDR'
                      for port, (peer, peer_port) in sorted(node.links.items())]
            lines.append("")
        return "\n".join(lines)


def _edge(prefix: str, switches: int, hosts_each: int) -> Topology:
    topology = Topology()
    hosts = [topology.host(f"host{i}") for i in range(switches * hosts_each)]
    for i in range(switches):
        switch = topology.switch(f"{prefix}{i}")
        for host in hosts[i * hosts_each:(i + 1) * hosts_each]:
            topology.cable(host, switch)
    return topology


def tree(leaves: int = 4, hosts_per_leaf: int = 4, spines: int = 2) -> Topology:
    """Each leaf has its hosts on its first ports, and then one cable to each spine."""
    topology = _edge("leaf", leaves, hosts_per_leaf)
    for i in range(spines):
        spine = topology.switch(f"spine{i}")
        for leaf in range(leaves):
            topology.cable(f"leaf{leaf}", spine)
    return topology


def ring(switches: int = 5) -> Topology:
    topology = _edge("switch", switches, 1)
    for i in range(switches):
        topology.cable(f"switch{i}", f"switch{(i + 1) % switches}")
    return topology


def back_to_back() -> Topology:
    topology = Topology()
    topology.cable(topology.host("host0"), topology.host("host1"))
    return topology


if __name__ == "__main__":
    print(tree())
