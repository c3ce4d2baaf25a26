"""/metrics, weftctl diff and weftctl export, on weftsim."""
import http.client
import json
import re
import socket
import subprocess
import unittest

from emulator import Emulator
from rig import BUILD, DEADLINE_S, HERE, Daemon, Machine, needs, net, run_unpacked, wait_for

HOSTILE = b'<script>"\n{}\\\x1b[31m\xff&#10;'
RULES = HERE.parent.parent / "contrib/prometheus/weft.rules.yml"
DASHBOARD = RULES.with_name("weft.grafana.json")


def free_port(host="127.0.0.1"):
    with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
        probe.bind((host, 0))
        return probe.getsockname()[1]


def get(port, path="/metrics", host="127.0.0.1", method="GET", headers=None):
    connection = http.client.HTTPConnection(host, port, timeout=DEADLINE_S)
    try:
        connection.request(method, path, headers=headers or {})
        response = connection.getresponse()
        return response.status, response.read().decode("ascii")
    finally:
        connection.close()


def series(text):
    pairs = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
    assert len(dict(pairs)) == len(pairs), "a series is there twice"
    return {name: float(value) for name, value in pairs}


def output_of(done):
    """Returns what a program printed, once it has succeeded without a complaint."""
    assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
    return done.stdout


