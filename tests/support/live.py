"""Daemons and workloads that end with the test class that started them."""
import http.client
import json
import os
import subprocess
from pathlib import Path

import pytest

from support import common
from support.common import DWELL, Stacks, read_until, wait_until

NOBODY = 65534


def as_user(uid, *groups):
    """A prefix for a command."""
    membership = f"--groups={','.join(map(str, groups))}" if groups else "--clear-groups"
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}", membership]


def losses(answer):
    """A report's losses, but for one that cannot be helped. On kernels as new as sched_exit_tp,
    and on real-time ones, a hook is skipped while another user of it, or of a BPF map, has been
    preempted on that CPU."""
    can_skip = ("PREEMPT_RT" in os.uname().version or
                b"sched_exit_tp\0" in Path("/sys/kernel/btf/vmlinux").read_bytes())
    return {cause: count for cause, count in answer["quality"]["lost"].items()
            if count and not (can_skip and cause == "nested_hook")}


def list_bpf(kind, *options):
    """bpftool fails when it comes across an object that is being made or removed."""
    def attempt():
        done = common.run("bpftool", *options, kind, "list", check=False)
        return not done.returncode and done

    return wait_until(attempt, f"bpftool lists each {kind}").stdout


def keep_kernel_symbols():
    """See plugins/kernel_symbols.py."""
    common.run("mount", "--bind", "/run/kallsyms", "/proc/kallsyms")


def end(process):
    process.kill()
    process.wait()
    for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
        pipe.close()


class Daemon:
    def __init__(self, process):
        self.process = process
        self.log = read_until(process.stderr, "try `dwell rank`")
        self.urls = [line.split()[-1] for line in self.log.splitlines() if "listening on" in line]
        self.url = self.urls[0]
        self.headers = {}

    def request(self, path, method="GET", **headers):
        connection = http.client.HTTPConnection(self.url.removeprefix("http://"), timeout=120)
        headers = {**self.headers, **headers}
        try:
            connection.request(method, path, headers={name.replace("_", "-"): value
                                                      for name, value in headers.items()})
            response = connection.getresponse()
            response.body = response.read()
            return response
        finally:
            connection.close()

    def get(self, path):
        response = self.request(path)
        if response.status != 200:
            raise AssertionError(f"{path}: {response.status} {response.body}")
        return response.body

    def api(self, path):
        return json.loads(self.get("/api/v1/" + path))

    def folded(self, query):
        return Stacks.parse(self.get("/debug/pprof/wall?format=folded&" + query).decode())

    def now(self):
        """An instant at which every thread's totals were read."""
        return self.api("labels?since=1s&pid=1")["window"]["end"]


@pytest.mark.guest
class LiveTest(common.Case):
    # A server in the tests' own process makes it look like a relay, which needs a token.
    runs_servers = False

    @classmethod
    def start(cls, *command, **options):
        pipe = subprocess.PIPE
        options = {"stdin": pipe, "stdout": pipe, "stderr": pipe, **options}
        process = subprocess.Popen([str(word) for word in command], text=True, **options)
        cls.add_class_cleanup(end, process)
        return process

    @classmethod
    def start_ready(cls, *command, **options):
        process = cls.start(*command, **options)
        read_until(process.stdout, "ready")
        return process

    @classmethod
    def serve(cls, *options, state_dir=None, prefix=()):
        daemon = Daemon(cls.start(*prefix, DWELL, "serve", "--listen", "127.0.0.1:0",
                                  "--state-dir", state_dir or cls.scratch(), *options))
        if cls.runs_servers:
            token = common.dwell("token", daemon.url).stdout.strip()
            daemon.headers["Authorization"] = f"Bearer {token}"
        return daemon

    @classmethod
    def record(cls, *arguments, **options):
        """Returns the recording's path and the finished process."""
        path = cls.scratch() / "test.dwell"
        return path, common.dwell("record", "-o", path, *arguments, **options)

    @staticmethod
    def go(process):
        process.stdin.write("\n")
        process.stdin.flush()
