"""Paths, the program and its answers, and the base of every class of tests."""
import json
import os
import re
import socket
import subprocess
import tempfile
import time
from collections import Counter
from datetime import datetime
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BUILD", ROOT / "build")).resolve()
OUT = Path(os.environ.get("OUT", BUILD / "guest-out")).resolve()
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "dwell")
IN_GUEST = bool(os.environ.get("DWELL_TEST_GUEST"))
# Outside the guest, only commands that read recordings are run, and under the sanitizers.
DWELL = BUILD / os.environ.get("DWELL", "dwell" if IN_GUEST else "tests/dwell")
IS_ARM64 = os.uname().machine == "aarch64"
MS = 1_000_000
SECOND = 1000 * MS
STATES = ("cpu_ns", "runnable_ns", "blocked_ns")


def workload(name):
    return str(BUILD / "workloads" / name)


def run(*command, check=True, **options):
    options.setdefault("stdin", None if "input" in options else subprocess.DEVNULL)
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                          errors="replace", **{"timeout": 300, **options})
    if check and done.returncode:
        raise AssertionError(f"{command} exited with {done.returncode}: {done.stderr}")
    return done


def make(*arguments, **options):
    # Under another spelling of the same folder, make would build the program again.
    build = BUILD.relative_to(ROOT) if BUILD.is_relative_to(ROOT) else BUILD
    done = run("make", "-sC", ROOT, f"BUILD={build}", *arguments, check=False, **options)
    assert not done.returncode, done.stdout + done.stderr


def wait_until(condition, what, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting until {what}")
        time.sleep(0.2)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def read_until(pipe, word):
    text = ""
    while word not in text:
        line = pipe.readline()
        if not line:
            raise AssertionError(f"the output ended before {word!r}: {text}")
        text += line
    return text


def dwell(*arguments, **options):
    return run(DWELL, *arguments, **options)


def report(*arguments):
    return json.loads(dwell(*arguments, "--json").stdout)


def instant_ns(text):
    seconds = datetime.fromisoformat(text[:19] + "+00:00").timestamp()
    return int(seconds) * SECOND + int(text[20:29])


def length_ns(span):
    return instant_ns(span["end"]) - instant_ns(span["start"])


def functions(frames):
    return [frame["function"] for frame in frames]


def truths(output):
    """What a workload measured of itself, by function."""
    found = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    for truth in found:
        truth["blocked_ns"] = truth["wall_ns"] - truth["cpu_ns"] - truth["runnable_ns"]
    return {truth["function"]: truth for truth in found}


class Stacks(Counter):
    """Folded stacks: tuples of names, with their values."""

    @classmethod
    def parse(cls, text):
        stacks = cls()
        for line in text.splitlines():
            stack, value = line.rsplit(" ", 1)
            stacks[tuple(stack.split(";"))] += int(value)
        return stacks

    def where(self, test):
        return Stacks({stack: value for stack, value in self.items() if test(stack)})

    def through(self, *names):
        return self.where(lambda stack: all(name in stack for name in names))


def folded(*arguments):
    return Stacks.parse(dwell("export", "--format", "folded", *arguments).stdout)


def has_chain(stack, *names):
    """Whether the names follow each other directly."""
    return any(stack[i:i + len(names)] == names for i in range(len(stack)))


class Case:
    """tests/conftest.py gives a class and each of its tests an ExitStack."""

    @classmethod
    def add_class_cleanup(cls, function, *arguments, **options):
        cls.class_cleanups.callback(function, *arguments, **options)

    def add_cleanup(self, function, *arguments, **options):
        self.cleanups.callback(function, *arguments, **options)

    @classmethod
    def scratch(cls):
        """A folder that every user can write to."""
        folder = tempfile.TemporaryDirectory()
        cls.add_class_cleanup(folder.cleanup)
        os.chmod(folder.name, 0o1777)
        return Path(folder.name)

    def assert_refused(self, done, status, *words):
        """One line on standard error that has the words, and nothing on standard output."""
        assert (done.returncode, done.stdout) == (status, ""), done.stderr
        assert len(done.stderr.splitlines()) == 1, done.stderr
        for word in words:
            assert word in done.stderr

    def assert_share(self, part, whole, least):
        rest = Stacks(whole - part)
        assert whole.total() > 0
        assert part.total() / whole.total() >= least, [(stack[:3], stack[-12:], value)
                                                       for stack, value in rest.most_common(4)]


def libraries_of(*programs):
    """With those that the daemon loads once it runs."""
    served = run("cc", "-print-file-name=libmicrohttpd.so.12").stdout.strip()
    return [os.path.normpath(served),
            *re.findall(r"(/\S+) \(0x", run("ldd", served, *programs).stdout)]