class OnFabric(unittest.TestCase):
    def start(self, config=""):
        self.sim = Emulator(self, "tree:3,4,2", "--training", "5ms")
        for host in "h00004", "h00005":
            done = self.sim.weftsim("describe", host, HOSTILE)
            self.assertEqual(done.returncode, 0, done.stderr)
        self.daemon = Daemon(self.sim, host="h00000", config=config)
        self.daemon.wait_until_up()

    def peer(self, name):
        link = self.daemon.ask("links", name)["links"][0]
        return f"{link['to']['name']}:{link['to']['port']}"

    def export(self, *words):
        done = self.daemon.ctl("export", *words)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stdout, r"\A[ -~\t\n]+\Z")
        return done.stdout

    def start_with_metrics(self):
        port = free_port()
        self.start(f"metrics_listen: 127.0.0.1:{port}\ncounters_interval_s: 1\n")
        return port

    def cause_trouble(self, port):
        """Returns the metrics after an SA query, a repair, a degraded link and symbol errors."""
        self.sim.tool("saquery", "-c", host="h00001")
        self.sim.ask("degrade", "h00007:1")
        self.sim.ask("unlink", self.peer("h00001").split(":")[0] + ":4")
        wait_for("a repair", lambda: series(get(port)[1])["weft_repair_duration_seconds_count"])
        count = 'weft_problems{kind="degraded-link",severity="warning"} 1'
        wait_for("a problem", lambda: count in get(port)[1])
        wait_for("counters", lambda: get(port)[1].count("\nweft_port_symbol_errors_total{") >= 38)
        self.sim.ask("errors", "h00002", "SymbolErrorCounter", "17")
        errors = r'weft_port_symbol_errors_total\{guid="\w+",port="1",node="h00002.*"\} 17\n'
        wait_for("the errors", lambda: re.search(errors, get(port)[1]))
        return get(port)[1]

    def test_metrics(self):
        port = self.start_with_metrics()
        found = series(get(port)[1])
        self.assertEqual((found["weft_hosts"], found['weft_state{state="master"}']), (12, 1))
        self.assertEqual(found["weft_repair_duration_seconds_count"], 0)
        self.assertEqual(sum(name.startswith("weft_port_rate") for name in found), 40)

        text = self.cause_trouble(port)
        self.assertGreater(len(text), 32 * 1024, "it should take more than one piece")
        self.assertGreater(series(text)["weft_sa_requests_total"], 0)
        self.assertIn(r'node="<script>\"\\x0a{}\\\\x1b[31m\\xff&#10;"', text)
        self.assertNotIn("weft_port_", get(port, "/metrics/manager")[1])
        for name in re.findall(r"weft_\w+", RULES.read_text() + DASHBOARD.read_text()):
            self.assertRegex(text, rf"\n(# TYPE )?{name} ")
        self.assertRegex(text, r'weft_problem_start_time_seconds\{id="\d+",kind="degraded-link",'
                         r'severity="warning",guid=.*node="h00007.*\} \d{10}\n')

    @needs("promtool")
    def test_promtool_accepts_the_metrics_and_the_rules(self):
        text = self.cause_trouble(self.start_with_metrics())
        output_of(run_unpacked("promtool", "check", "metrics", text=text))
        self.assertIn("SUCCESS", output_of(run_unpacked("promtool", "check", "rules", RULES)))
        queries = [{"record": f"panel{panel['id']}{target['refId']}", "expr": target["expr"]}
                   for panel in json.loads(DASHBOARD.read_text())["panels"]
                   for target in panel["targets"]]
        as_rules = self.sim.dir / "dashboard.yml"
        as_rules.write_text(json.dumps({"groups": [{"name": "dashboard", "rules": queries}]}))
        self.assertIn("SUCCESS", output_of(run_unpacked("promtool", "check", "rules", as_rules)))

    def test_diff(self):
        self.start()
        capture = self.sim.dir / "capture"
        capture.write_text(self.sim.tool("ibnetdiscover"))
        self.assertEqual(self.daemon.ask("diff", capture), {"unchanged": 20, "differences": []})
        ports = self.sim.dir / "ports"
        ports.write_text(self.sim.tool("ibnetdiscover", "-p"))
        self.assertEqual(self.daemon.ask("diff", ports)["unchanged"], 20)

        freed = self.peer("h00009")
        self.sim.ask("unlink", "h00009")
        self.sim.ask("unlink", "h00001")
        self.sim.ask("link", "h00001:1", freed)
        self.sim.ask("degrade", "h00007:1")
        wanted = [("slower", "h00007"), ("moved", "h00001"), ("missing", "h00009")]

        def rows(*files):
            done = self.daemon.ctl("diff", *files)
            self.assertEqual(done.returncode, 1)
            return re.findall(r"^(\w+) +(\w+):", done.stdout, re.M)
        wait_for("the differences", lambda: rows(capture) == wanted)
        self.assertRegex(self.daemon.ctl("diff", capture).stdout, rf"moved .* {freed} \(")
        later = self.sim.dir / "later"
        later.write_text(self.export("ibnetdiscover"))
        self.assertEqual(self.daemon.ask("diff", later)["unchanged"], 19)
        self.assertEqual(rows(later, capture), [("moved", "h00001"), ("extra", "h00009")])

    def test_export(self):
        self.start()
        # The hosts on h00003's leaf come first, because the name "<script>" there sorts first.
        names = [f"h{i:05}" for i in (3, 0, 1, 2, 6, 7, 8, 9, 10, 11)]
        self.assertEqual(self.export("hosts").split(), names)
        self.assertIn("name no host: 2,", self.daemon.ctl("export", "hosts").stderr)

        drawn = output_of(subprocess.run(["dot", "-Tplain"], input=self.export("graphviz"),
                                         capture_output=True, text=True,
                                         timeout=DEADLINE_S)).splitlines()
        self.assertEqual([line.split()[0] for line in drawn],
                         ["graph"] + ["node"] * 18 + ["edge"] * 20 + ["stop"])

        lines = self.export("slurm").splitlines()[1:]
        rows = [re.fullmatch(r"SwitchName=(\w+) (Nodes|Switches)=([\w,]+)", line).groups()
                for line in lines]
        leaves = {name: below for name, key, below in rows if key == "Nodes"}
        self.assertEqual(",".join(leaves.values()).split(","), names)
        self.assertEqual([set(below.split(",")) for _, key, below in rows if key == "Switches"],
                         [set(leaves)] * 2)

    def test_slurm_keeps_hosts_in_place_while_they_are_down(self):
        self.sim = Emulator(self, "tree:4,2,1", "--training", "5ms")
        # The leaves are in the order of their first names, which here only the GUIDs tell apart.
        for index, name in enumerate(["a HCA-1", "b HCA-1", "c HCA-1", "Mellanox Technologies",
                                      "a HCA-2", "b HCA-2", "d", "Mellanox Technologies"]):
            self.sim.ask("describe", f"h{index:05}", name)
        self.daemon = Daemon(self.sim, host="a HCA-1")
        self.daemon.wait_until_up()
        whole = self.export("slurm")
        self.assertRegex(whole, r"leaf0_\w+ Nodes=a,b,c\n.*leaf1_\w+ Nodes=d\n")
        for name in "b HCA-1", "c HCA-1", "leaf1:4":
            self.sim.ask("unlink", name)
        self.daemon.wait_until_up(hosts=5)
        done = self.daemon.ctl("export", "slurm")
        self.assertEqual(done.stdout, whole)
        self.assertRegex(done.stderr, "are down, .*: 3, such as b HCA-1")
        self.assertEqual(sorted(self.export("hosts").split()), ["a", "b", "d"])


