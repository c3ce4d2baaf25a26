"""The choice of an engine, files and plug-ins, and weftctl's plan, verify and rebalance."""
import json
import shutil
import subprocess
import unittest

import fabrics
from diags import Scan
from rig import BUILD, HERE, NO_PORT, Daemon, Machine, Simulator, wait_for

EXAMPLE = (HERE.parent.parent / "contrib/engine/updown.c").read_text()
EX_CONFIG = 78


def plug_in(body, version="WEFT_ENGINE_VERSION"):
    """Returns the source of the example plug-in, changed to run `body` after it has routed."""
    return EXAMPLE.replace("weft_engine weft_engine =", "weft_engine unused =") + f"""
        static int amend(const struct weft_fabric *fabric, struct weft_routes *routes)
        {{
            route(fabric, routes);
            {body};
            return 0;
        }}
        const struct weft_engine weft_engine = {{ {version}, amend }};"""


def build(machine, source):
    """Builds engine.so against the installed header alone, writing over the old file."""
    include = machine.dir / "include"
    subprocess.run(["make", "-s", "-o", "Makefile", "-C", BUILD, "install-pkgincludeHEADERS",
                    f"includedir={include}", "DESTDIR="], check=True, capture_output=True)
    subprocess.run(["cc", "-std=c99", "-pedantic", "-Wall", "-Werror", "-shared", "-fPIC", "-I",
                    include, "-o", machine.dir / "new.so", "-xc", "-"],
                   input=source.encode(), check=True)
    return str(shutil.copyfile(machine.dir / "new.so", machine.dir / "engine.so"))


class Offline(unittest.TestCase):
    def setUp(self):
        self.machine = Machine(self)

    def ctl(self, *words):
        return self.machine.run(BUILD / "weftctl", "--socket", self.machine.dir / "none", *words)

    def plan(self, *words, status=0):
        done = self.ctl("--json", "plan", *words)
        self.assertEqual((done.returncode, done.stderr), (status, ""), done.stdout)
        return json.loads(done.stdout)

    def test_shape_and_capture(self):
        report = self.plan("tree:4,6,4")
        self.assertEqual((report["engine"], report["hops"]["pairs"]), ("fattree", [72, 0, 480]))
        (self.machine.dir / "capture").write_text(str(fabrics.tree(2, 2, 2)))
        self.assertRegex(self.ctl("plan", "capture").stdout,
                         r"(?s)Verdict +verified.*4 adapter ports.*"
                         r"Bandwidth.*Time.*leaf\d:\d +spine")
        self.assertEqual(self.ctl("plan", "missing").returncode, 1)
        self.assertEqual(self.ctl("plan").returncode, 2)
        self.assertEqual(self.ctl("status", "--without", "leaf0").returncode, 2)

    def test_without(self):
        report = self.plan("tree:2,3,2", "--without", "leaf0", "--without", "leaf1:3")
        self.assertEqual([place["name"] for place in report["cut_off"]], ["h00000", "h00001"])
        self.assertEqual(report["hosts"], 4)
        self.assertGreater(report["repair_blocks"], 0)
        self.assertEqual(self.plan("tree:2,3,2", "--without", "h00003")["repair_blocks"], 0)
        self.assertIn("nowhere", self.ctl("plan", "tree:2,3,2", "--without", "nowhere").stderr)

    def test_what_no_manager_could_run_is_refused(self):
        self.assertTrue(self.plan("mesh:1,62")["verified"])
        for words, cause in ((["mesh:1,63"], "at most 63 hops"),
                             (["torus:1,100", "--without", "sw1"], "at most 63 hops"),
                             (["random:1,9000,4"], "at most 8192")):
            done = self.ctl("plan", *words)
            self.assertEqual((done.returncode, done.stdout), (1, ""))
            self.assertIn(cause, done.stderr)

    def test_example_routes_any_fabric(self):
        build(self.machine, EXAMPLE)
        for shape in "tree3:2,2,2,4,2", "torus:1,4,4,3 --scramble", "random:1,90,4":
            self.assertEqual(self.plan(shape, "--routing", "./engine.so")["engine"], "plug-in")

    def test_lanes(self):
        path = build(self.machine, plug_in("""routes->lane_count = 2;
            for (uint32_t sw = 0; sw < fabric->switch_count; sw++)
                for (uint32_t out = 0; out <= fabric->switches[sw].port_count; out++)
                    routes->lanes[sw][out] = 1"""))
        self.assertEqual(self.plan("torus:1,4,4", "--routing", path)["lanes"], 2)

    def test_bad_proposals_are_refused(self):
        for body, fault in (("routes->tables[1][fabric->destinations[0].lid] = 255", "no route"),
                            ("routes->tree_count = 1", "second root"),
                            ("routes->tree_count = 5", "tree_count is 5"),
                            ("routes->lanes[0][1] = 9", "VL 9"),
                            ('sprintf(routes->error, "no\\033"); return 1', r"no\x1b")):
            report = self.plan("tree:2,3,2", "--routing", build(self.machine, plug_in(body)),
                               status=1)
            self.assertIn(fault, report["fault"])
            self.assertEqual(report["engine"], "fattree")

    def test_what_cannot_be_loaded_is_a_configuration_error(self):
        def check(text, cause):
            config = self.machine.dir / "weft.yaml"
            config.write_text(text)
            done = self.machine.run(BUILD / "weftd", "--check", "-c", config, *NO_PORT)
            self.assertEqual(done.returncode, EX_CONFIG)
            self.assertIn(cause, done.stderr)
        check(f"routing: {self.machine.dir}/missing.so", "No such file")
        check(f"routing: {self.machine.dir}/weft.yaml", "cannot load the plug-in")
        check(f"routing: {build(self.machine, 'int other;')}", "does not define weft_engine")
        check(f"routing: {build(self.machine, plug_in('', version='99'))}", "version 99")
        (self.machine.dir / "dump").write_text("\n0x0001 001\n")
        check("routing: file\nrouting_file: dump", "dump:2:")


