"""Rehearses the recipes of doc/operations.md on weftsim, as they are printed.

The fabric has a standby, an accepted cabling, and two tenants: `blue` from the file and `red` made
at run time. Where the manual shows a command's output, the command is repeated until it gives that
output, as a person would repeat it. "..." stands for any text.
"""
import re
import subprocess
import unittest

import test_manual
from emulator import Emulator
from rig import BUILD, DEADLINE_S, Daemon, Machine, wait_for

OLD, STANDBY, NEW = "node002", "node008", "node014"
RED, BLUE = ["node016", "node017", "node018", "node020"], ["node001", "node017", "node019"]
CONFIG = f"""node_name_map: names
partitions:
  - {{name: Default, ipoib: true, members: [all=limited, self=full]}}
  - {{name: storage, pkey: 0x10, members: [all_adapters=limited, node000=full]}}
  - {{name: blue, pkey: 0x20, membership: full, members: [{", ".join(BLUE)}]}}
"""


def steps(title):
    """Lists the recipe's commands, each with its comment and the lines that it should print."""
    (section,) = (section for section in test_manual.sections(test_manual.OPERATIONS)
                  if section.startswith(f"## {title}\n"))
    found = []
    for block in re.findall(r"(?m)(?:^ {7}.*\n)+", section):
        for line in map(str.strip, block.splitlines()):
            if block.lstrip().startswith("$ ") and not line.startswith("$ "):
                found[-1][2].append(line)
            else:
                words, _, comment = line.removeprefix("$ ").partition("  # ")
                found.append((words.strip(), comment, []))
    return found


class Page(unittest.TestCase):
    def test_every_recipe_is_rehearsed(self):
        titles = [section.split("\n")[0] for section in test_manual.sections(test_manual.OPERATIONS)
                  if test_manual.is_recipe(section)]
        self.assertEqual(titles, ["## Replace a leaf", "## Replace an adapter", "## Add a rack",
                                  "## Move the manager to another host"])


