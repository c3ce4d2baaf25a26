"""Runs the guest in QEMU, under software emulation and with no network, and runs scripts in it."""
import socket
import subprocess
import time
from pathlib import Path

from rig import end

# The limit of wait_for(), by the guest's clock. A busy host slows that clock down with the guest.
PATIENCE_S = 120
# How long the guest may leave a script unanswered, by the host's clock.
SILENCE_S = 600


class VirtualMachine:
    """`cables` maps each serial port's name to a socket of weftsim. The disk outlasts a reboot."""

    def __init__(self, image: Path, cables: dict[str, str]) -> None:
        self.image, self.cables = image, cables
        self.disk, self.console = image / "disk.used", image / "console.log"
        subprocess.run(["cp", "--sparse=always", image / "disk", self.disk], check=True)
        self.console.write_text("")
        self.power_on()

    def power_on(self) -> None:
        self.channel, far_end = socket.socketpair()
        ports = {name: f"path={path}" for name, path in self.cables.items()}
        ports["commands"] = f"fd={far_end.fileno()}"
        argv = [
            "qemu-system-x86_64", "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot",
            "-accel", "tcg", "-smp", "1", "-m", "512",
            # While the guest is busy, its clock counts instructions. So no timeout in the guest
            # depends on the host's speed or load.
            "-icount", "shift=0",
            "-kernel", "vmlinux", "-initrd", "initrd",
            "-append", "console=ttyS0 rw loglevel=5 panic=-1 mitigations=off net.ifnames=0 "
                       "cryptomgr.notests norandmaps init_on_alloc=0 audit=0 systemd.show_status=0",
            "-drive", f"file={self.disk.name},format=raw,if=virtio,cache=unsafe",
            "-chardev", f"file,id=console,path={self.console.name},append=on",
            "-serial", "chardev:console",
            "-device", "virtio-rng-pci", "-device", "virtio-serial-pci"]
        for name, address in ports.items():
            argv += ["-chardev", f"socket,id=to{name},{address}",
                     "-device", f"virtserialport,chardev=to{name},name={name}"]
        with far_end:
            self.qemu = subprocess.Popen(argv, cwd=self.image, stdin=subprocess.DEVNULL,
                                         pass_fds=[far_end.fileno()])
        self.channel.settimeout(SILENCE_S)
        self.clock_s = 0.0

    def power_off(self) -> None:
        end(self.qemu)
        self.channel.close()

    def reboot(self) -> None:
        self.channel.sendall(b"systemctl reboot\0")
        assert self.qemu.wait(SILENCE_S) == 0
        self.power_off()
        self.power_on()

    def attempt(self, script: str) -> tuple[int, str]:
        """Runs a bash script under `set -e`, and returns its exit status and output."""
        self.channel.sendall(script.encode() + b"\0")
        answer = b""
        while answer.count(b"\0") < 3:
            chunk = self.channel.recv(65536)
            if not chunk:
                raise EOFError(f"the guest has died; see {self.console}")
            answer += chunk
        output, status, uptime, _ = answer.decode(errors="replace").split("\0")
        self.clock_s = float(uptime)
        return int(status), output.strip()

    def run(self, script: str) -> str:
        status, output = self.attempt(script)
        assert status == 0, f"status {status} from: {script}\n{output}"
        return output

    def wait_for(self, what, probe):
        """Polls until `probe` returns something true, or stops raising AssertionError."""
        self.run(":")
        deadline_s, failure = self.clock_s + PATIENCE_S, None
        while self.clock_s < deadline_s:
            try:
                if result := probe():
                    return result
            except AssertionError as error:
                failure = error
            time.sleep(0.2)
            self.run(":")
        raise AssertionError(f"gave up waiting for {what}") from failure

    def until(self, script: str) -> None:
        self.wait_for(script, lambda: self.run(script) is not None)
