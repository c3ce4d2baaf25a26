"""weft's package on Debian's kernel and systemd. The tests share one guest, and run in order."""
import re
import unittest

from testbed import CONFIG, HOSTS, IMAGE, LEAVES, LINKS, SPINES, Testbed

# The bits that simhca sets in /proc/sys/kernel/tainted, as an unsigned module that is out of tree.
OUR_TAINTS = 1 << 12 | 1 << 13
KERNEL_TROUBLE = r"WARNING:|BUG:|Oops|Call Trace:|Kernel panic|blocked for more than"
# How IPoIB logs a join that the SA has refused, and how weftd logs one for a broadcast group.
REFUSED_JOIN = r"multicast join failed .* status -22|cannot join .*:ffff:ffff.*"


def setUpModule():
    global bed, vm, fabric, A, B, C, D
    bed = Testbed()
    vm, fabric, (A, B, C, D) = bed.vm, bed.fabric, bed.adapters


class Case(unittest.TestCase):
    def setUp(self):
        bed.bring_up()

    def tearDown(self):
        with (IMAGE / "journal.log").open("w") as log:
            log.write(vm.run("journalctl --quiet --output short-monotonic"))
        self.assertNotRegex(vm.console.read_text(errors="replace"), KERNEL_TROUBLE)
        self.assertEqual(int(vm.run("cat /proc/sys/kernel/tainted")) & ~OUR_TAINTS, 0)
        self.assertEqual(bed.unit("NRestarts"), "0")

    def wait_for_no_problem(self, unit="weftd"):
        bed.wait_for_status(unit, problems=[])

    def wait_for_status_text(self, pattern):
        vm.wait_for(pattern, lambda: self.assertRegex(bed.unit("StatusText"), pattern) or True)

    def lids(self):
        return [bed.port_file(adapter, "lid") for adapter in bed.adapters]

    def wait_for_master(self, adapter):
        """Waits until every port's MasterSMLID is the adapter's LID, and SMInfo says MASTER."""
        lid = bed.port_file(adapter, "lid")
        vm.wait_for(f"{adapter.name} to lead",
                    lambda: all(bed.port_file(each, "sm_lid") == lid for each in bed.devices))
        vm.until(f"[[ $(sminfo -C {bed.devices[B]}) == *{adapter.guid[2:].lstrip('0')}*MASTER ]]")


class FirstStart(Case):
    def setUp(self):
        pass

    def test_it_is_ready_before_the_device_and_takes_one_that_comes_late(self):
        # The unit is of Type=notify, so this returns only after READY.
        vm.run("systemctl start weftd; ! compgen -G '/sys/class/infiniband/*'")
        self.assertEqual(bed.unit("SubState"), "running")
        self.wait_for_status_text("no InfiniBand")
        pid = bed.unit("MainPID")
        bed.plug(A)
        bed.wait_until_up()
        self.wait_for_status_text("subnet up")
        self.assertEqual(bed.unit("MainPID"), pid)
        self.assertEqual(bed.port_file(A, "state"), "4: ACTIVE")