class Recipes(unittest.TestCase):
    def setUp(self):
        capture = Machine(self).dir / "cluster.topo"
        saved = Emulator(self, "tree:6,4,2").weftsim("save").stdout
        capture.write_text(re.sub(r"\bh00(\d\d\d)\b", r"node\1", saved))
        self.sim = Emulator(self, str(capture), "--child", "0x30", "--training", "5ms")
        self.names = self.sim.run(BUILD / "weftctl", "export", "node-name-map", capture).stdout
        self.daemons = {}
        self.master = self.start(OLD, "9")
        self.master.wait_until_up()
        self.standby = self.start(STANDBY, "1")
        wait_for("the standby", lambda: "ready to take over" in self.standby.log())
        self.master.ask("partition", "create", "red", "0x30", "--ipoib",
                        *(f"{host}=full" for host in RED))
        self.master.ask("accept-cabling")
        self.assert_sound(RED)
        self.lids = self.host_lids()
        self.assertEqual(len(self.lids), 24)

    def start(self, host, priority):
        (self.sim.dir / host).mkdir(exist_ok=True)
        (self.sim.dir / host / "names").write_text(self.names)
        self.daemons[host] = Daemon(self.sim, "--priority", priority, host=host, config=CONFIG)
        return self.daemons[host]

    def receivers(self, source, to, pkey):
        return [port["name"] for port in self.sim.ask("send", source, to, pkey)["receivers"]]

    def host_lids(self):
        ports = self.sim.tool("ibnetdiscover", "-p", host=STANDBY)
        found = re.findall(r"(?m)^CA +(\d+) .*\( '(\w+)'", ports)
        return {name: int(lid) for lid, name in found}

    def assert_sound(self, red):
        """Every host has joined its groups, each tenant is whole, and no outsider is in it."""
        def probe():
            self.assertTrue(self.sim.ask("audit", STANDBY)["covered"]["whole"])
            hosts = self.sim.ask("stats")["hosts"]
            self.assertEqual((hosts["joined"], hosts["wrong_answers"]), (hosts["total"], 0))
            for members, pkey in ((red, "0x8030"), (BLUE, "0x8020")):
                for host in [*members[1:], "node021"]:
                    self.assertEqual(self.receivers(members[0], host, pkey),
                                     [host] * (host in members))
            return True
        wait_for("a sound fabric", probe)
        self.master.wait_until_up(problems=[])
        self.standby.wait_for_status(state="standby", problems=[])

    def run_on(self, host, words):
        """The hosts share the files that a recipe copies, and each has its own configuration."""
        home = self.sim.dir / host
        words = words.replace(" names", f" {home}/names")
        words = words.replace("--state-dir restored", f"--state-dir {home}/state")
        words = words.replace("weftctl ", f"{BUILD}/weftctl --socket {home}/sock ")
        return subprocess.run(["bash", "-o", "pipefail", "-c", words], cwd=self.sim.dir, text=True,
                              env=self.sim.env | {"PATH": f"{BUILD}:{self.sim.env['PATH']}"},
                              capture_output=True, timeout=DEADLINE_S)

    def type(self, host, words, comment, output):
        def run():
            done = self.run_on(host, words)
            said = f"{words}\n{done.stdout}{done.stderr}"
            self.assertEqual(done.returncode, comment.startswith("fails"), said)
            for line in output:
                pattern = ".*".join(re.escape(part.strip()) for part in line.split("..."))
                self.assertRegex(done.stdout, f"(?m)^{pattern}$", said)
            return True
        if words == "systemctl enable --now weftd":
            self.start(host, "9")
        elif words == "systemctl disable --now weftd":
            self.daemons.pop(host).stop()
        elif output:
            wait_for(words, run)
        else:
            run()

    def follow(self, title, which=slice(None)):
        for words, comment, output in steps(title)[which]:
            hosts = {"on every manager": list(self.daemons), "on the new host": [NEW]}
            for host in hosts.get(comment, [OLD]):
                self.type(host, words, comment, output)

    def assert_survives_a_takeover(self, red):
        """The standby knows all that the recipe has changed."""
        self.assertTrue(self.standby.ask("verify")["verified"])
        self.master.ask("handover")
        self.master, self.standby = self.standby, self.master
        self.assert_sound(red)

    def test_replace_a_leaf(self):
        self.assertIn("would cut", self.master.ctl("drain", "leaf3").stderr)
        self.follow("Replace a leaf")
        self.assert_sound(RED)
        self.assertEqual(self.host_lids(), self.lids)
        self.assert_survives_a_takeover(RED)

    def test_replace_an_adapter(self):
        self.follow("Replace an adapter")
        self.assert_sound(RED)
        for daemon in (self.master, self.standby):
            self.assertNotIn("0x0002c90300000120", daemon.ctl("--json", "partition").stdout)
        self.assert_survives_a_takeover(RED)

    def test_add_a_rack(self):
        red = RED + [f"node10{number}" for number in range(1, 7)]
        self.follow("Add a rack")
        self.assert_sound(red)
        self.assertLess(self.lids.items(), self.host_lids().items())
        self.assertIn("node106", (self.sim.dir / "topology.conf").read_text())
        self.assert_survives_a_takeover(red)

    def test_move_the_manager(self):
        (self.sim.dir / NEW).mkdir()
        self.follow("Move the manager to another host")
        self.master = self.daemons[NEW]
        # Without the backup, a new host would get the LID of the host that is off.
        self.sim.ask("add", "adapter", "node099", "1")
        self.sim.ask("link", "node099", "leaf0:9")
        wait_for("a new host", lambda: self.host_lids().get("node099"))
        self.master.ask("accept-cabling")
        self.sim.ask("reboot", "node020", "0")
        self.sim.ask("relink", "node020")
        self.assert_sound(RED)
        self.assertLess(self.lids.items(), self.host_lids().items())

    def test_move_the_manager_from_a_dead_host(self):
        title = "Move the manager to another host"
        (self.sim.dir / NEW).mkdir()
        self.follow(title, slice(1, 2))
        for daemon in (self.standby, self.master):
            daemon.process.kill()
            daemon.exit_status()
        self.follow(title, slice(2, 4))
        self.master = self.daemons[NEW]
        self.master.wait_until_up()
        self.standby = self.start(STANDBY, "1")
        self.follow(title, slice(-2, None))
        self.assert_sound(RED)
        self.assertEqual(self.host_lids(), self.lids)


if __name__ == "__main__":
    unittest.main(verbosity=2)