class WithoutFabric(unittest.TestCase):
    def export(self, form, *cables):
        self.machine = Machine(self)
        (self.machine.dir / "net").write_text(net(*cables))
        done = self.machine.run(BUILD / "weftctl", "export", form, "net")
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout, done.stderr

    def test_slurm_joins_only_what_is_connected(self):
        text, warnings = self.export("slurm", ("sw1", "a"), ("sw2", "b"), ("sw1", "sw2"),
                                     ("MF0;rack-3:MQM8700/U1", "c"))
        self.assertEqual(re.findall("(?m)^Switch.*", re.sub("_[0-9a-f]{16}", "", text)),
                         ["SwitchName=sw1 Nodes=a", "SwitchName=sw2 Nodes=b",
                          "SwitchName=rack_3 Nodes=c", "SwitchName=fabric1 Switches=sw1,sw2"])
        self.assertIn("2 parts with no cable between them", warnings)

    def test_hosts_without_a_name_are_left_out(self):
        names = "n1.lab mlx5_0", "localhost.localdomain mlx5_0", "localhost HCA-1", "all HCA-1"
        text, warnings = self.export("hosts", *(("sw", name) for name in names))
        self.assertEqual(text, "n1.lab\n")
        self.assertIn("name no host: 3,", warnings)

    def test_node_name_map(self):
        names = "n10 mlx5_0", "n9 mlx5_0", "localhost HCA-1", "n2 #1", "twin HCA-1", "twin HCA-1 "
        text, warnings = self.export("node-name-map",
                                     *(("MF0;leaf:MQM8700/U1", name) for name in names))
        self.assertEqual(re.findall(r'(?m)^0x\w{16} "(.*)"$', text),
                         ["leaf", "n9 mlx5_0", "n10 mlx5_0"])
        self.assertRegex(text, r'\n#0x\w{16} ""\t# localhost HCA-1, cabled to leaf:3 ')
        self.assertIn("no name of their own: 4", warnings)
        (self.machine.dir / "map").write_text(text)
        (self.machine.dir / "weft.yaml").write_text(
            f"node_name_map: {self.machine.dir}/map\n"
            "partitions:\n  - {name: a, pkey: 1, members: ['n[9-10]']}\n")
        done = self.machine.run(BUILD / "weftd", "--check", "-c", "weft.yaml")
        self.assertEqual(done.returncode, 0, done.stderr)

    def test_hosts_that_are_cabled_back_to_back_count_in_a_plan(self):
        done = Machine(self).run(BUILD / "weftctl", "--json", "plan", "pair")
        self.assertEqual(json.loads(done.stdout)["hosts"], 2)

    def test_slurm_gets_a_top_where_there_is_none(self):
        machine = Machine(self)
        (machine.dir / "net").write_text(
            'Switch 4 "a"\n[1] "b"[1]\n[2] "x"[1]\n\nSwitch 4 "b"\n[1] "a"[1]\n[2] "y"[1]\n\n'
            'Hca 1 "x"\n[1] "a"[2]\n\nHca 1 "y"\n[1] "b"[2]\n')
        done = machine.run(BUILD / "weftctl", "export", "slurm", "net")
        self.assertRegex(done.stdout, r"\nSwitchName=fabric Switches=a_\w+,b_\w+\n\Z")

    def test_limits(self):
        port = free_port()
        daemon = Daemon(Machine(self), config=f"metrics_listen: 127.0.0.1:{port}\n")
        daemon.wait_for_status()
        self.assertEqual(get(port, "/")[0], 404)
        self.assertEqual(get(port, method="POST")[0], 501)
        self.assertEqual(get(port, headers={"Padding": "x" * 9000})[0], 400)
        idle = [self.enterContext(socket.create_connection(("127.0.0.1", port), DEADLINE_S))
                for _ in range(20)]
        self.assertEqual(get(port)[0], 200)
        self.assertEqual([each.recv(1) for each in idle[:5]], [b""] * 5)

    def test_reload(self):
        daemon = Daemon(Machine(self))
        daemon.wait_for_status()

        def listen(address):
            daemon.config.write_text(f'metrics_listen: "{address}"\n')
            return daemon.ctl("reload")
        with socket.create_server(("127.0.0.1", 0)) as taken:
            port = taken.getsockname()[1]
            listen(f"127.0.0.1:{port}")
            self.assertIn("metrics-not-served", daemon.problem_kinds())
        wait_for("the port", lambda: "metrics-not-served" not in daemon.problem_kinds())
        for wrong in "9315", ":9315", "localhost:9315", "::1:9315", "127.0.0.1:65536":
            self.assertIn("a numeric address and a port", listen(wrong).stderr)
        self.assertEqual(get(port)[0], 200)
        self.assertEqual(listen("").returncode, 0)
        self.assertRaises(ConnectionRefusedError, get, port)

    def test_metrics_over_ipv6(self):
        try:
            port = free_port("::1")
        except OSError:
            self.skipTest("this host has no IPv6")
        daemon = Daemon(Machine(self))
        daemon.wait_for_status()
        daemon.config.write_text(f'metrics_listen: "[::1]:{port}"\n')
        daemon.ask("reload")
        self.assertIn("weft_subnet_up 0\n", get(port, host="::1")[1])


if __name__ == "__main__":
    unittest.main(verbosity=2, buffer=True)
