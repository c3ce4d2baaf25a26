"""Several managers on weftsim: takeover, handover, and OpenSM as a peer."""
import signal
import socket
import unittest

from emulator import Emulator
from rig import DEADLINE_S, Daemon, needs, wait_for

HOSTS, SWITCHES = 6, 5
FIRST, SECOND, THIRD = "h00000", "h00005", "h00002"
DISABLE, STAND_BY = 3, 4  # Modifiers of Set(SMInfo).
# The master never times out during a test, so a standby must find out that the master has gone.
EVIDENCE_ONLY = "master_timeout_s: 3600\n"


def name(manager):
    return manager["place"]["name"] if manager["place"] else ""


class Failover(unittest.TestCase):
    def setUp(self):
        self.sim = Emulator(self, "tree:2,3,2", "--hosts", "--training", "5ms")

    def start(self, host, priority, config=EVIDENCE_ONLY, **options):
        return Daemon(self.sim, "--priority", str(priority), host=host, config=config, **options)

    def start_opensm(self, host, priority):
        return self.sim.start_opensm(host, "-p", str(priority))

    def wait_for_standbys(self, daemon, *hosts):
        def probe():
            standbys = daemon.ask("status")["standbys"]
            return sorted(name(s) for s in standbys if s["state"] == "standby") == sorted(hosts)
        wait_for(f"the standbys {hosts}", probe)

    def start_pair(self, config=EVIDENCE_ONLY):
        master = self.start(FIRST, 9)
        master.wait_until_up()
        standby = self.start(SECOND, 3, config)
        standby.wait_for_status(state="standby")
        self.wait_for_standbys(master, SECOND)
        self.wait_until_sound()
        return master, standby

    def wait_until_sound(self):
        def probe():
            assert self.sim.ask("stats")["hosts"]["joined"] == HOSTS
            self.sim.ask("audit")
            receivers = self.sim.ask("send", "h00001", "broadcast")["receivers"]
            copies = [port["copies"] for port in receivers if port["name"] != "h00001"]
            return copies == [1] * (HOSTS - 1)
        wait_for("a sound fabric", probe)

    def lids(self, host="h00003"):
        lines = self.sim.tool("ibnetdiscover", "-p", host=host).splitlines()
        return {line.split()[3]: int(line.split()[1]) for line in lines}

    def wait_for_one_master(self, host, *standbys):
        """Checks each manager's SMInfo, and the MasterSMLID of a host that runs no manager."""
        def sminfo(*words):
            return self.sim.tool("sminfo", *words, host="h00003")

        def lid(host):
            return self.sim.ask("send", "h00001", host)["receivers"][0]["lid"]

        def probe():
            assert not [s for s in standbys if "SMINFO_MASTER" in sminfo(lid(s))]
            return f"sm lid {lid(host)} " in sminfo() and "SMINFO_MASTER" in sminfo()
        self.wait_until_sound()
        wait_for(f"{host} as the one master", lambda: self.sim.ask("audit") and probe())
        self.wait_until_sound()

    def check_takeover(self, stop, reason, config=EVIDENCE_ONLY):
        master, standby = self.start_pair(config)
        lids = self.lids()
        self.sim.ask("stats", "reset")
        stop(master)
        self.assertIn(reason, standby.wait_until_up()["reason"])
        self.wait_for_one_master(SECOND)
        self.assertEqual(self.lids(), lids)
        # Hosts join again, and a group that the new master did not know of gets another MLID.
        sets = {key: count for key, count in self.sim.ask("stats")["sets"].items()
                if count and key not in ("total", "SMInfo", "MulticastForwardingTable")}
        self.assertEqual(sets, {"PortInfo": HOSTS + SWITCHES})

    def test_takeover_after_sigterm(self):
        self.check_takeover(Daemon.stop, "handed over")

    def test_takeover_after_sigkill(self):
        def kill(master):
            master.process.kill()
            master.exit_status()
        self.check_takeover(kill, f"the master on {FIRST}")

    def test_standby_only_takes_over_when_no_master_lives(self):
        self.check_takeover(Daemon.stop, "went away", EVIDENCE_ONLY + "standby_only: true\n")

    def test_takeover_after_the_masters_link_went_down(self):
        master, standby = self.start_pair()
        self.sim.ask("unlink", FIRST)
        standby.wait_until_up(hosts=HOSTS - 1)
        self.sim.ask("relink", FIRST)
        master.wait_until_up(hosts=HOSTS)
        self.wait_for_one_master(FIRST, SECOND)

    def test_stalled_master(self):
        master, standby = self.start_pair("master_timeout_s: 3\n")
        lids = self.lids()
        master.process.send_signal(signal.SIGSTOP)
        try:
            self.assertIn("silent", standby.wait_until_up()["reason"])
        finally:
            master.process.send_signal(signal.SIGCONT)
        self.wait_for_one_master(FIRST, SECOND)
        self.assertEqual(self.lids(), lids)

    def test_split_fabric_heals(self):
        for uplink in "leaf2:3", "leaf2:4":
            self.sim.ask("unlink", uplink)
        first, second = self.start(FIRST, 9), self.start(SECOND, 3)
        first.wait_until_up(hosts=HOSTS - 2)
        second.wait_until_up(hosts=2)
        halves = self.lids(), self.lids(SECOND)
        collisions = set(halves[0].values()) & set(halves[1].values())
        self.assertTrue(collisions)
        self.sim.ask("relink", "leaf2")
        first.wait_until_up(hosts=HOSTS)
        self.wait_for_one_master(FIRST, SECOND)
        moved = self.lids().items() - (halves[0] | halves[1]).items()
        self.assertEqual(len(moved), len(collisions))
        self.assertEqual(max(group["member_count"] for group in first.ask("groups")["groups"]),
                         HOSTS)

    def test_last_manager_leaves_the_fabric_as_it_is(self):
        master = self.start(FIRST, 0)
        master.wait_until_up()
        self.wait_until_sound()
        refusal = master.ctl("handover")
        self.assertEqual(refusal.returncode, 1)
        self.assertIn("there is no standby", refusal.stderr)
        master.wait_until_up(yielding=False, standbys=[])
        self.sim.ask("stats", "reset")
        master.stop()
        self.assertEqual(self.sim.ask("stats")["sets"]["total"], 0)
        self.wait_until_sound()

    def test_handover_and_resume(self):
        first, second = self.start_pair()
        self.assertIn("is not master", second.ctl("handover").stderr)
        status = first.ask("handover")
        self.assertEqual((status["state"], status["yielding"], name(status["master"])),
                         ("standby", True, SECOND))
        second.wait_until_up()
        self.assertEqual(second.ctl("handover").returncode, 1)
        second.wait_until_up(yielding=False)
        self.wait_for_one_master(SECOND, FIRST)
        self.assertFalse(first.ask("resume")["yielding"])
        first.wait_until_up()
        self.wait_for_one_master(FIRST, SECOND)

    def test_standby_only_does_not_win_until_resumed(self):
        first = self.start(FIRST, 0)
        first.wait_until_up()
        second = self.start(SECOND, 15, "standby_only: true\n")
        second.wait_for_status(state="standby", yielding=True)
        self.wait_for_standbys(first, SECOND)
        self.assertIn("weftctl resume", first.ctl("handover").stderr)
        first.wait_until_up(yielding=False)
        second.ask("resume")
        second.wait_until_up()
        self.wait_for_one_master(SECOND, FIRST)

    def test_one_of_two_standby_only_managers_takes_over(self):
        config = EVIDENCE_ONLY + "standby_only: true\n"
        master, second = self.start_pair(config)
        third = self.start(THIRD, 0, config)
        self.wait_for_standbys(master, SECOND, THIRD)
        master.stop()
        winner = wait_for("a master", lambda: [daemon.dir.name for daemon in (second, third)
                                               if daemon.ask("status")["subnet_up"]])[0]
        self.wait_for_one_master(winner, *{SECOND, THIRD} - {winner})

    def test_standby_on_a_host_that_came_later(self):
        self.sim.ask("unlink", THIRD)
        self.start(FIRST, 9).wait_until_up()
        second = self.start(SECOND, 3)
        second.wait_for_status(state="standby", hosts=HOSTS - 1)
        self.sim.ask("relink", THIRD)
        self.start(THIRD, 1)
        self.wait_for_standbys(second, SECOND, THIRD)

    def test_newcomer_with_no_lid_waits_for_a_busy_master(self):
        self.sim.ask("unlink", SECOND)
        master = self.start(FIRST, 9)
        master.wait_until_up()
        master.process.send_signal(signal.SIGSTOP)
        try:
            self.sim.ask("relink", SECOND)
            standby = self.start(SECOND, 3)
            standby.wait_for_status(state="standby", lid=None)
        finally:
            master.process.send_signal(signal.SIGCONT)
        wait_for("a LID", lambda: standby.ask("status")["lid"])
        self.wait_for_one_master(FIRST, SECOND)
        self.assertNotIn("master:", standby.log())

    def test_disabled_standby(self):
        def order(modifier):
            self.sim.tool("sminfo", "--state", 3, standby.ask("status")["lid"], modifier)

        master = self.start(FIRST, 9, "sm_key: 0\n")  # sminfo sends the SM_Key 0.
        master.wait_until_up()
        standby = self.start(SECOND, 3, "sm_key: 0\n")
        self.wait_for_standbys(master, SECOND)
        order(DISABLE)
        self.wait_for_standbys(master)
        self.assertIn("disabled", standby.wait_for_status(state="standby")["reason"])
        self.assertIn("there is no standby", master.ctl("handover").stderr)
        order(STAND_BY)
        self.wait_for_standbys(master, SECOND)
        master.ask("handover")
        self.wait_for_one_master(SECOND, FIRST)

    def test_status_names_every_manager(self):
        master, second = self.start_pair()
        third = self.start(THIRD, 1)
        for daemon in master, third, second:
            self.wait_for_standbys(daemon, SECOND, THIRD)
            self.assertEqual(name(daemon.ask("status")["master"]), FIRST)
        text = third.ctl("status").stdout
        self.assertRegex(text, rf"State +standby: {FIRST}.* priority 9, is master\n")
        self.assertRegex(text, rf"Master +{FIRST}:1, LID \d+, GUID 0x\w+, priority 9\n")
        self.assertRegex(text, rf"Standby +{THIRD}:1, .* priority 1 \(this manager\)\n")
        master.stop()
        self.wait_for_one_master(SECOND, THIRD)

    def test_standby_is_ready(self):
        self.start(FIRST, 9).wait_until_up()
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
            systemd.bind(str(self.sim.dir / "notify"))
            systemd.settimeout(DEADLINE_S)
            self.start(SECOND, 0, env={"NOTIFY_SOCKET": systemd.getsockname()})
            said = []
            while not any(line.startswith(b"STATUS=standby") for line in said):
                said.append(systemd.recv(4096))
        self.assertIn(b"READY=1", said)

    @needs("opensm")
    def test_opensm_gives_and_takes(self):
        self.start_opensm(SECOND, 3)
        self.wait_for_one_master(SECOND)
        lids = self.lids()
        daemon = self.start(FIRST, 9)
        for word, master, standby in ("status", FIRST, SECOND), ("handover", SECOND, FIRST), \
                ("resume", FIRST, SECOND):
            wait_for("the socket", daemon.socket.exists)
            daemon.ask(word)
            self.wait_for_one_master(master, standby)
            self.assertEqual(self.lids(), lids)
        daemon.stop()
        self.wait_for_one_master(SECOND)
        self.assertEqual(self.lids(), lids)

    @needs("opensm")
    def test_opensm_keeps_the_subnet_though_our_guid_is_lower(self):
        self.start_opensm(SECOND, 0)
        self.wait_for_one_master(SECOND)
        daemon = self.start(FIRST, 0, "standby_only: true\n")
        daemon.wait_for_status(state="standby")
        self.wait_for_one_master(SECOND, FIRST)
        self.assertNotIn("master:", daemon.log())
        daemon.ask("resume")
        daemon.wait_until_up()
        self.wait_for_standbys(daemon, SECOND)
        daemon.ask("handover")
        self.wait_for_one_master(SECOND, FIRST)
        self.assertEqual(daemon.log().count("master:"), 1)

    @needs("opensm")
    def test_opensm_arrives_with_a_higher_priority_and_dies(self):
        daemon = self.start(FIRST, 3)
        daemon.wait_until_up()
        lids = self.lids()
        opensm = self.start_opensm(SECOND, 9)
        daemon.wait_for_status(state="standby")
        self.wait_for_one_master(SECOND, FIRST)
        self.assertEqual(self.lids(), lids)
        opensm.kill()
        daemon.wait_until_up()
        self.wait_for_one_master(FIRST)
        self.assertEqual(self.lids(), lids)


if __name__ == "__main__":
    unittest.main(verbosity=2)
