"""A real Slurm on loopback, with its own configuration, key, ports and sockets."""

import contextlib
import getpass
import os
import shutil
import socket
import subprocess
import tempfile
import unittest
from pathlib import Path

from support import CommandTest, wait_until

SEARCH_PATH = os.environ.get("PATH", "") + ":/usr/sbin"
PROGRAMS = {name: shutil.which(name, path=SEARCH_PATH)
            for name in ("munged", "slurmctld", "slurmd", "srun")}
LIVE_NODES = ["n1", "n2", "n3", "n4"]

# All nodes are this host. n5 and n6 have no daemon, and `side` is not the default partition.
CONFIGURATION = """\
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={home}/munge.sock
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/%n
SlurmctldPidFile={home}/ctld.pid
SlurmdPidFile={home}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,sched_min_interval=0
MpiDefault=none
MailProg=/bin/true
KillWait=2
NodeName=DEFAULT CPUs={cpus}
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[1]}
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[2]}
NodeName=n3 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[3]}
NodeName=n4 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[4]}
NodeName=n5 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[5]} State=DOWN Reason=fan
NodeName=n6 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[6]} State=DRAIN Reason=dimm
PartitionName=main Nodes=n[1-3,5-6] Default=YES State=UP
PartitionName=side Nodes=n4 State=UP
"""


def free_ports(count):
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.socket()) for _ in range(count)]
        for each in sockets:
            each.bind(("127.0.0.1", 0))
        return [each.getsockname()[1] for each in sockets]


def end(process):
    process.terminate()
    try:
        process.wait(20)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


@unittest.skipUnless(all(PROGRAMS.values()), "Slurm and munge are not installed")
class SlurmTest(CommandTest):
    """While its tests run, Slurm's commands reach only the cluster that it started."""

    @classmethod
    def setUpClass(cls):
        home = Path(tempfile.mkdtemp(prefix="rigscale-slurm-"))
        cls.addClassCleanup(shutil.rmtree, home, ignore_errors=True)
        home.chmod(0o755)
        for name in ["state", *LIVE_NODES]:
            (home / name).mkdir()
        (home / "munge.key").touch(0o600)
        (home / "munge.key").write_bytes(os.urandom(128))
        (home / "slurm.conf").write_text(CONFIGURATION.format(
            home=home, ports=free_ports(7), user=getpass.getuser(), cpus=os.cpu_count()))

        cls.addClassCleanup(os.environ.update, dict(os.environ))
        for name in [name for name in os.environ if name.startswith(("SLURM", "SRUN", "SALLOC"))]:
            del os.environ[name]
        os.environ["SLURM_CONF"] = str(home / "slurm.conf")

        daemons = []

        def start(program, *words):
            with open(home / "log", "a", encoding="utf-8") as log:
                daemons.append(subprocess.Popen([PROGRAMS[program], *words], cwd=home,
                                                stdin=subprocess.DEVNULL, stdout=log, stderr=log))
            cls.addClassCleanup(end, daemons[-1])

        def alive():
            if any(daemon.poll() is not None for daemon in daemons):
                raise RuntimeError("a daemon has ended:\n" + (home / "log").read_text())
            return True

        start("munged", "--foreground", "--force", f"--key-file={home}/munge.key",
              f"--socket={home}/munge.sock", f"--pid-file={home}/munge.pid",
              f"--seed-file={home}/munge.seed")
        wait_until(lambda: alive() and (home / "munge.sock").exists())
        start("slurmctld", "-D", "-c")
        for node in LIVE_NODES:
            start("slurmd", "-D", "-N", node)
        wait_until(lambda: alive() and cls.all_idle())

    @staticmethod
    def slurm(*words):
        return subprocess.run(words, capture_output=True, text=True, timeout=90, check=False).stdout

    @classmethod
    def all_idle(cls):
        return cls.slurm("sinfo", "-Nho", "%T").split().count("idle") == len(LIVE_NODES)

    def jobs(self):
        """The name and state of each job that has not ended."""
        return sorted(self.slurm("squeue", "-ho", "%j:%T").split())

    def background(self, *words):
        process = subprocess.Popen(words, cwd=self.folder, stdin=subprocess.DEVNULL,
                                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.addCleanup(end, process)
        return process

    def setUp(self):
        super().setUp()
        wait_until(self.all_idle)
