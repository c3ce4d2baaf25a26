"""Port counters, from an emulated cable to weftctl."""
import unittest

from emulator import Emulator
from rig import Daemon, wait_for

OFTEN = "counters_interval_s: 1\n"


class Counters(unittest.TestCase):
    def test_an_erroring_link_is_named_and_its_totals_outlast_a_restart(self):
        sim = Emulator(self, "tree:2,3,2", "--training", "5ms")
        daemon = Daemon(sim, host="h00000", config=OFTEN)
        daemon.wait_until_up()

        def symbol_errors():
            (port,) = daemon.ask("counters", "leaf0:3")["ports"]
            return port["totals"]["symbol_errors"]

        wait_for("a reading", lambda: daemon.ask("top")["ports_read"] == 24)
        sim.ask("errors", "leaf0:3", "SymbolErrorCounter", "40000")
        sim.ask("errors", "leaf1:1", "PortXmitData", str(1 << 40))
        wait_for("the problem", lambda: daemon.problem_kinds() == ["link-errors"])
        (problem,) = daemon.ask("status")["problems"]
        self.assertRegex(problem["message"], r"spine.*leaf0:3 counted 40000 symbol errors")
        self.assertRegex(daemon.ctl("top").stdout, r"leaf0:3 +spine\S+ +symbol_errors 40000")
        self.assertRegex(daemon.ctl("counters", "leaf0:3").stdout, r"symbol_errors +40000")
        wait_for("the traffic", lambda: "4.4 TB" in daemon.ctl("counters", "leaf1").stdout)

        # The sum overflows the 16-bit SymbolErrorCounter, unless weftd has cleared the counter.
        daemon.stop()
        sim.ask("errors", "leaf0:3", "SymbolErrorCounter", "30000")
        daemon = Daemon(sim, host="h00000", config=OFTEN)
        wait_for("a reading", lambda: daemon.ask("top")["ports_read"] == 24)
        self.assertEqual(symbol_errors(), 70000)
        wait_for("calm readings", lambda: daemon.problem_kinds() == [])
        self.assertNotIn("counted 30000", daemon.log())
        daemon.ask("counters", "clear", "leaf1")
        self.assertEqual(symbol_errors(), 70000)
        daemon.ask("counters", "clear")
        self.assertEqual(symbol_errors(), 0)
        self.assertEqual(daemon.ctl("counters", "nobody").returncode, 1)


if __name__ == "__main__":
    unittest.main(verbosity=2)