class Running(unittest.TestCase):
    def setUp(self):
        self.sim = Simulator(self, fabrics.tree(2, 2, 2))

    def wait_for_engine(self, daemon, engine, problems):
        wait_for(engine, lambda: daemon.wait_until_up()["routing"]["engine"] == engine
                 and daemon.problem_kinds() == problems)

    def test_choice_outlasts_a_restart_until_a_rebalance(self):
        daemon = Daemon(self.sim)
        self.assertIn("a tree", daemon.wait_until_up()["routing"]["reason"])
        self.assertIn("routing with fattree, chosen by auto", daemon.log())
        daemon.stop()
        daemon = Daemon(self.sim)
        self.assertIn("were adopted", daemon.wait_until_up()["routing"]["reason"])
        self.assertIn("a tree", daemon.ask("rebalance")["routing"]["reason"])

    def test_verify(self):
        daemon = Daemon(self.sim)
        daemon.wait_until_up()
        report = daemon.ask("verify")
        self.assertEqual((report["verified"], report["differing_blocks"], report["hosts"]),
                         (True, 0, 4))
        self.assertIn("0 blocks differed", daemon.ctl("verify").stdout)

    def test_file_from_dump_fts(self):
        daemon = Daemon(self.sim, "-R", build(self.sim, EXAMPLE))
        self.wait_for_engine(daemon, "plug-in", [])
        table = Scan(self.sim).table("leaf1")
        (self.sim.dir / "dump").write_text(self.sim.tool("dump_fts", host="host1"))
        daemon.stop()
        daemon = Daemon(self.sim, config=f"routing: file\nrouting_file: {self.sim.dir}/dump")
        self.wait_for_engine(daemon, "file", [])
        self.assertEqual(Scan(self.sim).table("leaf1"), table)
        (self.sim.dir / "dump").write_text("0x0001 001\n")
        self.assertIn("dump:1:", daemon.ctl("reload").stderr)
        self.assertEqual(daemon.ask("rebalance")["routing"]["engine"], "file")

    def test_a_drain_says_that_it_cannot_move_a_plug_ins_routes(self):
        daemon = Daemon(self.sim, config=f"routing: {build(self.sim, EXAMPLE)}")
        self.wait_for_engine(daemon, "plug-in", [])
        said = []
        for spine in "spine0", "spine1":
            said.append(daemon.ctl("drain", spine).stderr)
            daemon.ask("undrain", spine)
        self.assertIn("because a table file or plug-in makes the routes", "".join(said))

    def test_reload_finds_a_new_build(self):
        daemon = Daemon(self.sim, config=f"routing: {build(self.sim, plug_in('return 1'))}")
        self.wait_for_engine(daemon, "fattree", ["routing-refused"])
        build(self.sim, EXAMPLE)
        daemon.ask("reload")
        self.wait_for_engine(daemon, "plug-in", [])


if __name__ == "__main__":
    unittest.main(verbosity=2, buffer=True)
