"""Runs the tests in batches, several at a time. Each batch is another pytest, in a guest or beside
this one, which writes its reports to a file. This one reads them and shows them as its own.

The same tests always share a guest, in the same order, so a failure can be repeated."""
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import pytest

from plugins.markers import Guest, files_of, guest_of
from plugins.preload import files_to_preload
from support.common import BUILD, IN_GUEST, OUT, ROOT, run

GUEST = ROOT / "tests/guest"
LOGS = OUT / "logs"
CORES = len(os.sched_getaffinity(0))
GUEST_SECONDS, LONG_GUEST_SECONDS = 7200, 86400
# The usual guest has too much for one core, so each of these folders gets its own.
OWN_GUESTS = ("lib/runtime", "lib")
# The settings of the tests that reach a guest.
VARIABLES = ("DWELL", "G_SLICE", "SOAK_SECONDS", "TSAN_OPTIONS")


def pytest_addoption(parser):
    # One more than the cores, since every batch sleeps at times.
    parser.addoption("--jobs", type=int, default=CORES + 1,
                     help="how many batches of tests run at once (default %(default)s)")
    parser.addoption("--arm64", metavar="ROOT", help="emulate arm64, with this folder as the root")
    parser.addoption("--batch", metavar="FILE", help="internal: run the tests that this file lists")


class ReportWriter:
    """A batch's side. It writes a line for each test, once the test has ended."""

    def __init__(self, config):
        self.config, self.reports = config, []
        self.file = open(Path(config.option.batch).with_suffix(".reports"), "a")

    def pytest_runtest_logreport(self, report):
        self.reports.append(self.config.hook.pytest_report_to_serializable(config=self.config,
                                                                           report=report))

    def pytest_runtest_logfinish(self):
        print(json.dumps(self.reports), file=self.file, flush=True)
        self.reports = []

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self):
        return "", "", ""

    def pytest_unconfigure(self):
        self.file.close()


def pytest_configure(config):
    if config.option.batch:
        config.pluginmanager.register(ReportWriter(config))


def last_lines(path):
    lines = path.read_text(errors="replace").splitlines() if path.exists() else []
    return "\n".join([f"--- {path}", *lines[-60:]])


class Batch:
    def __init__(self, name, guest, items):
        self.name, self.guest, self.config = name, guest, items[0].config
        self.left = {item.nodeid: item for item in items}
        self.log, self.kernel_log = LOGS / f"{name}.log", LOGS / f"{name}.kernel.log"
        self.boots = bool(guest or items[0].get_closest_marker("boots_guest"))
        self.reads = {file for item in items for file in files_of(item, "reads")}

    def unsaved(self):
        return {file for item in self.left.values() for file in files_of(item, "saves")}

    def command(self, listing):
        option = self.config.option
        words = ["-m", "pytest", "-qq", "--no-summary", "-p", "no:cacheprovider",
                 f"--kernels={option.kernels}", f"--capture={option.capture}",
                 f"--tb={option.tbstyle}",
                 *dict.fromkeys(str(item.path) for item in self.left.values())]
        if not self.guest:
            return [sys.executable, *words, f"--batch={listing}"]
        is_long = any(item.get_closest_marker("long") for item in self.left.values())
        preload = listing.with_suffix(".preload")
        preload.write_text("" if option.arm64 else "\n".join(files_to_preload()))
        return [GUEST, *self.guest.options(), *(["-a", option.arm64] if option.arm64 else []),
                "-t", str(LONG_GUEST_SECONDS if is_long or option.arm64 else GUEST_SECONDS),
                "-m", preload, "-l", self.kernel_log, "--", "env", f"BUILD={BUILD}",
                "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1",
                *(f"{name}={os.environ[name]}" for name in VARIABLES if name in os.environ),
                "/usr/bin/python3", *words, f"--batch=/run/out/{listing.relative_to(OUT)}"]

    def start(self, folder):
        listing = folder / f"{self.name}.json"
        listing.write_text(json.dumps(list(self.left)))
        self.reports, self.unread = open(listing.with_suffix(".reports"), "w+"), ""
        self.started = time.monotonic()
        with open(self.log, "w") as log:
            self.process = subprocess.Popen(
                self.command(listing), cwd=ROOT, start_new_session=True, stdin=subprocess.DEVNULL,
                stdout=None if self.config.option.capture == "no" else log,
                stderr=subprocess.STDOUT, env={**os.environ, "BUILD": str(BUILD), "OUT": str(OUT)})

    def show(self, reports):
        item, hook = self.left.pop(reports[0].nodeid), self.config.hook
        hook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        for report in reports:
            hook.pytest_runtest_logreport(report=report)
        hook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)

    def parse(self, data):
        if isinstance(data["longrepr"], list):  # That of a skip, which was a tuple.
            data["longrepr"] = tuple(data["longrepr"])
        return self.config.hook.pytest_report_from_serializable(config=self.config, data=data)

    def give_up(self):
        """For the tests that it never reported."""
        is_unavailable = (self.guest and self.guest.kernel == "latest" and
                          run(GUEST, "-f", "-k", "latest", check=False).returncode)
        problem = "\n".join([f"{self.name} ended with status {self.process.returncode} before this "
                             "test did", last_lines(self.log),
                             *([last_lines(self.kernel_log)] if self.guest else [])])
        for item in list(self.left.values()):
            skip = (str(item.path), 0, "the newest kernel cannot be downloaded here")
            outcome = ("skipped", skip) if is_unavailable else ("failed", problem)
            self.show([pytest.TestReport(item.nodeid, item.location, {}, *outcome, "call")])
            problem = problem.partition("\n")[0]

    def follow(self):
        """Shows what is new, and returns whether it has ended."""
        has_ended = self.process.poll() is not None
        *lines, self.unread = (self.unread + self.reports.read()).split("\n")
        for line in lines:
            self.show([self.parse(data) for data in json.loads(line)])
        if has_ended:
            self.reports.close()
            self.seconds = time.monotonic() - self.started
            if self.left:
                self.give_up()
        return has_ended

    def stop(self):
        os.killpg(self.process.pid, signal.SIGTERM)
        self.process.wait()


