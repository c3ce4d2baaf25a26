"""Runs the manual's examples as they are printed, and checks the manual's links."""
import os
import re
import shlex
import subprocess
import unittest
from pathlib import Path

from emulator import Emulator
from rig import BUILD, DEADLINE_S, HERE, Daemon, Machine, end, wait_for

TOP = HERE.parent.parent
PAGES = [TOP / "README.md", *sorted(TOP.glob("doc/*.md"))]
MAN_PAGES = sorted(TOP.glob("man/*.[1-8]"))
# This page's examples need OpenSM, so test_migrate.py covers them instead.
MIGRATING = TOP / "doc/migrating.md"
OPERATIONS = TOP / "doc/operations.md"
PROGRAMS = ("weftctl", "weftd", "weftsim", "cc", "ibnetdiscover")
# Replacements for words in the examples that would take too long, or name what the test lacks.
STAND_INS = {"--duration 30s": "--duration 1s", "/etc/weft/node-name-map": "names",
             "--port mlx5_1:1": "--port mlx5_0:1",
             "backup --state-dir /var/lib/weft": "backup --state-dir restored"}
NAMES = ["oss1", *(f"gpu0{number}" for number in range(1, 9))]
NAME_MAP = "".join(f'0x0002c90400000{n}00 "{name} HCA-1"\n' for n, name in enumerate(NAMES))
HOST = "node002"


def text_of(page):
    text = page.read_text()
    for printed, stand_in in STAND_INS.items():
        text = text.replace(printed, stand_in)
    return text


def fenced(page, language):
    return [body for name, body in re.findall(r"^```(\w*)\n(.*?)^```", text_of(page), re.M | re.S)
            if name == language]


def displays(page):
    """Returns the .Dl and .Bd -literal blocks of a man page, without mdoc's escapes."""
    found = re.findall(r"^\.Dl (.*?\n)|^\.Bd -literal.*?\n(.*?)^\.Ed", text_of(page), re.M | re.S)
    return ["".join(parts).replace(r"\(aq", "'").replace(r"\(dq", '"').replace(r"\-", "-")
            .replace(r"\&", "") for parts in found]


def sections(page):
    return re.split(r"^(?=## )", text_of(page), flags=re.M)


def is_recipe(section):
    """Whether the section is one that test_recipes.py rehearses."""
    return re.search(r"^ {7}weftsim (?:replace|add-rack|unlink) ", section, re.M)


def commands(page):
    if page in MAN_PAGES:
        lines = "".join(displays(page)).splitlines()
    else:
        # A command within a numbered step is indented by three more spaces.
        text = "".join(section for section in sections(page)
                       if page != OPERATIONS or not is_recipe(section))
        lines = re.findall(r"^(?: {4}| {7})(?:\$ )?(\S.*)", text, re.M)
        lines += "".join(fenced(page, "sh")).splitlines()
    return [line for line in lines if line.startswith(tuple(f"{name} " for name in PROGRAMS))]


def cluster(test):
    """Returns a topology with the node names that the examples use."""
    saved = Emulator(test, "tree:18,14,6").weftsim("save").stdout
    return re.sub(r"\bh00(\d\d\d)\b", r"node\1", saved)


class Reader:
    """Types a page's commands, one after the other, on a host of `machine`."""

    def __init__(self, machine, env, socket=None):
        self.machine, tools = machine, machine.dir / "bin"
        tools.mkdir()
        if socket:
            (tools / "weftctl").write_text(
                f'#!/bin/sh\nexec {shlex.quote(str(BUILD))}/weftctl --socket {socket} "$@"\n')
            (tools / "weftctl").chmod(0o755)
        self.env = env | {"PATH": f"{tools}:{BUILD}:{env['PATH']}",
                          "C_INCLUDE_PATH": str(TOP / "routing")}

    def type(self, line):
        words, _, comment = line.partition("  # ")
        if words.rstrip().endswith("&"):
            return self.start(words.rstrip()[:-1])
        done = subprocess.run(["bash", "-o", "pipefail", "-c", words], env=self.env, text=True,
                              cwd=self.machine.dir, capture_output=True, timeout=DEADLINE_S)
        assert done.returncode == comment.startswith("fails"), f"{line}\n{done.stdout}{done.stderr}"

    def start(self, words):
        """Starts a background command and, as a person would, waits for its output."""
        log = self.machine.dir / f"{os.urandom(4).hex()}.log"
        with log.open("wb") as file:
            process = subprocess.Popen(["bash", "-c", f"exec {words}"], env=self.env,
                                       cwd=self.machine.dir, stdout=file, stderr=file)
        self.machine.test.addCleanup(end, process)
        wait_for(words, lambda: process.poll() is not None
                 or re.search(" ready |subnet up", log.read_text()))
        assert process.poll() is None, f"{words}\n{log.read_text()}"