class Traffic(Case):
    def test_every_adapter_pings_every_other_by_ipv4_and_ipv6(self):
        for target in bed.adapters:
            link_local = vm.wait_for("an IPv6 address", lambda: re.search(r"fe80[^/]*", vm.run(
                f"ip -n {target.name} -6 address show ib0 -tentative")))[0]
            for source in set(bed.adapters) - {target}:
                bed.wait_for_ping(source, target.address())
                bed.wait_for_ping(source, link_local + "%ib0")
        self.wait_for_no_problem()

    def uplink_in_use(self):
        """Returns the leaf's port and the spine on the route from B to C."""
        hops = vm.run(f"ibtracert -C {bed.devices[B]} {int(bed.port_file(B, 'lid'), 16)} "
                      f"{int(bed.port_file(C, 'lid'), 16)}")
        port, spine = re.search(r'(?m)^\[(\d+)\] -> switch .*"(spine\d+)"', hops).groups()
        return f"leaf1:{port}", spine

    def wait_for_more_replies(self):
        def replies():
            return int(vm.run("grep -c 'bytes from' /run/ping || true"))
        before = replies()
        vm.wait_for("replies", lambda: replies() >= before + 10)

    def test_a_ping_outlasts_a_pulled_cable_and_a_dead_spine(self):
        pid = vm.run(f"{B.inside} ping -n -i 0.1 {C.address()} &>/run/ping & echo $!")
        self.wait_for_more_replies()

        cable, _ = self.uplink_in_use()
        fabric.ask("unlink", cable)
        self.wait_for_more_replies()
        bed.wait_until_up(links=LINKS - 1)
        self.assertNotEqual(self.uplink_in_use()[0], cable)
        fabric.ask("relink", cable)
        bed.wait_until_up()

        _, spine = self.uplink_in_use()
        fabric.ask("reboot", spine, "3600s")
        self.wait_for_more_replies()
        bed.wait_for_status(subnet_up=True, phase="idle", links=LINKS - LEAVES)
        # ARP needs the multicast tree, which may have crossed that spine.
        bed.check_service()
        fabric.ask("reboot", spine)
        bed.wait_until_up()
        self.wait_for_more_replies()
        vm.run(f"kill {pid}")

    def test_a_large_table_comes_whole_over_rmpp(self):
        ports = HOSTS + LEAVES + SPINES
        # That is 5,476 records, in some 1,750 segments.
        pairs = vm.run(f"saquery -C {bed.devices[C]} -t 60000 PR >/run/paths; "
                       r"grep -E '^\s+[ds]lid\.' /run/paths")
        found = re.findall(r"dlid\.+(\d+)\s+slid\.+(\d+)", pairs)
        self.assertEqual((len(found), len(set(found))), (ports * ports, ports * ports))

    def test_a_disk_is_written_and_read_over_srp(self):
        def messages(kind):
            return int(bed.port_file(B, f"cm_tx_msgs/{kind}"))

        gid = "fe80" + 12 * "0" + D.guid[2:]
        group = f"srpt/0x{gid}/tpgt_1"
        initiator = f"{group}/acls/0x{16 * '0'}{B.guid[2:]}"
        before = messages("req"), messages("rtu")
        vm.run(f"""
            modprobe -a ib_srpt ib_srp sd_mod
            mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config
            cd /sys/kernel/config/target
            mkdir -p core/rd_mcp_0/ram {group}/lun/lun_0 {initiator}/lun_0
            echo rd_pages=1024 >core/rd_mcp_0/ram/control
            echo 1 >core/rd_mcp_0/ram/enable
            ln -s $PWD/core/rd_mcp_0/ram {group}/lun/lun_0
            ln -s $PWD/{group}/lun/lun_0 {initiator}/lun_0
            echo 1 >{group}/enable""")
        service = vm.run("cat /sys/module/ib_srpt/parameters/srpt_service_guid")[2:]
        vm.until(f"echo id_ext={service},ioc_guid={service},dgid={gid},pkey=ffff,"
                 f"service_id={service} >/sys/class/infiniband_srp/*{bed.devices[B]}-1/add_target")
        vm.until("[ -b /dev/sda ]")
        vm.run("""
            head -c 2M /dev/urandom >/run/data
            dd if=/run/data of=/dev/sda bs=256k oflag=direct status=none
            dd if=/dev/sda bs=256k count=8 iflag=direct status=none | cmp - /run/data""")
        self.assertGreater(messages("req"), before[0])
        self.assertGreater(messages("rtu"), before[1])
        vm.run(f"""
            udevadm settle
            echo 1 >/sys/class/srp_remote_ports/*/delete
            rmmod ib_srp
            cd /sys/kernel/config/target
            echo 0 >{group}/enable
            rm {initiator}/lun_0/lun_0 {group}/lun/lun_0/ram
            rmdir {initiator}/lun_0 {initiator} {group}/lun/lun_0 {group} srpt/0x{gid} srpt
            rmmod ib_srpt""")


