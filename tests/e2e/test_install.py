"""`make install` and `make uninstall` in a scratch directory, and what the packages add."""
import os
import re
import stat
import subprocess
import unittest

from rig import BUILD, DEADLINE_S, HERE, Machine, end, wait_for

SOURCE = HERE.parent.parent
NOBODY = 65534
UNPRIVILEGED = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}


class Installed(unittest.TestCase):
    def setUp(self):
        self.machine = Machine(self)
        self.machine.dir.chmod(0o755)
        self.root = self.machine.dir / "a root"
        self.make("install")

    def make(self, target):
        done = self.machine.run("make", "-s", "-C", BUILD, target, f"DESTDIR={self.root}",
                                "systemdunitdir=/usr/lib/systemd/system")
        self.assertEqual(done.returncode, 0, done.stderr)

    def find(self, pattern):
        (path,) = self.root.rglob(pattern)
        return path

    def files(self):
        return {path for path in self.root.rglob("*") if not path.is_dir()}

    def config(self):
        (path,) = set(self.root.rglob("weft.yaml")) - {self.find("README.md").parent / "weft.yaml"}
        return path

    def test_an_ordinary_user_brings_a_fabric_up(self):
        weftsim, weftd, weftctl = map(self.find, ("bin/weftsim", "*bin/weftd", "bin/weftctl"))
        example = self.find("README.md").parent / "weft.yaml"
        home = self.machine.dir / "home"
        home.mkdir()
        os.chown(home, UNPRIVILEGED.get("user", -1), -1)
        user = dict(UNPRIVILEGED, cwd=home, text=True, stdout=subprocess.PIPE,
                    env=self.machine.env | {"WEFTSIM_SOCKET": str(home / "weftsim.sock")})

        def start(*argv):
            process = subprocess.Popen(argv, **user)
            self.addCleanup(end, process)
            return process

        def output(*argv):
            done = subprocess.run(argv, stderr=subprocess.STDOUT, timeout=DEADLINE_S, **user)
            assert done.returncode == 0, done.stdout
            return done.stdout

        self.assertIn(" ready ", start(weftsim, "serve", "tree:2,3,2").stdout.readline())
        self.assertIn(str(self.find("libweftsim.so").resolve()),
                      output(weftsim, "exec", "h00000", "cat", "/proc/self/maps"))
        start(weftsim, "exec", "h00000", weftd, "-c", example, "--state-dir", "state",
              "--socket", "sock")
        wait_for("the subnet", lambda: re.search(
            r'"subnet_up": ?true', output(weftctl, "--socket", "sock", "--json", "status")))
        wait_for("sound tables", lambda: output(weftsim, "audit"))

    def test_the_parts_are_there(self):
        wanted = {"weftd.service", "weftd@.service", "engine.h", "updown.c", "CHANGELOG.md"}
        wanted |= {page.name for page in [*SOURCE.glob("man/*.[1-8]"), *SOURCE.glob("doc/*.md")]}
        self.assertEqual(wanted - {path.name for path in self.files()}, set())
        self.assertRegex(self.find("completions/weftctl").read_text(), r"\A# Completion")

    def test_a_first_boot_enables_nothing(self):
        units = self.root / "usr/lib/systemd/system"
        (units / "other.service").write_text((units / "weftd.service").read_text())
        done = self.machine.run("systemctl", "--root", self.root, "preset-all")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual([link.name for link in self.root.rglob("*.wants/*")], ["other.service"])

    def test_the_configuration_is_private_and_goes_if_unchanged(self):
        self.assertEqual(stat.S_IMODE(self.config().stat().st_mode), 0o600)
        self.make("uninstall")
        self.assertEqual(self.files(), set())

    def test_a_changed_configuration_stays(self):
        config = self.config()
        config.write_text("priority: 7\n")
        self.make("install")
        self.make("uninstall")
        self.assertEqual(self.files(), {config})
        self.assertEqual(config.read_text(), "priority: 7\n")


class Packages(unittest.TestCase):
    def test_the_versions_agree(self):
        def first(pattern, name):
            return re.search(pattern, (SOURCE / name).read_text(), re.MULTILINE)[1]

        version = first(r"^AC_INIT\(\[weft\], \[(.*?)\]", "configure.ac")
        for name, pattern in (("CHANGELOG.md", r"^## (\d\S*)"),
                              ("contrib/debian/changelog", r"^weft \((.*?)\)"),
                              ("contrib/rpm/weft.spec", r"^Version: +(\S+)"),
                              ("contrib/rpm/weft.spec", r"^\* .* - (\S+)-\d+$")):
            self.assertEqual(first(pattern, name), version, name)

    def test_a_purge_disables_the_instances_and_keeps_the_state(self):
        machine = Machine(self)
        machine.env["DPKG_ROOT"] = str(machine.dir)
        wants = machine.dir / "etc/systemd/system/multi-user.target.wants"
        wants.mkdir(parents=True)
        for unit in ("weftd@mlx5_0:1.service", "opensm.service"):
            (wants / unit).symlink_to("absent")
        keys = machine.dir / "var/lib/weft/m_keys"
        keys.parent.mkdir(parents=True)
        keys.touch()
        postrm = SOURCE / "contrib/debian/weft.postrm"

        self.assertEqual(machine.run("sh", postrm, "upgrade").returncode, 0)
        self.assertEqual(len(os.listdir(wants)), 2)
        self.assertIn(f"keeping {keys.parent}", machine.run("sh", postrm, "purge").stdout)
        self.assertEqual(os.listdir(wants), ["opensm.service"])
        self.assertTrue(keys.exists())


if __name__ == "__main__":
    unittest.main(verbosity=2)
