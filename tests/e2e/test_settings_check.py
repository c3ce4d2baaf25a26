"""The dry run, the reload, an edit and status all say what the fabric refutes in the settings."""
import socket
import unittest

from emulator import Emulator
from rig import Daemon, wait_for


def guid(host):
    return f"0x{0x0002c90300000010 + 0x10 * host:016x}"


class SettingsCheck(unittest.TestCase):
    def start(self, config=""):
        self.daemon = Daemon(self.sim, host="h00000", config=config)
        self.daemon.wait_until_up()

    def setUp(self):
        self.sim = Emulator(self, "tree:2,3,2", "--training", "5ms")

    def said(self, *words):
        done = self.daemon.ctl(*words)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def assert_warns(self, config, pattern):
        self.daemon.config.write_text(config)
        self.assertRegex(self.said("reload", "--dry-run"), "Warning: .*" + pattern)
        self.assertRegex(self.said("reload"), "Warning: .*" + pattern)

    def problem(self, kind):
        return wait_for(kind, lambda: [problem for problem in self.daemon.ask("status")["problems"]
                                       if problem["kind"] == kind])[0]

    def assert_mended(self):
        self.daemon.config.write_text("partitions: [{name: Default, pkey: 0x7fff, ipoib: true, "
                                      "members: [all=limited]}]")
        self.assertNotIn("Warning", self.said("reload"))
        wait_for("no problem", lambda: not self.daemon.problem_kinds())

    def test_groups_that_links_cannot_carry(self):
        self.start()
        self.assert_warns("ipoib_rate: 400", "6 ports cannot join .* its link runs at 100 Gb/s, "
                          ".* rate 400 Gb/s: .*h00005:1")
        self.assertEqual(len(self.problem("join-refused")["places"]), 6)
        self.assertIn("400 Gb/s", self.said("groups"))
        self.assert_warns("ipoib_rate: 100\nlink_speeds: fdr", "set its link to 56 Gb/s")
        self.daemon.config.write_text("ipoib_rate: 400\nlink_speeds: all")
        self.said("reload")
        self.said("partition", "add", "Default", "all=limited")
        self.assertRegex(self.said("partition", "create", "red", "0x10", "--ipoib",
                                   guid(3) + "=full"),
                         r"Warning: h00003:1 \S+ cannot join multicast group ff12:401b:8010:")
        self.said("partition", "delete", "red")
        self.assert_mended()

        small = [link for link in self.daemon.ask("links")["links"] if link["mtu"] < 4096]
        self.assertEqual(len(small), 1)
        host = min(small[0][end]["name"] for end in ("from", "to"))
        self.assert_warns("partitions: [{name: big, pkey: 0x20, ipoib: true, mtu: 4096, "
                          "members: [all=full]}]", f"{host}:1 .*its link has MTU 2048")
        self.assertIn(host, self.problem("join-refused")["message"])

    def test_tables_vls_names_and_the_engine(self):
        self.sim.ask("capacity", "spine1", "64", "32")
        self.start()
        many = ", ".join(f"{{name: p{key}, pkey: {key}, members: [{guid(2)}=full]}}"
                         for key in range(1, 33))
        self.assert_warns(f"partitions: [{many}]", r"as few as 32\).*h00002:1")
        self.assertIn("h00002:1", self.problem("keys-not-written")["message"])
        self.assert_warns("partitions: [{name: red, pkey: 0x10, sl: 2, members: [all=full]}]\n"
                          "qos: {default: {max_vls: 2}}", "SLs 0, 2 .* share VLs")
        self.assertEqual(self.problem("too-few-vls")["severity"], "notice")
        self.assert_warns("partitions: [{name: red, pkey: 0x10, members: [0x77=full]}]",
                          "partition red lists .*: 0x0000000000000077")
        self.assert_mended()

        tables = self.sim.dir / "tables"
        tables.write_text(self.sim.tool("dump_fts", "-n").replace(" 001 ", " 002 "))
        self.assert_warns(f"routing: file\nrouting_file: {tables}",
                          "`routing: file` cannot route this fabric")
        self.problem("routing-refused")
        self.assert_warns("lmc: 4", "with no LID.*: the forwarding table of spine1 .* only 64 LIDs")

    def test_an_sl_that_carries_nothing(self):
        def sl2vl(dropped):
            return f"sl2vl: {[15 if sl == dropped else 0 for sl in range(16)]}"
        self.start()
        self.assert_warns(f"qos: {{default: {{{sl2vl(0)}}}}}",
                          "no packet passes on SL 0, which partition Default uses, .*drops it")
        self.assertEqual(self.problem("sl-blocked")["severity"], "critical")
        self.assertEqual(self.daemon.ctl("health").returncode, 2)
        self.assert_warns(f"qos: {{adapter: {{{sl2vl(3)}}}, services: [{{id: 7, sl: 3}}]}}",
                          "SL 3, which a service .*h00005:1")
        self.assert_warns("partitions: [{name: red, pkey: 0x10, members: [all=full], "
                          "groups: [{mgid: 'ff12::1', sl: 1}]}]\n"
                          "qos: {switch: {vlarb_low: ['0:4', '1:0']}}",
                          "SL 1, which a multicast group of partition red uses, .* a weight")

        # SL 1 has no user, and then shares the only VL, which has a weight.
        usual = "partitions: [{name: Default, members: [all=limited]}]"
        for config in (f"qos: {{default: {{{sl2vl(1)}}}}}",
                       "qos: {default: {vlarb_low: ['0:4'], max_vls: 1}, "
                       "services: [{id: 7, sl: 1}]}"):
            self.daemon.config.write_text(f"{usual}\n{config}")
            self.assertNotIn("no packet", self.said("reload"))
            wait_for("its end", lambda: "sl-blocked" not in self.daemon.problem_kinds())
        self.daemon.config.write_text(f"{usual}\nqos: {{default: {{{sl2vl(1)}}}}}")
        self.said("reload")
        self.assertIn("SL 1, which partition blue uses",
                      self.said("partition", "create", "blue", "0x20", "--sl", "1", "all=full"))
        self.problem("sl-blocked")

    def test_a_metrics_address_that_is_taken(self):
        self.start()
        with socket.create_server(("127.0.0.1", 0)) as other:
            config = f"metrics_listen: 127.0.0.1:{other.getsockname()[1]}"
            self.daemon.config.write_text(config)
            self.assertRegex(self.said("reload", "--dry-run"), r"\AWarning: metrics .*\nSetting")
            self.assert_warns(config, "metrics cannot be served on .* in use")
        self.assertNotIn("Warning", self.said("reload"))
        self.assertNotIn("Warning", self.said("reload", "--dry-run"))

    def test_a_hostlist_with_unknown_names(self):
        names = self.sim.dir / "names"
        names.write_text(f'{guid(1)} "r1-c01 mlx5_0"\n{guid(2)} "r1-c02 mlx5_0"\n')
        self.start(f"node_name_map: {names}")
        self.said("partition", "add", "Default", "all=limited")
        self.assertIn("lacks 2 of these names, which are left out: r1-c[03-04].",
                      self.said("partition", "create", "red", "0x10", "r1-c[01-04]=full"))
        self.assertNotIn("Warning", self.said("partition", "add", "red", "r*-c[01-02]=full"))
        self.assertIn("is left out: r1-c03.",
                      self.said("partition", "remove", "red", "r1-c[02-03]"))

    def test_a_tenant_in_which_nobody_can_talk(self):
        self.start()
        self.said("partition", "add", "Default", "all=limited")
        self.assertIn("nobody in green can talk",
                      self.said("partition", "create", "green", "0x20", guid(1), guid(2)))
        self.assertEqual(len(self.problem("no-full-member")["places"]), 2)
        self.assertIn("no-full-member", self.daemon.ctl("why", "h00002").stdout)
        self.said("partition", "add", "green", guid(1) + "=full")
        wait_for("no problem", lambda: not self.daemon.problem_kinds())
        self.assertEqual(self.said("partition", "delete", "gren"), "Nothing has changed.\nWarning: "
                         'no partition is named "gren", but there is "green".\n')

    def test_a_member_follows_an_adapter_swap(self):
        names = self.sim.dir / "names"
        names.write_text(f'{guid(1)} "gpu1"\n{guid(2)} "gpu2"\n{guid(3)} "gpu3"\n')
        self.start(f"node_name_map: {names}")
        self.said("partition", "add", "Default", "all=limited")
        self.said("partition", "create", "red", "0x10", "gpu1=full", "gpu2", "gpu3")

        names.write_text(f'{guid(4)} "gpu1"\n{guid(5)} "gpu2"\n{guid(2)} "db"\n{guid(3)} "gpu3"\n')
        swap = f"In partition red, gpu1 is now {guid(4)}, in place of {guid(1)}."
        doubt = f"red keeps its member {guid(2)}, although the name gpu2 has gone to {guid(5)}"
        preview = self.said("reload", "--dry-run")
        self.assertRegex(preview, "1 port gains full membership of red .*\n  h00004:1")
        for said in preview, self.said("reload"):
            self.assertIn(swap, said)
            self.assertIn(doubt, said)
        self.daemon.stop()
        self.start(f"node_name_map: {names}")
        self.assertEqual(self.daemon.ask("partition", "list", "red")["partitions"][0]["members"],
                         [guid(4) + "=full", guid(2) + "=limited", guid(3) + "=limited"])
        self.assertIn("would change no setting", self.said("reload", "--dry-run"))

    def test_an_accepted_rate_outlasts_a_restart(self):
        self.sim.ask("degrade", "leaf1:3")
        self.start()
        self.problem("degraded-link")
        self.said("acknowledge", "leaf1:3")
        self.assertIn("(acknowledged)", self.daemon.log())
        self.daemon.stop()
        self.start()
        self.assertNotIn("warning", self.daemon.log())
        self.assertEqual(self.daemon.problem_kinds(), [])


if __name__ == "__main__":
    unittest.main(verbosity=2, buffer=True)