class Tenants(Case):
    def setUp(self):
        super().setUp()
        self.refusals = re.findall(REFUSED_JOIN, bed.log())
        bed.ask("partition add Default all=limited")
        for adapter in B, C, D:
            self.wait_for_key_0(adapter, "0x7fff")

    def check_joins_and_delete(self, *tenants):
        self.assertEqual(re.findall(REFUSED_JOIN, bed.log()), self.refusals)
        self.wait_for_no_problem()
        for name in (*tenants, "Default"):
            bed.ask(f"partition delete {name}")
        bed.wait_for_mesh()

    def wait_for_key_0(self, adapter, key):
        vm.wait_for(f"{key} at index 0 of {adapter.name}",
                    lambda: bed.port_file(adapter, "pkeys/0") == key)

    def assert_apart(self, source, address):
        self.assertFalse(bed.reaches(source, address, tries=3), f"{source.name} reaches {address}")

    def test_interfaces_that_wait_for_a_new_tenant_join_it(self):
        for adapter in bed.adapters:
            vm.run(f"""ip -n {adapter.name} -batch - <<<'
                link add link ib0 name red type ipoib pkey 0x8030
                address add {adapter.address(3)}/24 dev red
                link set red up'""")
        bed.ask(f"partition create red 0x30 --ipoib {B.guid}=full {C.guid} {D.guid}")
        bed.wait_for_ping(B, C.address(3))
        bed.wait_for_ping(D, B.address(3))
        self.assert_apart(C, D.address(3))  # Both are limited.
        self.assert_apart(A, B.address(3))  # A is no member.
        self.assert_apart(B, C.address())  # The default partition is closed.

        bed.ask(f"partition remove red {C.guid}")
        bed.ask("sweep")
        self.assert_apart(B, C.address(3))
        bed.wait_for_ping(D, B.address(3))
        for adapter in bed.adapters:
            vm.run(f"ip -n {adapter.name} link delete red")
        self.check_joins_and_delete("red")

    def test_a_host_moves_between_tenants_at_index_0(self):
        bed.ask(f"partition create red 0x30 --ipoib --index0 {B.guid}=full {C.guid}=full")
        bed.ask(f"partition create blue 0x31 --ipoib --index0 {A.guid}=full {D.guid}=full")
        for adapter, key in (A, "0x8031"), (B, "0x8030"), (C, "0x8030"), (D, "0x8031"):
            self.wait_for_key_0(adapter, key)
        bed.wait_for_mesh(B, C)
        bed.wait_for_mesh(A, D)
        self.assert_apart(C, D.address())

        bed.ask(f"partition add blue {C.guid}=full")
        bed.ask("sweep")
        bed.wait_for_mesh(B, C)
        bed.ask(f"partition remove red {C.guid}")
        self.wait_for_key_0(C, "0x8031")
        bed.wait_for_mesh(A, C, D)
        self.assert_apart(B, C.address())
        self.assert_apart(C, B.address())
        self.check_joins_and_delete("red", "blue")


