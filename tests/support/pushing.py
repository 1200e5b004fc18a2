"""The real pusher, over histories that a test writes."""
import json
import os
import sqlite3
import subprocess
import tempfile
import time
from collections import Counter

from support.common import BUILD, MS, SECOND, Case, instant_ns
from support.pyroscope import Pyroscope, totals

CPU, RUNNABLE, BLOCKED, SPAWN = range(4)
WINDOW, SETTLE, MINUTE = 15 * SECOND, 20 * SECOND, 60 * SECOND
DAY = 24 * 60 * MINUTE
ENVIRONMENT = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}


def sample(time_ns, service, *stack, kind=CPU, weight=20 * MS, syscall=""):
    return [kind, time_ns, weight, kind in (RUNNABLE, BLOCKED), service, syscall, stack]


class Pusher:
    def __init__(self, *arguments):
        self.errors = tempfile.TemporaryFile("w+")
        self.process = subprocess.Popen([BUILD / "tests/push", *map(str, arguments)], text=True,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        stderr=self.errors, env=ENVIRONMENT)

    def tell(self, message):
        print(json.dumps(message), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline() or self.log())

    def wait(self, condition):
        deadline = time.monotonic() + 60
        while not condition(status := self.tell("status")):
            if time.monotonic() > deadline:
                raise AssertionError(f"gave up waiting: {status} {self.log()}")
            time.sleep(0.02)
        return status

    def reach(self, time_ns):
        return self.wait(lambda status: status["until"] and instant_ns(status["until"]) >= time_ns)

    def log(self):
        return os.pread(self.errors.fileno(), 1 << 20, 0).decode()

    def kill(self):
        with self.process:
            self.process.kill()

    def stop(self):
        """Fails for a leak, too."""
        self.process.stdin.close()
        if self.process.wait(20):
            raise AssertionError(self.log())


class PushTest(Case):
    option, server_class = "--push-url", Pyroscope

    def setup_method(self):
        self.folder = self.scratch()
        self.start = time.time_ns() // WINDOW * WINDOW - 30 * MINUTE
        self.end = self.start
        self.truth = Counter()
        self.server = self.serve()

    def serve(self, **options):
        server = self.server_class(**options)
        self.add_cleanup(server.close)
        return server

    def pusher(self, *options):
        pusher = Pusher(self.option, self.server.url, *options, self.folder)
        self.add_cleanup(pusher.errors.close)
        self.add_cleanup(pusher.kill)
        return pusher

    def store(self, pusher, samples=(), length=WINDOW, step=0):
        """The next chunk. Returns its end."""
        pusher.tell({"start": self.end, "end": self.end + length, "samples": samples, "step": step})
        for kind, _, weight, _, service, _, stack in samples:
            self.truth["process_cpu" if kind == CPU else "offcpu", service, stack] += weight
        self.end += length
        return self.end

    def work(self, pusher, windows, services=("web", "db"), step=0):
        """Windows that each have stacks of their own, and a quiet time that settles them."""
        for _ in range(windows):
            samples = [sample(self.end + SECOND, name, "main", f"at{self.end}")
                       for name in services]
            last = self.store(pusher, samples, step=step)
        self.store(pusher, length=2 * WINDOW, step=step)
        return last + step

    def push(self, pusher, until):
        pusher.tell("start")
        status = pusher.reach(until)
        pusher.stop()
        return status

    def edit_history(self, sql):
        with sqlite3.connect(self.folder / "history.dwell") as history:
            history.execute(sql)
        history.close()

    def place_cursor(self, time_ns):
        (self.folder / "push.json").write_text(json.dumps(
            {"next_ns": time_ns, "stream": 0, "start_ns": 0, "clock_ns": 0, "done": [],
             "services": []}))

    def assert_each_once(self):
        assert totals(self.server.profiles) == self.truth
        assert len(self.server.compacted()) == len(self.server.profiles)
