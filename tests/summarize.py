"""Ends `./quickstart check`: counts the test cases, and names each failure in the last lines.

usage: summarize.py [STAGE STATUS LOG]...

STATUS and LOG are the exit status and the output of a stage's make. If LOG is called check.log, the
stage ran Automake's tests, which have left their results in the folder tests/ beside it.
"""
import os
import re
import socket
import sys
from dataclasses import dataclass, field
from pathlib import Path

MAX_LINES, MAX_COLUMNS = 8, 300  # Of each failure's entry in the summary.


def has_ipv6() -> bool:
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


def expected_skips(stage: str) -> dict[str, str]:
    """The only cases that may be skipped, each with its reason. Any other skip is a failure."""
    skips = {}
    if stage == "asan":
        skips["memory_stays_flat_over_10000_events"] = "ASan replaces the heap that it measures"
    if os.geteuid() != 0:
        for case in ("root_writes_as_the_owner", "test_other_users_may_only_read",
                     "test_other_users_cannot_lock_root_out"):
            skips[case] = "only root can act as another user"
    if not has_ipv6():
        skips["test_metrics_over_ipv6"] = "this machine has no IPv6"
    return skips


@dataclass
class Cases:
    """What one test program has logged. A case maps to the lines that explain its result."""

    passed: int = 0
    failed: dict[str, list[str]] = field(default_factory=dict)
    skipped: list[tuple[str, str]] = field(default_factory=list)


def last_words(log: str) -> list[str]:
    """The lines most likely to say why a program failed, if no assertion does."""
    lines = [line for line in log.splitlines() if line.strip()]
    telling = re.compile(r"^SUMMARY: |\berror:|Assertion .* failed|undefined reference|^seed \d+")
    return list(dict.fromkeys(filter(telling.search, lines))) or lines[-MAX_LINES:]


def read_cmocka(log: str, cases: Cases) -> None:
    for name, output in re.findall(r"(?ms)^\[ RUN +\] (\S+)\n(.*?)(?=^\[ RUN |\Z)", log):
        result = re.search(rf"\[ +(OK|SKIPPED|FAILED|ERROR) +\] {re.escape(name)}$", output, re.M)
        if not result:
            cases.failed[name] = last_words(output)
        elif result[1] == "OK":
            cases.passed += 1
        elif result[1] == "SKIPPED":
            cases.skipped.append((name, ""))
        else:
            cases.failed[name] = output[:result.start()].splitlines()[-MAX_LINES:]


def exceptions_in(tracebacks: str) -> list[str]:
    """Each exception of a chain, the last first, after the line of the test that raised it."""
    lines = []
    for frames, message in re.findall(r"(?m)^Traceback .*\n((?: .*\n)+)(.*)", tracebacks)[::-1]:
        places = re.findall(r'File ".*/(test_\w+\.py)", line (\d+).*\n +(.*)', frames)
        lines += [f"{file}:{line}: {code}" for file, line, code in places[-1:]] + [message]
    return lines


def read_unittest(log: str, cases: Cases) -> None:
    """Reads the output of `unittest -v`, in which a test's own output may precede its verdict."""
    progress, *reports = re.split(r"(?m)^={70}\n(?=FAIL: |ERROR: )", log)
    if re.search(r"(?m)^Ran 0 tests", log):
        cases.failed["unittest"] = ["no test ran"]
    name = ""
    for line in progress.splitlines():
        if started := re.match(r"(\w+) \([\w.]+\)", line):
            name = started[1]
        if verdict := re.search(r"(?:^| \.\.\. )(?:ok|skipped (.*))$", line):
            if verdict[1]:
                cases.skipped.append((name, verdict[1]))
            else:
                cases.passed += bool(name)
    for report in reports:
        title, _, tracebacks = report.partition("\n")
        cases.failed.setdefault(title.split()[1], []).extend(exceptions_in(tracebacks))


class Summary:
    def __init__(self) -> None:
        self.passed = 0
        self.skips: list[str] = []
        self.failures: list[tuple[str, list[str]]] = []

    def add_program(self, stage: str, program: str, result: str, log: str) -> None:
        """`result` is Automake's word for the exit status, such as PASS."""
        cases, expected, where = Cases(), expected_skips(stage), f"{stage}: {program}"
        read_cmocka(log, cases)
        read_unittest(log, cases)
        self.passed += cases.passed
        for name, reason in cases.skipped:
            if name in expected:
                self.skips.append(f"{where}: {name}: {expected[name]}")
            else:
                self.failures.append((f"{where}: {name}", [f"unexpected skip {reason}".strip()]))
        if result == "PASS" and not cases.failed:
            # A program that logs no cases, such as the seeded runner, counts as one.
            self.passed += not (cases.passed or cases.skipped)
            return
        print(f"\n== The log of {where}\n{log}")
        self.failures += [(f"{where}: {name}", lines) for name, lines in cases.failed.items()]
        if result == "SKIP":
            self.failures.append((where, ["unexpected skip of the whole program"]))
        elif not cases.failed or re.search(r"(?m)^SUMMARY: \w+Sanitizer", log):
            self.failures.append((where, last_words(log)))

    def add_stage(self, stage: str, status: int, log: Path) -> None:
        if log.name != "check.log":
            self.add_program(stage, log.name, "FAIL" if status else "PASS", read(log))
            return
        failures_before = len(self.failures)
        results = sorted((log.parent / "tests").rglob("*.trs"))
        for path in results:
            result = re.search(r"(?m)^:test-result: (\w+)", read(path))
            self.add_program(stage, str(path.relative_to(log.parent).with_suffix("")),
                             result[1] if result else "ERROR", read(path.with_suffix(".log")))
        if not results or status and len(self.failures) == failures_before:
            self.failures.append((f"{stage}: make", last_words(read(log))))

    def show(self) -> None:
        print()
        for skip in self.skips:
            print(f"SKIPPED {skip}")
        for title, lines in self.failures:
            print(f"FAILED {title}")
            for line in lines[:MAX_LINES]:
                print(f"    {line[:MAX_COLUMNS]}")
        print(f"{self.passed} passed, {len(self.failures)} failed, {len(self.skips)} skipped")


def read(path: Path) -> str:
    return path.read_text(errors="replace")


def main(words: list[str]) -> int:
    if not words or len(words) % 3:
        sys.exit(__doc__)
    summary = Summary()
    for stage, status, log in zip(words[::3], words[1::3], words[2::3]):
        summary.add_stage(stage, int(status), Path(log))
    summary.show()
    return int(bool(summary.failures))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
