"""The guest as a host that runs systemd and has never seen the checkout."""
import json
import linecache
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.common import BUILD, OUT, ROOT, Stacks, has_chain, read_until, run, wait_until
from support.live import LiveTest, as_user
from support.split_library import SPLIT, install

OWNER, STRANGER, MEMBER = 1234, 1235, 1236
HOME = Path("/home/owner")
KIT = Path("/run/kit")
CONTAINER = "c1" * 32
SCRIPT = """
import sys
def await_order():
    print("ready", flush=True)
    sys.stdin.readline()
await_order()
"""


def systemctl(*arguments, **options):
    return run("systemctl", *arguments, **options).stdout.strip()


def unit():
    return dict(line.split("=", 1) for line in systemctl("show", "dwell").splitlines())


def journal():
    return run("journalctl", "--unit=dwell", "--output=cat").stdout


def ask(path, *options, url="http://127.0.0.1:7117"):
    return run("curl", "-sS", "--fail-with-body", *options, url + path).stdout


def api(path, *options, **keywords):
    return json.loads(ask("/api/v1/" + path, *options, **keywords))


def stacks_of(selection):
    return Stacks.parse(ask(f"/debug/pprof/wall?format=folded&since=30m&{selection}"))


def await_chain(selection, *chain):
    """Returns the stacks that hold the chain, once there are some."""
    return wait_until(lambda: stacks_of(selection).where(lambda stack: has_chain(stack, *chain)),
                      f"{selection} shows {chain}")


def write_secret(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.parent.chmod(0o700)
    path.write_text(text)
    path.chmod(0o600)


def hide_checkout():
    KIT.mkdir()
    for path in (BUILD / "packaging/dwell.deb", BUILD / "packaging/local.tar", SPLIT / "main",
                 BUILD / "field/native/old", SPLIT / "served/lib.so", SPLIT / "served/lib.debug",
                 SPLIT / "served/id"):
        shutil.copy(path, KIT)
    # For tracebacks: lines without a time are never read again.
    for path in map(str, Path(__file__).parent.glob("*.py")):
        linecache.cache[path] = (0, None, linecache.getlines(path), path)
    os.chdir("/")
    for folder in {BUILD, ROOT}:
        if folder.exists():
            run("mount", "-t", "tmpfs", "none", folder)


def shorten_dpkg_database():
    """Leaves the package's dependencies. Reading all the others would take the guest a minute."""
    names = re.findall(r"(?:^|, )([^ ,\n]+)", run("dpkg-deb", "-f", KIT / "dwell.deb",
                                                  "Depends").stdout)
    short = Path("/run/dpkg")
    for folder in ("info", "updates"):
        (short / folder).mkdir(parents=True)
    shutil.copy("/var/lib/dpkg/info/format", short / "info")
    for name in names:
        for files in (f"{name}.list", f"{name}:amd64.list"):
            if Path("/var/lib/dpkg/info", files).exists():
                shutil.copy(Path("/var/lib/dpkg/info", files), short / "info")
    (short / "status").write_text(run("dpkg-query", "--status", *names).stdout)
    run("mount", "--bind", short, "/var/lib/dpkg")


def private_copy(name, target):
    """A new file, which only its owner can read."""
    install(KIT / name, target)
    for path in (target, target.parent):
        os.chown(path, OWNER, OWNER)
        path.chmod(0o700)
    return target


@pytest.mark.systemd
class HostTest(LiveTest):
    @classmethod
    def setup_class(cls):
        assert Path("/run/job/command").exists(), "these install a service: use tests/guest -s"
        hide_checkout()
        shorten_dpkg_database()
        # Each start of the daemon would spend seconds on libc's debug data.
        run("mount", "-t", "tmpfs", "none", "/usr/lib/debug")
        cls.add_class_cleanup(lambda: (OUT / "journal.log").write_text(
            run("journalctl", "--output=short-monotonic", "--priority=info").stdout))

    @classmethod
    def start_work(cls, program):
        """It burns in old_work when told to, and sleeps before and after."""
        return cls.start_ready(*as_user(OWNER), program, 400, "wait")

    @classmethod
    def work(cls, process):
        cls.go(process)
        read_until(process.stdout, "ready")

    @classmethod
    def start_deleted(cls):
        program = private_copy("old", cls.scratch() / "gone/deleted")
        process = cls.start_work(program)
        program.unlink()
        return process

    @classmethod
    def start_python(cls):
        return cls.start_ready(*as_user(OWNER), "/usr/bin/python3", "-S", "-c", SCRIPT)

    @classmethod
    def start_container(cls):
        """Its program is in a mount namespace of its own, and its name in containerd's state."""
        write_secret(Path("/run/containerd/io.containerd.runtime.v2.task/k8s.io", CONTAINER,
                          "config.json"),
                     json.dumps({"annotations": {"io.kubernetes.cri.container-name": "till"}}))
        cgroup = Path(f"/sys/fs/cgroup/pods/cri-containerd-{CONTAINER}.scope")
        cgroup.mkdir(parents=True, exist_ok=True)
        return cls.start_ready(
            "unshare", "--mount", "sh", "-ec",
            f"echo $$ >{cgroup}/cgroup.procs; mount -t tmpfs none /mnt; cp {KIT}/old /mnt/till;"
            "exec /mnt/till 400 wait")

    @staticmethod
    def run_briefly(program):
        subprocess.run([program, "60"], user=OWNER, check=True)

    def assert_whole(self, selection):
        for stack in await_chain(selection, "main", "old_work"):
            assert stack[1] == "_start", stack
