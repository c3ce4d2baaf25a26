"""weftctl report: its numbers, and its page in headless Chromium."""
import html
import json
import os
import re
import subprocess
import unittest

from emulator import Emulator
from rig import BUILD, DEADLINE_S, Daemon, Machine, net, wait_for

HOSTILE = b'</script><script>"\n{}<!--\x1b[2J\xff'
HOSTILE_SHOWN = r'</script><script>"\x0a{}<!--\x1b[2J\xff'

# This script is appended to the page. It types and clicks, and puts the results into the title.
READER = """<script>
const seen = { bars: $("histogram").children.length };
for (const id of ["title", "problem-count", "problems", "drains", "rates", "legend"])
  seen[id] = $(id).innerText;
for (const text of ["LEAF", "<script>", "nothing"]) {
  $("search").value = text;
  $("search").dispatchEvent(new Event("input"));
  seen[text] = [...$("matches").children].map(button => button.textContent);
  $("matches").firstChild?.click();
  seen[`details of ${text}`] = $("details").querySelector("h2")?.textContent;
  seen[`marked by ${text}`] = [...picture.marked].map(node => node.name);
  picture.draw();
}
seen.levels = picture.rows.map(row => row.map(node => node.plain_name));
seen.alarming = [...$("histogram").children, ...$("rates").querySelectorAll(".swatch")]
  .filter(bar => bar.offsetHeight).map(bar => bar.style.background.match(/\\d+/g).map(Number))
  .filter(([red, green, blue]) => red > green + 30 && green >= blue - 10).length;
seen.scripts = document.scripts.length;
seen.requests = performance.getEntriesByType("resource").length;
document.title = JSON.stringify(seen);
</script>"""


def read_in_browser(page):
    with page.open("a") as file:
        file.write(READER)
    done = subprocess.run(["chromium", "--headless", "--no-sandbox", "--disable-gpu",
                           "--host-resolver-rules=MAP * ~NOTFOUND", "--enable-logging=stderr",
                           f"--user-data-dir={page.parent}/browser", "--dump-dom", page.as_uri()],
                          capture_output=True, text=True, timeout=DEADLINE_S, check=True)
    assert "CONSOLE" not in done.stderr, done.stderr
    return json.loads(html.unescape(re.search("<title>(.*?)</title>", done.stdout)[1]))


