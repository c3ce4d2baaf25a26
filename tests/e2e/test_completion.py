"""Bash completion, against a running daemon."""
import subprocess
import unittest
from pathlib import Path

from emulator import Emulator
from rig import BUILD, Daemon

SCRIPT = Path(__file__).resolve().parents[2] / "contrib/completion/weftctl"
COMPLETE = """. "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _weftctl; echo "${COMPREPLY[*]}" """


class Completion(unittest.TestCase):
    def test_commands_verbs_options_and_names(self):
        daemon = Daemon(Emulator(self, "tree:2,3,2"), host="h00000")
        daemon.wait_until_up()

        def complete(*words):
            argv = ["bash", "-c", COMPLETE, SCRIPT, BUILD / "weftctl", "--socket", daemon.socket]
            return subprocess.check_output([*argv, *words], text=True).split()

        self.assertEqual(complete("und"), ["undrain"])
        self.assertEqual(complete("port", "d"), ["disable"])
        self.assertEqual(complete("events", "--f"), ["--follow"])
        self.assertEqual(complete("drain", "sp"), ["spine0", "spine1"])
        self.assertEqual(complete("drain", "spine0", "--f"), ["--force"])
        self.assertEqual(complete("undrain", "--f"), ["--force"])
        self.assertEqual(complete("drain", "--force", "sp"), ["spine0", "spine1"])
        self.assertEqual(complete("events", "--node", "leaf2"), ["leaf2"])
        self.assertIn("NodeInfo", complete("query", "Node"))
        self.assertEqual(complete("status", ""), [])


if __name__ == "__main__":
    unittest.main(verbosity=2)