class Examples(unittest.TestCase):
    def live_fabric(self):
        """Returns a Reader on the master's host, in a subnet that also has a standby."""
        capture = Machine(self).dir / "cluster.topo"
        capture.write_text(cluster(self))
        fabric = Emulator(self, str(capture), "--training", "0")
        (fabric.dir / "names").write_text(NAME_MAP)
        config = f"node_name_map: {fabric.dir}/names\n"
        master = Daemon(fabric, "--priority", "9", host=HOST, config=config)
        master.wait_until_up()
        Daemon(fabric, host="node100", config=config).wait_for_status(state="standby")
        wait_for("the standby", lambda: master.ask("status")["standbys"])
        for name in ("cluster.topo", "capture.txt"):
            (fabric.dir / name).write_text(capture.read_text())
        return Reader(fabric, fabric.environment(HOST), master.socket), master

    def test_commands_for_a_live_fabric(self):
        reader, master = self.live_fabric()
        pages = [page for page in PAGES + MAN_PAGES if page not in self.rehearsals() + [MIGRATING]]
        for page in pages:
            for source in fenced(page, "c"):
                (reader.machine.dir / "shortest.c").write_text(source)
            for line in commands(page):
                with self.subTest(page=page.name, line=line):
                    reader.type(line)
                if line.split()[1] == "resume":
                    master.wait_until_up()
                    wait_for("the standby", lambda: master.ask("status")["standbys"])
        self.assertGreater(sum(len(commands(page)) for page in pages), 50)

    @staticmethod
    def rehearsals():
        return [page for page in PAGES + MAN_PAGES if page != MIGRATING
                and any(line.startswith("weftsim serve") for line in commands(page))]

    def test_pages_that_start_their_own_fabric(self):
        self.assertIn(TOP / "README.md", self.rehearsals())
        live, _ = self.live_fabric()
        for page in self.rehearsals():
            machine = Machine(self)
            (machine.dir / "cluster.topo").write_text(cluster(self))
            own = Reader(machine, machine.env | {"WEFTSIM_SOCKET": str(machine.dir / "sim")})
            for line in commands(page):
                with self.subTest(page=page.name, line=line):
                    (own if re.search("^weftsim|--socket", line) else live).type(line)

    def test_configurations(self):
        machine = Machine(self)
        (machine.dir / "names").write_text(NAME_MAP)
        (machine.dir / "empty").touch()
        files = [("-c", text) for page in PAGES for text in fenced(page, "yaml")]
        files += [("-c", text) for text in displays(TOP / "man/weft.yaml.5")
                  if re.match(r"\w+: ", text)]
        files += [("-P", text) for page in PAGES for text in fenced(page, "conf")]
        self.assertGreater(len(files), 4)
        for flag, text in files:
            with self.subTest(text=text):
                (machine.dir / "example").write_text(text)
                others = ("-c", "empty") if flag == "-P" else ()
                done = machine.run(BUILD / "weftd", "--check", *others, flag, "example")
                self.assertEqual(done.returncode, 0, done.stderr)


def anchors(page):
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", page.read_text(), re.M)}


class Links(unittest.TestCase):
    def test_each_leads_somewhere(self):
        for page in PAGES:
            for path, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", page.read_text()):
                with self.subTest(page=page.name, path=path, anchor=anchor):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    self.assertTrue(not anchor or anchor in anchors(target))

    def test_each_source_file_that_is_named_exists(self):
        folders = "|".join(path.parent.name for path in TOP.glob("*/local.mk"))
        named = {name for page in PAGES for name in
                 re.findall(rf"`((?:{folders})/[\w./-]*)`", page.read_text())}
        self.assertIn("sweep/program/sl2vl.c", named)
        self.assertEqual([name for name in sorted(named) if not (TOP / name).exists()], [])

    def test_the_readme_lists_every_page(self):
        readme = (TOP / "README.md").read_text()
        for page in PAGES[1:] + MAN_PAGES:
            self.assertIn(f"]({Path(*page.parts[-2:])})", readme)


if __name__ == "__main__":
    unittest.main(verbosity=2)
