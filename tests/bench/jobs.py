#!/usr/bin/env python3
"""Measures what jobs and `why` cost a running weftd on weftsim, and whether they delay a repair.

  jobs.py BUILD-DIRECTORY [SHAPE]
"""
import json
import os
import random
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

RUNS = 9


class Cluster:
    def __init__(self, build: Path, shape: str, home: Path) -> None:
        self.socket, self.rng = home / "weftd.sock", random.Random(1)
        self.weftsim: list[str | Path] = [build / "weftsim", "--socket", home / "weftsim.sock"]
        self.server = subprocess.Popen([*self.weftsim, "serve", shape, "--training", "0"],
                                       stdout=subprocess.PIPE)
        assert self.server.stdout and self.server.stdout.readline()
        (home / "weft.yaml").write_text("counters_interval_s: 0\nsweep_interval_s: 3600\n")
        self.weftd = subprocess.Popen(
            [*self.weftsim, "exec", "h00000", build / "weftd", "--config", home / "weft.yaml",
             "--socket", self.socket, "--state-dir", home / "state"],
            env=os.environ | {"OMP_WAIT_POLICY": "passive"}, stderr=subprocess.DEVNULL)
        self.free: list[str] = []
        self.running: dict[str, list[str]] = {}
        self.started = 0

    def close(self) -> None:
        for process in (self.weftd, self.server):
            process.terminate()
            process.wait()

    def ask(self, command: str, *args: str) -> Any:
        with socket.socket(socket.AF_UNIX) as client:
            client.connect(str(self.socket))
            client.sendall(json.dumps({"command": command, "args": args}).encode() + b"\n")
            answer = json.loads(client.makefile("rb").readline())
        assert "error" not in answer, answer
        return answer

    def await_idle(self) -> Any:
        while True:
            time.sleep(0.3)
            status = self.ask("status") if self.socket.exists() else {}
            if status.get("subnet_up") and status["phase"] == "idle":
                return status

    def cpu_ms(self) -> float:
        """The processor time of all of weftd's threads."""
        return sum(int(path.read_text().split()[0])
                   for path in Path(f"/proc/{self.weftd.pid}/task").glob("*/schedstat")) / 1e6

    def release(self, job: str) -> None:
        self.free = sorted(self.free + self.running.pop(job))

    def allocate(self, size: int) -> str:
        """Takes the first free hosts in name order, after ending jobs at random to make room."""
        while len(self.free) < size:
            self.release(self.rng.choice(list(self.running)))
        self.started += 1
        job = str(self.started)
        self.running[job], self.free = self.free[:size], self.free[size:]
        return job

    def sync(self, but: str = "") -> None:
        self.ask("job", "sync", *(f"{job} {','.join(hosts)}"
                                  for job, hosts in self.running.items() if job != but))

    def start(self, job: str) -> Any:
        return self.ask("job", "start", job, ",".join(self.running[job]))


def report(what: str, unit: str, values: list[float]) -> None:
    print(f"{what}: median {statistics.median(values):.0f} {unit}, "
          f"from {min(values):.0f} to {max(values):.0f}", flush=True)


def measure_starts(cluster: Cluster, size: int) -> None:
    cpu, blocks = [], []
    for _ in range(RUNS):
        job = cluster.allocate(size)
        cluster.sync(but=job)
        time.sleep(1.2)
        before = cluster.cpu_ms()
        blocks.append(cluster.start(job)["blocks"])
        cpu.append(cluster.cpu_ms() - before)
    report(f"a job of {size} hosts", "ms of CPU", cpu)
    report(f"a job of {size} hosts", "blocks", blocks)


def churn(cluster: Cluster, stop: threading.Event, blocks: list[float]) -> None:
    """Ends a job of 64 hosts or starts it again, 20 times a second, without waiting for each."""
    jobs = [job for job, hosts in cluster.running.items() if len(hosts) == 64][:5]
    threads: list[threading.Thread] = []

    def change(job: str, starts: bool) -> None:
        blocks.append((cluster.start(job) if starts else cluster.ask("job", "end", job))["blocks"])

    while len(threads) % (2 * len(jobs)) or not stop.is_set():
        turn, index = divmod(len(threads), len(jobs))
        threads.append(threading.Thread(target=change, args=(jobs[index], turn % 2 == 1)))
        threads[-1].start()
        time.sleep(0.05)
    for thread in threads:
        thread.join()


def measure_repairs(cluster: Cluster, what: str) -> None:
    """Pulls uplinks of leaves, each once, and reads from the events how long the repair took."""
    links = [link for link in cluster.ask("links")["links"]
             if {link[end]["name"][:3] for end in ("from", "to")} == {"lea", "mid"}]
    times = []
    for link in cluster.rng.sample(links, RUNS):
        port = f"{link['from']['name']}:{link['from']['port']}"
        for verb in ("unlink", "relink"):
            last = cluster.ask("events", "--since=1h")["events"][-1]["id"]
            subprocess.run([*cluster.weftsim, verb, port], check=True, stdout=subprocess.DEVNULL)
            time.sleep(1 + cluster.rng.random() / 10)
            repairs = [event for event in cluster.ask("events", f"--after={last}")["events"]
                       if event["kind"] == "repair"]
            if verb == "unlink":
                times.append(repairs[0]["took_us"] / 1000)
    report(f"a repair {what}", "ms", times)


def measure_why(cluster: Cluster, build: Path) -> None:
    """Times `weftctl why` over hosts picked at random, and repairs while it is asked in a loop."""
    hosts = ",".join(sorted(random.Random(2).sample(cluster.free, min(1024, len(cluster.free)))))
    stop = threading.Event()

    def ask() -> float:
        began = time.monotonic()
        subprocess.run([build / "weftctl", "--socket", cluster.socket, "why", hosts], check=True,
                       stdout=subprocess.DEVNULL)
        return (time.monotonic() - began) * 1000

    def keep_asking() -> None:
        while not stop.is_set():
            ask()

    report("why over 1,024 hosts", "ms", [ask() for _ in range(RUNS)])
    asker = threading.Thread(target=keep_asking)
    asker.start()
    try:
        measure_repairs(cluster, "while why is asked without pause")
    finally:
        stop.set()
        asker.join()


def measure(cluster: Cluster, build: Path) -> None:
    cluster.await_idle()
    cluster.free = sorted(node["name"].split()[0] for node in cluster.ask("nodes")["nodes"]
                          if node["type"] != "switch")
    measure_repairs(cluster, "with no job")
    measure_why(cluster, build)
    largest = min(2048, len(cluster.free) // 4)
    for _ in range(500):
        cluster.allocate(min(2 << cluster.rng.randrange(11), largest))
    measure_starts(cluster, largest)
    measure_starts(cluster, 64)
    measure_repairs(cluster, "with every host in a job")
    stop = threading.Event()
    blocks: list[float] = []
    scheduler = threading.Thread(target=churn, args=(cluster, stop, blocks))
    scheduler.start()
    try:
        measure_repairs(cluster, "among 20 starts and ends a second")
    finally:
        stop.set()
        scheduler.join()
    report("each of those starts and ends", "blocks", blocks)


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory(prefix="weft") as home:
        shape = sys.argv[2] if sys.argv[2:] else "tree3:18,18,18,36,18"
        cluster = Cluster(Path(sys.argv[1]).resolve(), shape, Path(home))
        try:
            measure(cluster, Path(sys.argv[1]).resolve())
        finally:
            cluster.close()


if __name__ == "__main__":
    main()
