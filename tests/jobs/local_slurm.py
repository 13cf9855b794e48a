"""A real Slurm of one node on 127.0.0.1. Debian's packages are unpacked into a folder, and nothing is installed."""

import os
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager

PROGRAMS = ("slurmctld", "slurmd", "slurm-client", "slurm-wlm-basic-plugins")
LIBRARIES = ("libhwloc15", "liblz4-1", "libmunge2", "libnuma1")


def unpack(folder):
    """False where the packages cannot be had."""
    try:
        subprocess.run(["apt-get", "update", "-qq"], capture_output=True)
        subprocess.run(
            ["apt-get", "download", *PROGRAMS, *LIBRARIES], cwd=folder, capture_output=True, check=True
        )
    except (FileNotFoundError, subprocess.CalledProcessError):
        return False
    for package in folder.glob("*.deb"):
        subprocess.run(["dpkg", "--extract", package, folder], check=True)
    return True


def free_ports(count):
    with ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


def settings(folder, plugins, node):
    controller_port, node_port = free_ports(2)
    return {
        "ClusterName": "test",
        "SlurmctldHost": f"{node}(127.0.0.1)",
        "SlurmctldPort": controller_port,
        "SlurmdPort": node_port,
        "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",  # listen on that address alone
        "AuthType": "auth/none",
        "CredType": "cred/none",
        "SlurmUser": "root",
        "PluginDir": plugins,
        "StateSaveLocation": folder / "state",
        "SlurmdSpoolDir": folder / "spool",
        "SlurmctldPidFile": folder / "slurmctld.pid",
        "SlurmdPidFile": folder / "slurmd.pid",
        "ProctrackType": "proctrack/pgid",
        "MailProg": "/bin/true",
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_CPU",
        "SlurmdParameters": "config_overrides",
        "NodeName": f"{node} NodeAddr=127.0.0.1 CPUs=32",
        "PartitionName": f"test Nodes={node} Default=YES",
    }


@contextmanager
def running(folder):
    """Gives a function that runs one of Slurm's commands and returns what it printed."""
    [plugins], node = folder.glob("usr/lib/*/slurm-wlm"), socket.gethostname().split(".")[0]
    for name in ("state", "spool"):
        (folder / name).mkdir()
    conf = folder / "slurm.conf"
    conf.write_text("".join(f"{key}={value}\n" for key, value in settings(folder, plugins, node).items()))
    environment = os.environ | {
        "SLURM_CONF": str(conf),
        "LD_LIBRARY_PATH": f"{plugins}:{plugins.parent}",
        "PATH": f"{folder}/usr/bin:{folder}/usr/sbin:{os.environ['PATH']}",
    }

    def slurm(*command):
        ended = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert ended.returncode == 0, ended
        return ended.stdout.strip()

    with ExitStack() as stack:
        log = stack.enter_context((folder / "log").open("w"))
        for daemon in (
            ["slurmctld-wlm"],
            ["slurmd-wlm", "-N", node, "-d", folder / "usr/sbin/slurmstepd-wlm"],
        ):
            process = subprocess.Popen([*daemon, "-D"], env=environment, stdout=log, stderr=log)
            stack.callback(process.wait)
            stack.callback(process.kill)
            time.sleep(2)
        try:
            yield slurm
        finally:
            slurm("scancel", "--user=root")
            patience = time.monotonic() + 60  # a job that outlives the controller would wait for it for ever
            while slurm("squeue", "--noheader") and time.monotonic() < patience:
                time.sleep(0.5)
            slurm("scontrol", "shutdown")
