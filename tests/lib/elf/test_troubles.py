"""What cannot be read costs only its own names."""
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest

from support.common import MS, folded, report, run, wait_until
from support.live import end, keep_kernel_symbols
from support.stacks import FEW_WAITS, StackTest, native
from support.stalling_fs import FLUSH, READ, StallingFs

KPTR_RESTRICT = Path("/proc/sys/kernel/kptr_restrict")


def endless_name():
    """Valid C++. Each template argument names the one before it twice."""
    digits = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    return "_Z1fI1AIiiE" + "".join(f"S0_IS{digit}_S{digit}_E" for digit in digits) + "Evv"


class TroubleTest(StackTest):
    @classmethod
    def setup_class(cls):
        cls.daemon = cls.serve(*FEW_WAITS)

    def work(self, program):
        """Through env, because this process would not serve files while it waits for an exec."""
        process = self.start("env", program, 300)
        assert process.wait() == 0
        return process

    def cpu_of(self, process, since="10m"):
        return self.daemon.folded(f"since={since}&metric=cpu&pid={process.pid}")

    def notes_on(self, process):
        answer = self.daemon.api(f"top?since=10m&metric=cpu&pid={process.pid}")
        return " ".join(answer["quality"]["notes"])

    def wait_while_it_answers(self):
        """Until all that has happened so far is stored."""
        with ThreadPoolExecutor() as pool:
            stored = pool.submit(self.daemon.now)
            while not wait([stored], 0.5).done:
                asked = time.monotonic()
                self.daemon.api("status")
                assert time.monotonic() - asked < 5
            stored.result()


def unnamed_in(stacks, file):
    return stacks.where(lambda stack: any(name.startswith(f"{file}+0x") for name in stack))


class TestTroubles(TroubleTest):
    def test_hidden_kernel_addresses_cost_only_kernel_names(self):
        self.add_cleanup(KPTR_RESTRICT.write_text, KPTR_RESTRICT.read_text())
        KPTR_RESTRICT.write_text("2")
        run("umount", "/proc/kallsyms")
        self.add_cleanup(keep_kernel_symbols)
        path, _ = self.record("-F", self.frequency, "--", "sh", "-c",
                              f"{native('old')} 300; sleep 0.2")
        stacks = folded(path)
        assert {name for stack in stacks
                for name in stack if name.endswith("_[k]")} - {"[softirq]_[k]"} == {"[kernel]_[k]"}
        assert stacks.through("sleep", "clock_nanosleep").total() > 190 * MS
        self.assert_only_work(folded(path, "--metric", "cpu"), "old_work", 300)
        assert "kptr_restrict" in " ".join(report("top", path)["quality"]["notes"])

    def test_a_file_that_stalls_the_worker_is_given_up(self):
        bad = self.scratch() / "bad"
        run("objcopy", f"--redefine-sym=old_work={endless_name()}", native("old"), bad)

        def worker():
            return run("pgrep", "-P", self.daemon.process.pid, "-f", "worker names").stdout

        first, other = self.work(bad), self.work(native("new"))
        self.wait_while_it_answers()
        self.assert_only_work(self.cpu_of(other), "new_work", 300)

        before = worker()
        second = self.work(bad)
        self.daemon.now()
        assert worker() == before
        for process in (first, second):
            self.assert_sampled(
                unnamed_in(self.cpu_of(process), "bad").through("__libc_start_main"), 300 * MS)
            assert f"Names are missing for {bad}" in self.notes_on(process)

    def test_a_stalled_file_system_costs_its_names_until_it_recovers(self):
        files = StallingFs(self.scratch(), native("old"), native("new"))
        self.add_cleanup(files.unmount)
        unreadable, other = self.work(files.folder / "old"), self.work(native("new"))
        self.wait_while_it_answers()
        self.assert_only_work(self.cpu_of(other), "new_work", 300)
        assert unnamed_in(self.cpu_of(unreadable), "old")
        assert "its file system has stalled" in self.notes_on(unreadable)

        unopened = self.start("env", files.folder / "new", 1000000)
        self.add_cleanup(end, unopened)
        wait_until(lambda: unnamed_in(self.cpu_of(unopened), "new"), "it is seen without names")
        assert {READ, FLUSH} <= files.held_operations()
        files.recover()
        wait_until(lambda: self.cpu_of(unopened, "2s").through("main", "new_work"), "it has names")


@pytest.mark.long
class TestHugeDwarf(TroubleTest):
    def test_a_gigabyte_of_dwarf_holds_nothing_up(self):
        for name in ("huge", "huge-zstd"):
            huge, other = self.work(native(name)), self.work(native("new"))
            self.wait_while_it_answers()
            self.assert_only_work(self.cpu_of(huge), "old_work", 300)
            self.assert_only_work(self.cpu_of(other).through("burn"), "new_work", 300)
