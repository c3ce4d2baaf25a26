"""Keeps the benchmark working: it runs on a tiny fabric. Counts are checked, and never times."""
import json
import lzma
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from figures import TITLES, Match, Run
from simulators import OPENSM, load

BENCH = Path(__file__).resolve().with_name("bench.py")


class Bench(unittest.TestCase):
    def setUp(self) -> None:
        self.dir = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="weft")))

    def bench(self, fabric: Path | str, flags: str = "--opensm --simulators weftsim"
              ) -> "subprocess.CompletedProcess[str]":
        flags += " --samples 1 --rate-time 0.01 --idle-time 0.01 --limit 60"
        return subprocess.run([sys.executable, "-B", BENCH, *flags.split(), "--sizes", fabric,
                               "--output", self.dir], capture_output=True, text=True)

    def test_every_step_gives_its_figures(self) -> None:
        capture = self.dir / "tiny.topo.xz"
        capture.write_bytes(lzma.compress(load("tree:2,4,2").text.encode()))
        done = self.bench(capture)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

        [match] = json.loads((self.dir / "bench.json").read_text())
        figures, floor = match["runs"][0]["figures"], match["floor"]["figures"]
        self.assertEqual((match["hosts"], match["switches"]), (8, 6))
        self.assertEqual(set(figures), set(TITLES))
        self.assertEqual(floor["start_smps"], 16 + 14 + 3 * 32 + 6 * 5)
        self.assertGreater(floor["paths_per_s"], 0)
        self.assertGreater(figures["start_smps"], 2 * 32)
        for key in "cable_gets", "cable_sets", "host_smps":
            self.assertTrue(0 < figures[key] < figures["start_smps"], key)
        self.assertIn("| Peak memory (MB) |", (self.dir / "bench.md").read_text())
        self.assertTrue(ElementTree.parse(self.dir / "bench.svg").findall("{*}circle"))

    @unittest.skipUnless(OPENSM.exists(), f"{OPENSM} is missing: run `make tools`")
    def test_the_unpacked_opensm_is_measured(self) -> None:
        done = self.bench("tree:2,4,2", "--opensm ftree --simulators weftsim --steps start")
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        [match] = json.loads((self.dir / "bench.json").read_text())
        opensm = match["runs"][1]
        self.assertEqual((opensm["manager"], opensm["engine"]), ("ftree", "ftree"))
        self.assertGreater(opensm["figures"]["start_smps"], 2 * 32)

    def test_a_bad_capture_is_named(self) -> None:
        capture = self.dir / "plain.xz"
        capture.write_text("Switch 36")
        done = self.bench(capture)
        self.assertEqual(done.returncode, 1)
        self.assertIn(f"cannot read {capture}", done.stderr)

    def test_the_gain_is_over_the_best_run(self) -> None:
        match = Match("ibsim", "tree:2,4,2", 8, 6, 14)
        for name, values in ("weftd", [2, 90, 1]), ("default", [8]), ("ftree", [4]):
            match.runs.append(Run(name))
            match.runs[-1].record([{"cable_s": value, "paths_per_s": value} for value in values])
        self.assertEqual((match.gain("cable_s"), match.gain("paths_per_s")), (2, 0.25))


if __name__ == "__main__":
    unittest.main(verbosity=2)