class Managers(Case):
    def test_a_standby_takes_over_with_the_tenants_and_hands_back(self):
        lids, standby = self.lids(), f"weftd@{bed.devices[C]}:1"
        vm.run(f"systemctl start {standby}")
        bed.wait_for_status(standby, state="standby")
        vm.wait_for("the standby to be known", lambda: bed.ask("status")["standbys"])
        bed.ask("partition add Default all=full")
        bed.ask(f"partition create red 0x30 {B.guid}=full {D.guid}=full")
        vm.wait_for("the copy", lambda: "red" in str(bed.ask("partition list", standby)))

        bed.override("Restart=no")
        vm.run("systemctl kill --signal KILL weftd")
        bed.wait_until_up(standby)
        self.wait_for_master(C)
        bed.check_service()
        self.assertIn("0x8030", bed.port_file(D, "pkeys/?"))
        bed.ask("partition delete red", standby)
        bed.ask("partition delete Default", standby)

        bed.override("")
        vm.run("systemctl start weftd")
        bed.wait_until_up()
        self.wait_for_master(A)
        bed.check_service()
        # The old master has `red` in its state directory, but must not bring the tenant back.
        self.assertNotIn("red", str(bed.ask("partition list")))
        self.assertEqual(self.lids(), lids)
        vm.run(f"systemctl stop {standby}")
        vm.wait_for("its loss", lambda: "lost-standby" in str(bed.ask("status")["problems"]))
        bed.ask(f"forget {C.guid}")
        self.wait_for_no_problem()

    def test_opensm_takes_over_and_hands_back(self):
        lids = self.lids()
        vm.run("mkdir -p /var/cache/opensm; "
               f"systemd-run --unit other-manager opensm --guid {D.guid} --sweep 2")
        vm.until(f"[[ $(sminfo -C {bed.devices[B]} {int(lids[3], 16)}) == *STANDBY ]]")
        vm.wait_for("OpenSM to be known", lambda: bed.ask("status")["standbys"])
        vm.run("systemctl stop weftd")
        self.wait_for_master(D)
        bed.check_service()
        self.assertEqual(self.lids(), lids)

        vm.run("systemctl start weftd")
        bed.wait_until_up()
        self.wait_for_master(A)
        bed.check_service()
        self.assertEqual(self.lids(), lids)
        vm.run("systemctl kill --signal KILL other-manager")


class Service(Case):
    def test_a_good_reload_applies_and_a_bad_one_changes_nothing(self):
        def priority():
            return re.search(r"priority (\d+)", vm.run(f"sminfo -C {bed.devices[B]}"))[1]

        pid = bed.unit("MainPID")
        vm.run(f"cp {CONFIG} /run/config; sed -i 's/^priority: 5/priority: 6/' {CONFIG}; "
               "systemctl reload weftd")
        self.assertEqual(priority(), "6")
        vm.run(f"cp /run/config {CONFIG}; echo 'no_such_setting: 1' >>{CONFIG}")
        self.assertNotEqual(vm.attempt("systemctl reload weftd")[0], 0)
        self.assertIn("no_such_setting", str(bed.ask("status")["problems"]))
        self.assertEqual(priority(), "6")
        vm.run(f"cp /run/config {CONFIG}; systemctl reload weftd")
        self.assertEqual((priority(), bed.unit("MainPID")), ("5", pid))
        self.wait_for_no_problem()

    def test_a_check_fails_for_what_the_sandbox_would_refuse(self):
        vm.run(f"""
            cp {CONFIG} /run/config
            echo 'Default=0x7fff, ipoib : ALL=full;' | tee /root/hidden.conf >/etc/weft/private.conf
            chown nobody /etc/weft/private.conf
            chmod 600 /etc/weft/private.conf
            weftd --check""")
        for setting in ("partitions_file: /root/hidden.conf", "state_dir: /srv/weft",
                        "partitions_file: /etc/weft/private.conf", "socket: /run/weftd.sock"):
            status, output = vm.attempt(f"echo '{setting}' | cat /run/config - >{CONFIG}; "
                                        "weftd --check")
            self.assertEqual(status, 78, output)
            self.assertRegex(output, "sandbox.*" + setting.split()[1])
        vm.run(f"cp /run/config {CONFIG}")

    def test_the_sandbox_can_write_only_these(self):
        bed.override("ExecStartPre=bash -c \"writable >/run/weft/writable || true\"")
        vm.run("systemctl restart weftd")
        paths = vm.run("cat /run/weft/writable; rm /run/weft/writable").split()
        bed.override("")
        management = {path for path in paths if re.match(r"/dev/infiniband/(umad|issm)\d$", path)}
        self.assertEqual(len(management), 2 * len(bed.adapters))
        self.assertEqual(set(paths) - management, {
            "/run/weft", "/var/lib/weft",
            # systemd gives the service private copies of these.
            "/tmp", "/var/tmp", "/dev/mqueue",
            *(f"/dev/{name}" for name in ("full", "null", "ptmx", "random", "urandom", "zero")),
            # Every user may write to these sockets.
            *(f"/run/systemd/{name}" for name in ("journal/dev-log", "journal/socket",
                                                  "journal/stdout", "notify",
                                                  "userdb/io.systemd.DynamicUser"))})

    def test_the_watchdog_restarts_it_when_it_hangs(self):
        self.assertEqual(bed.unit("WatchdogUSec"), "1min")
        bed.override("WatchdogSec=10")
        vm.run("systemctl restart weftd")
        # weftd's WATCHDOG=1 messages must reach systemd from within the sandbox.
        heard = bed.unit("WatchdogTimestampMonotonic")
        vm.wait_for("a sign of life", lambda: bed.unit("WatchdogTimestampMonotonic") != heard)
        pid = bed.unit("MainPID")
        vm.run(f"kill -STOP {pid}")
        vm.until(f"sleep 2; [ ! -e /proc/{pid} ]")
        bed.wait_until_up()
        self.assertEqual(bed.unit("NRestarts"), "1")
        self.assertIn("Watchdog timeout", vm.run("journalctl --quiet --unit weftd"))
        bed.override("")
        vm.run("systemctl restart weftd; systemctl reset-failed weftd")
        bed.check_service()


