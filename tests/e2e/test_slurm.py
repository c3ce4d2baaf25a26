"""The scripts of contrib/slurm and `export slurm`, under Debian's slurmctld.

slurmctld runs as another user than weftd, with no slurmd, in a network namespace that has only a
loopback interface. Both need root.
"""
import ctypes
import fcntl
import os
import shutil
import signal
import socket
import struct
import subprocess
import unittest

from emulator import Emulator
from rig import BUILD, DEADLINE_S, HERE, TOOLS, Daemon, end, needs, wait_for

CLONE_NEWUTS, CLONE_NEWNET = 0x04000000, 0x40000000
SIOCSIFFLAGS, SIOCSIFADDR, IFF_UP = 0x8914, 0x8916, 1
USER = "nobody"
CONFIG = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser={user}
AuthType=auth/none
CredType=cred/none
MailProg=/bin/true
PluginDir={dir}/lib/slurm-wlm
StateSaveLocation={dir}/state
SlurmctldPidFile={dir}/state/pid
SlurmdTimeout=0
ProctrackType=proctrack/linuxproc
PrologSlurmctld={dir}/prolog
EpilogSlurmctld={dir}/epilog
TopologyPlugin=topology/tree
NodeName=DEFAULT State=UNKNOWN
NodeName=h000[00-15] NodeAddr=127.0.0.[1-16]
PartitionName=all Nodes=ALL Default=YES
"""


def setUpModule():
    if os.geteuid() or ctypes.CDLL(None).unshare(CLONE_NEWNET | CLONE_NEWUTS):
        raise unittest.SkipTest("this needs root, and a network namespace")
    socket.sethostname("localhost")
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
        # getaddrinfo() finds no IPv4 address on a machine that has only 127.0.0.1.
        address = struct.pack("H2x4s16x", socket.AF_INET, socket.inet_aton("127.0.1.1"))
        fcntl.ioctl(control, SIOCSIFADDR, struct.pack("16s", b"lo:1") + address)


@needs("slurmctld")
class Slurm(unittest.TestCase):
    def setUp(self):
        self.fabric = Emulator(self, "tree:4,4,4", "--training", "0")
        self.weftd = self.start_weftd()
        self.weftd.wait_until_up()
        self.dir = self.fabric.dir / "slurm"
        self.fabric.dir.chmod(0o755)
        # The other user may be unable to read the build directory.
        shutil.copytree(TOOLS / "lib", self.dir / "lib", symlinks=True)
        shutil.copytree(HERE.parent.parent / "contrib/slurm", self.dir / "contrib")
        for program in (BUILD / "weftctl", TOOLS / "bin/squeue"):
            shutil.copy(program, self.dir)
        self.weftctl = f"{self.dir}/weftctl --socket {self.weftd.socket}"
        for name in ("prolog", "epilog"):
            (self.dir / name).write_text(
                f'#!/bin/sh\nWEFTCTL="{self.weftctl}" WEFT_WAIT=$(/bin/cat {self.dir}/wait) '
                f'{self.dir}/contrib/{name}\nstatus=$?\n'
                f'echo $status >{self.dir}/state/{name}-$SLURM_JOB_ID\nexit $status\n')
            (self.dir / name).chmod(0o755)
        (self.dir / "wait").write_text(str(DEADLINE_S))
        (self.dir / "state").mkdir()
        shutil.chown(self.dir / "state", USER)
        (self.dir / "slurm.conf").write_text(CONFIG.format(dir=self.dir, user=USER))
        (self.dir / "topology.conf").write_text(self.weftd.ctl("export", "slurm").stdout)
        self.env = {"PATH": f"{self.dir}:{TOOLS}/bin:/usr/bin:/bin", "WEFTCTL": self.weftctl,
                    "SLURM_CONF": f"{self.dir}/slurm.conf", "LD_LIBRARY_PATH":
                    f"{self.dir}/lib:{self.dir}/lib/slurm-wlm"}
        self.allocated = 0
        self.start_slurmctld()

    def start_weftd(self, *flags, host="h00000"):
        return Daemon(self.fabric, *flags, host=host, config=f"scheduler_user: {USER}\n")

    def start_slurmctld(self):
        log = self.dir / "log"
        with log.open("wb") as file:
            process = subprocess.Popen([TOOLS / "bin/slurmctld", "-D", "-i"], env=self.env,
                                       cwd=self.dir, stdout=file, stderr=file,
                                       start_new_session=True)
        self.addCleanup(lambda: print(log.read_text(), flush=True))
        self.addCleanup(process.wait)
        self.addCleanup(os.killpg, process.pid, signal.SIGKILL)
        wait_for("slurmctld", lambda: "Running as primary" in log.read_text())
        # With no slurmd to report in, a node becomes idle only by way of being down.
        self.run_tool("scontrol", "update", "NodeName=ALL", "State=DOWN", "Reason=new")
        self.run_tool("scontrol", "update", "NodeName=ALL", "State=IDLE")

    def run_tool(self, *argv, user=None, fails=False):
        done = subprocess.run(argv, env=self.env, cwd=self.dir, user=user, text=True,
                              stdin=subprocess.DEVNULL, capture_output=True, timeout=DEADLINE_S)
        self.assertEqual(done.returncode != 0, fails, f"{argv}: {done.stdout}{done.stderr}")
        return done.stdout + done.stderr

    def await_script(self, name, job):
        path = self.dir / f"state/{name}-{job}"
        self.assertEqual(wait_for(name, lambda: path.exists() and path.read_text()), "0\n")

    def allocate(self, hosts):
        """Returns the job's ID once Slurm has run the prolog, and lets the job run."""
        self.allocated += 1
        self.addCleanup(end, subprocess.Popen(["salloc", "--no-shell", "-w", hosts], env=self.env,
                                              cwd=self.dir, stderr=subprocess.DEVNULL))
        self.await_script("prolog", self.allocated)
        wait_for("the job", lambda: f"{self.allocated} RUNNING" in
                 self.run_tool("squeue", "-o", "%A %T"))
        return str(self.allocated)

    def cancel(self, job):
        self.run_tool("scancel", job)
        self.await_script("epilog", job)

    def jobs(self):
        return {job["id"]: job["hosts"] for job in self.weftd.ask("job", "list")["jobs"]}

    def test_a_job_has_its_routes_from_prolog_to_epilog(self):
        self.assertRegex(self.run_tool("scontrol", "show", "topology"),
                         r"SwitchName=leaf1_\w+ Level=0 .*Nodes=h00004,h00005,h00006,h00007\n")
        job = self.allocate("h000[00-01,04,08]")
        self.allocate("h00015")
        self.assertEqual(self.jobs(), {job: "h[00000-00001,00004,00008]"})
        self.assertTrue(self.weftd.ask("job", "show", job)["placed"])
        refusal = self.run_tool(*self.weftctl.split(), "drain", "spine0", user=USER, fails=True)
        self.assertIn("permission denied", refusal)
        self.cancel(job)
        self.assertEqual(self.jobs(), {})

    def test_jobs_run_while_weftd_is_busy_away_or_a_standby(self):
        (self.dir / "wait").write_text("0.2")
        self.weftd.process.send_signal(signal.SIGSTOP)
        self.cancel(self.allocate("h000[00-01]"))
        self.weftd.process.send_signal(signal.SIGCONT)
        self.weftd.stop()
        (self.dir / "wait").write_text(str(2 * DEADLINE_S))
        self.cancel(self.allocate("h000[02-03]"))
        missed = self.allocate("h000[04,08]")

        master = self.start_weftd("--priority", "9", host="h00015")
        master.wait_until_up()
        self.weftd = self.start_weftd()
        self.weftd.wait_for_status(state="standby")
        self.cancel(self.allocate("h000[05,09]"))

        master.ask("job", "start", "99", "h000[12-13]")
        self.allocate("h00014")
        self.env["WEFTCTL"] = f"{self.dir}/weftctl --socket {master.socket}"
        self.run_tool(self.dir / "contrib/sync", user=USER)
        self.weftd = master
        self.assertEqual(self.jobs(), {missed: "h[00004,00008]"})


if __name__ == "__main__":
    unittest.main()