def batch_name(item, guest):
    """A native batch is a file."""
    path = item.path.relative_to(ROOT / "tests")
    if not guest:
        return "-".join(path.parts)
    folders = [folder for folder in OWN_GUESTS if guest == Guest() and path.is_relative_to(folder)]
    return "-".join([guest.name(), *folders[:1]]).replace("/", "-")


def plan(items):
    """The longest batches come first, and in each the files whose recordings others wait for."""
    saving = {item.path for item in items if item.get_closest_marker("saves")}
    groups = defaultdict(list)
    for item in sorted(items, key=lambda item: item.path not in saving):
        guest = guest_of(item)
        groups[batch_name(item, guest), guest].append(item)
    return sorted((Batch(*key, group) for key, group in groups.items()), key=lambda batch: (
        batch.guest != Guest(), not batch.guest,
        not any(item.get_closest_marker("slow") for item in batch.left.values()), -len(batch.left)))


def next_batch(waiting, running):
    """A guest keeps a core busy, so there are never more of them than cores."""
    unsaved = {file for batch in waiting + running for file in batch.unsaved()}
    has_free_core = sum(batch.boots for batch in running) < CORES
    return next((batch for batch in waiting
                 if not batch.reads & unsaved and (has_free_core or not batch.boots)), None)


def run_batches(session, waiting, folder):
    running, jobs = [], session.config.option.jobs
    try:
        while (waiting or running) and not session.shouldfail:
            while len(running) < jobs and (batch := next_batch(waiting, running)):
                waiting.remove(batch)
                batch.start(folder)
                running.append(batch)
            time.sleep(0.1)
            running = [batch for batch in running if not batch.follow()]
    finally:
        for batch in running:
            if batch.process.poll() is None:
                batch.stop()


def remove_old_files(batches):
    for file in {file for batch in batches for file in batch.unsaved()}:
        shutil.rmtree(file) if file.is_dir() else file.unlink(missing_ok=True)


BATCHES = pytest.StashKey[list]()


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session):
    """Returns None to let pytest run the tests itself, as it does one file of native tests."""
    option = session.config.option
    if IN_GUEST or option.batch or option.collectonly or session.testsfailed:
        return None
    batches = session.config.stash[BATCHES] = plan(session.items)
    if len(batches) <= 1 and not any(batch.guest for batch in batches):
        return None
    LOGS.mkdir(parents=True, exist_ok=True)
    remove_old_files(batches)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(dir=OUT) as folder:
        run_batches(session, list(batches), Path(folder))
    return True


def pytest_terminal_summary(terminalreporter, config):
    """A test's own duration is on its guest's clock, so --durations also gets these."""
    timed = [batch for batch in config.stash.get(BATCHES, ()) if hasattr(batch, "seconds")]
    if timed and config.option.durations is not None:
        terminalreporter.write_sep("=", "slowest batches")
        timed.sort(key=lambda batch: -batch.seconds)
        for batch in timed[:config.option.durations or None]:
            terminalreporter.write_line(f"{batch.seconds:.0f}s {batch.name}")