class Report(unittest.TestCase):
    def test_live_page(self):
        sim = Emulator(self, "tree:2,4,3", "--training", "5ms")
        sim.ask("describe", "spine0", "MF0;spine9:MQM8700/U1")
        sim.ask("describe", "h00005", os.fsdecode(HOSTILE))
        daemon = Daemon(sim, host="h00000")
        daemon.wait_until_up()
        daemon.ask("drain", "leaf0:3", "--reason", "<b>new optics")
        sim.ask("unlink", "leaf3")
        wait_for("the loss", lambda: daemon.problem_kinds() == ["lost-switch"])
        done = daemon.ctl("report")
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        (sim.dir / "page.html").write_text(done.stdout)

        seen = read_in_browser(sim.dir / "page.html")
        leaves = ["leaf0", "leaf1", "leaf2", "leaf3"]
        self.assertEqual(seen["levels"][1:], [leaves, ["spine1", "spine2", "spine9"]])
        self.assertCountEqual(seen["levels"][0],
                              [HOSTILE_SHOWN if i == 5 else f"h{i:05}" for i in range(8)])
        self.assertEqual(seen["problem-count"], "1 problem")
        self.assertRegex(seen["problems"], r"\Alost-switch leaf3\s+critical · since 2")
        self.assertRegex(seen["drains"], r"(?s)\Adrained .*leaf0:3.*by .*<b>new optics")
        self.assertEqual(seen["legend"].split(), ["up", "drained", "critical"])
        self.assertGreater(seen["bars"], 1)
        self.assertCountEqual(seen["LEAF"], leaves)
        self.assertEqual(seen["<script>"], [HOSTILE_SHOWN])
        self.assertEqual(seen["details of <script>"], HOSTILE_SHOWN)
        self.assertEqual(seen["marked by <script>"], [HOSTILE_SHOWN, "leaf2"])
        self.assertEqual((seen["nothing"], seen["marked by nothing"]), ([], []))
        self.assertEqual((seen["scripts"], seen["requests"]), (3, 0))

    def test_page_of_a_capture(self):
        """Neither `empty` nor the pod of `far` has a host, but both are leaves."""
        machine = Machine(self)
        pods = {"mid0": ["empty", "leaf0"], "mid1": ["leaf1"], "mid2": ["far"]}
        cables = [(f"sw-{mid}", f"sw-{other}") for mid, leaves in pods.items()
                  for other in (*leaves, "core")]
        (machine.dir / "net").write_text(net(*cables, ("sw-leaf0", "a"), ("sw-leaf1", "b"))
                                         .replace('"b"[1]', '"b"[1] w=1'))
        machine.run(BUILD / "weftctl", "report", "net", "--output", "page.html")
        seen = read_in_browser(machine.dir / "page.html")
        self.assertEqual([" ".join(row).replace("sw-", "") for row in seen["levels"]],
                         ["a b", "empty leaf0 far leaf1", "mid0 mid2 mid1", "core"])
        self.assertEqual(seen["problem-count"], "The routes verify")
        self.assertEqual(seen["alarming"], 0, "orange or red, for a rare rate or an even load")
        self.assertRegex(seen["rates"], r"4xSDR 8 cables\s+1xSDR 1 cable\s+sw-leaf1:2 – b:1")

    def test_a_standby_shows_the_fabric_as_it_is_now(self):
        sim = Emulator(self, "tree:2,3,2", "--training", "5ms")
        master = Daemon(sim, "-p", "9", host="h00000")
        master.wait_until_up()
        standby = Daemon(sim, host="h00005")
        standby.wait_for_status(state="standby")
        sim.ask("unlink", "h00002")
        master.wait_until_up(links=11)
        self.assertIn("weftctl: adapter ports that are down",
                      warnings := master.ctl("export", "node-name-map").stderr)
        self.assertNotIn("capture", warnings)

        for words in ("nodes",), ("links", "leaf1"):
            self.assertCountEqual(standby.ctl(*words).stdout.splitlines(),
                                  master.ctl(*words).stdout.splitlines())
        self.assertNotIn("h00002", standby.ctl("links").stdout)
        self.assertIn("not read the fabric afresh", standby.ctl("nodes", "--cached").stdout)
        self.assertNotIn("warnings", master.ask("nodes", "--cached"))
        path = standby.ctl("path", "h00001", "h00003").stdout
        self.assertIn("Only the master knows the problems", path)
        self.assertNotIn("PROBLEMS", path)
        self.assertIn("PROBLEMS", master.ctl("path", "h00001", "h00003").stdout)

        (sim.dir / "page.html").write_text(standby.ctl("report").stdout)
        seen = read_in_browser(sim.dir / "page.html")
        self.assertEqual(seen["title"], "weft: the fabric, as a standby reads it")
        self.assertEqual(seen["problem-count"], "Only the master knows the problems")
        self.assertNotIn("h00002", seen["levels"][0])

    def test_routes_of_a_shape(self):
        done = Machine(self).run(BUILD / "weftctl", "--json", "report", "tree:4,3,2")
        links = [link for node in json.loads(done.stdout)["nodes"] for link in node["links"]]
        self.assertEqual(len(links), 12 + 6)
        # Four hosts send to eight others, over two cables.
        self.assertEqual([link["routes"] for link in links if "routes" in link], [[16, 16]] * 6)

    def test_failure_spares_the_old_page(self):
        machine = Machine(self)
        page = machine.dir / "page.html"

        def report(*words):
            return machine.run(BUILD / "weftctl", "report", *words)
        self.assertEqual(report("pair", "--output", page).returncode, 0)
        before = page.read_text()
        self.assertTrue(before.startswith("<!DOCTYPE html>"))
        self.assertEqual(report(machine.dir / "missing.topo", "--output", page).returncode, 1)
        self.assertEqual(page.read_text(), before)
        self.assertIn("cannot write", report("pair", "--output", machine.dir).stderr)
        self.assertEqual(report("--without", "leaf0").returncode, 2)


if __name__ == "__main__":
    unittest.main(verbosity=2)
