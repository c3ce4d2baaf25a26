"""The test bed: two emulated subnets, and a guest that has weft installed and HCAs on both."""
import json
import re
import unittest
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from emulator import Emulator
from vm import VirtualMachine

IMAGE = Path("kernel/guest").resolve()
CONFIG = "/etc/weft/weft.yaml"
HOSTS_PER_LEAF, LEAVES, SPINES = 8, 8, 2
HOSTS = HOSTS_PER_LEAF * LEAVES
LINKS = HOSTS + LEAVES * SPINES


class Adapter:
    """An HCA of the guest. Its IPoIB interface is ib0, in a network namespace called `name`."""

    def __init__(self, fabric: Emulator, name: str, number: int) -> None:
        self.fabric, self.name, self.number = fabric, name, number
        self.guid = re.search(r"Port GUID: (\w+)", fabric.tool("ibstat", host=name))[1]
        # Take the HCA from weftsim's emulated host, since the guest will drive it. The guest
        # changes the NodeDescription, so from here on the HCA is addressed by GUID.
        fabric.ask("remove", name)
        self.inside = f"ip netns exec {name}"

    def address(self, network: int = 0) -> str:
        return f"10.0.{network}.{self.number}"


class Testbed:
    """One test bed serves all tests of the module, and is torn down after the last."""

    def __init__(self) -> None:
        owner: Any = SimpleNamespace(addCleanup=unittest.addModuleCleanup)
        shape = f"tree:{HOSTS_PER_LEAF},{LEAVES},{SPINES}"
        self.fabric = Emulator(owner, shape, "--hosts", "--raw")
        self.other_fabric = Emulator(owner, "tree:2,2,1", "--raw")
        # Each HCA is on a different leaf. weftd runs on the first.
        self.adapters = [Adapter(self.fabric, f"h{i * (HOSTS_PER_LEAF + 1):05}", i + 1)
                         for i in range(4)]
        self.foreign_adapter = Adapter(self.other_fabric, "h00003", 5)
        self.vm = VirtualMachine(IMAGE, {adapter.guid: f"{adapter.fabric.socket}.raw"
                                         for adapter in (*self.adapters, self.foreign_adapter)})
        owner.addCleanup(self.vm.power_off)
        self.devices: dict[Adapter, str] = {}
        self.vm.run(f"""
            depmod
            dpkg --install /root/weft.deb
            echo 'priority: 5' >>{CONFIG}
            systemctl enable weftd""")

    def plug(self, *adapters: Adapter) -> None:
        for adapter in adapters:
            known = set(self.devices.values())
            [device] = set(self.vm.run(f"systemctl start adapter@{adapter.guid}; "
                                       "ls /sys/class/infiniband").split()) - known
            self.devices[adapter] = device
            self.vm.until(f"[ -e /sys/class/infiniband/{device}/device/net/* ]")
            self.vm.run(f"""
                [ -e /run/netns/{adapter.name} ] || ip netns add {adapter.name}
                cd /sys/class/infiniband/{device}/device/net
                ip link set * netns {adapter.name} name ib0
                ip -n {adapter.name} -batch - <<<'
                    address add {adapter.address()}/24 dev ib0
                    link set ib0 up'""")

    def unplug(self, *adapters: Adapter) -> None:
        self.vm.run("systemctl stop " + " ".join(f"adapter@{each.guid}" for each in adapters))
        for adapter in adapters:
            del self.devices[adapter]

    def reboot(self) -> None:
        self.vm.reboot()
        self.devices.clear()

    def bring_up(self) -> None:
        """Gets to where each test starts: weftd is master, and all HCAs can ping each other."""
        self.vm.run("systemctl start weftd")
        self.plug(*(adapter for adapter in self.adapters if adapter not in self.devices))
        self.wait_until_up()
        self.wait_for_mesh()

    def ask(self, command: str, unit: str = "weftd") -> Any:
        return json.loads(self.vm.run(f"weftctl --socket /run/weft/{unit}.sock --json {command}"))

    def wait_for_status(self, unit: str = "weftd", **wanted: object) -> Any:
        def probe() -> Any:
            status = self.ask("status", unit)
            assert all(status[key] == value for key, value in wanted.items()), status
            return status
        return self.vm.wait_for(f"{unit} to have {wanted}", probe)

    def wait_until_up(self, unit: str = "weftd", links: int = LINKS) -> Any:
        """Waits until weftd reports the subnet up, and weftsim's audit of the tables agrees."""
        status = self.wait_for_status(unit, state="master", subnet_up=True, phase="idle",
                                      links=links)
        self.vm.wait_for("a sound fabric", lambda: self.fabric.ask("audit"))
        return status

    def unit(self, name: str) -> str:
        """Returns a property of weftd.service, as `systemctl show` prints it."""
        return self.vm.run(f"systemctl show --value --property {name} weftd")

    def override(self, settings: str) -> None:
        """Writes a drop-in for weftd.service, in place of the previous drop-in."""
        self.vm.run(f"""
            mkdir -p /run/systemd/system/weftd.service.d
            printf '[Service]\\n%s\\n' '{settings}' >/run/systemd/system/weftd.service.d/test.conf
            systemctl daemon-reload""")

    def log(self) -> str:
        """Returns what the kernel and every weftd have logged since the boot."""
        return self.vm.run("journalctl --sync; journalctl --boot --quiet --output short-monotonic "
                           "_TRANSPORT=kernel + _COMM=weftd")

    def port_file(self, adapter: Adapter, name: str) -> str:
        return self.vm.run(f"cat /sys/class/infiniband/{self.devices[adapter]}/ports/1/{name}")

    def reaches(self, source: Adapter, address: str, tries: int = 1) -> bool:
        status, output = self.vm.attempt(f"{source.inside} ping -nc{tries} -i0.3 -W1 {address}")
        assert status in (0, 1), output
        return status == 0

    def wait_for_ping(self, source: Adapter, address: str) -> None:
        self.vm.wait_for(f"{source.name} to reach {address}", lambda: self.reaches(source, address))

    def wait_for_mesh(self, *adapters: Adapter) -> None:
        first, *others = adapters or self.adapters
        for source, target in zip([first, *others], [*others, first]):
            self.wait_for_ping(source, target.address())

    def check_service(self, *adapters: Adapter) -> None:
        """Checks the SA: a restarted IPoIB interface must join and get PathRecords again."""
        adapter = (adapters or self.adapters)[1]
        self.vm.run(f"ip -n {adapter.name} -batch - <<<$'link set ib0 down\\nlink set ib0 up'")
        self.wait_for_mesh(*adapters)