class Devices(Case):
    def test_a_device_that_is_renamed_is_shown_so(self):
        for old, new in (bed.devices[A], "ibp59s0"), ("ibp59s0", bed.devices[A]):
            vm.run(f"rdma dev set {old} name {new}")
            bed.wait_for_status(port=f"{new}:1", subnet_up=True)
            self.wait_for_status_text(new)

    def test_the_driver_goes_and_returns_with_other_names(self):
        pid, lids = bed.unit("MainPID"), self.lids()
        bed.unplug(B, C, D)
        bed.unplug(A)
        self.wait_for_status_text("no InfiniBand")
        self.assertNotIn("module loaded", bed.log())
        # This fails if weftd still has a umad or issm device open.
        vm.run("rmmod simhca ib_umad")
        bed.plug(B, C, D, A)
        # udev loads ib_umad only once in a boot, so the test has to load it again.
        self.wait_for_status_text("is the ib_umad module loaded")
        vm.run("modprobe ib_umad")
        self.assertEqual(bed.wait_until_up()["port"], "mlx5_3:1")
        bed.check_service()
        self.assertEqual((bed.unit("MainPID"), self.lids()), (pid, lids))

    def test_the_host_reboots_and_weftd_waits_for_its_own_port(self):
        lids = self.lids()
        vm.run(f"echo 'm_key: 0x1234' >>{CONFIG}; systemctl reload weftd")
        bed.ask("sweep")
        fabric.ask("unlink", "leaf0:1")
        bed.reboot()
        self.assertEqual(bed.unit("SubState"), "running")

        # An HCA on another subnet is registered first, has a link, and is named mlx5_0.
        bed.other_fabric.ask("stats", "reset")
        bed.plug(bed.foreign_adapter)
        self.assertEqual(bed.port_file(bed.foreign_adapter, "state"), "2: INIT")
        self.wait_for_status_text("waiting for port .*" + A.guid)
        bed.plug(A)
        bed.wait_for_status(port="mlx5_1:1", subnet_up=False)
        fabric.ask("relink", "leaf0:1")
        bed.bring_up()
        self.assertEqual(self.lids(), lids)
        self.assertEqual(bed.other_fabric.ask("stats")["sets"]["total"], 0)
        self.assertEqual(bed.port_file(bed.foreign_adapter, "state"), "2: INIT")


def load_tests(loader, tests, pattern):
    return unittest.TestSuite(map(loader.loadTestsFromTestCase,
                                  (FirstStart, Traffic, Tenants, Managers, Service, Devices)))


if __name__ == "__main__":
    unittest.main(verbosity=2, failfast=True)
