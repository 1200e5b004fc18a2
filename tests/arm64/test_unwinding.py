"""Stacks on arm64, of programs whose return addresses are signed."""
from pathlib import Path

import pytest

from support.common import BUILD, MS, folded, has_chain, report, run, workload
from support.hard_stacks import HardStacks
from support.live import LiveTest

pytestmark = pytest.mark.long

PACIASP = bytes.fromhex("3f2303d5")


class TestUnwinding(HardStacks, LiveTest):
    @classmethod
    def setup_class(cls):
        cls.path, _ = cls.record("-F", 199, "--", "sh", "-c",
                                 f"{workload('stacks')}; {workload('shapes')}")

    def test_return_addresses_are_signed_here(self):
        assert " paca " in Path("/proc/cpuinfo").read_text()
        assert PACIASP in Path(workload("stacks")).read_bytes()

    def test_kernel_frames_are_named_and_ours_are_gone(self):
        asleep = self.stacks["blocked"].through("main", "work")
        self.assert_share(asleep.where(lambda stack: stack[-1] == "do_nanosleep_[k]"), asleep, 0.9)

    def test_lazy_binding_leads_to_its_caller(self):
        path, _ = self.record("-F", 997, "--", "sh", "-c",
                              f"LD_BIND_NOT=1 {workload('returns')}; " * 6)
        binding = folded(path, "--metric", "cpu").through("take_signals", "_dl_fixup")
        assert binding.total() > 10 * MS
        self.assert_share(binding.through("_start", "main"), binding, 0.99)

    def test_a_programs_first_instruction_has_a_whole_stack(self):
        """Each process takes a page fault there."""
        path, _ = self.record("-F", 997, "--", "sh", "-c", f"{workload('births')} 0; " * 100)
        stacks = folded(path, "--comm", "births", "--metric", "cpu")
        first = stacks.where(lambda stack: has_chain(stack, "_start", "el0t_64_sync_[k]"))
        assert {stack[1] for stack in first} == {"_start"}


class TestLanguages(LiveTest):
    def test_python_frames_stand_between_the_native_ones(self):
        script = ("import time\ndef spin():\n  end = time.thread_time() + 2\n"
                  "  while time.thread_time() < end: sum(range(999))\n"
                  "def main():\n  time.sleep(3)\n  spin()\nmain()")
        path, _ = self.record("-F", 99, "--", "/usr/bin/python3", "-IS", "-c", script)
        stacks = folded(path, "--metric", "cpu")
        spinning = stacks.where(lambda stack: has_chain(stack, "<module>", "main", "spin"))
        assert spinning.total() > 1500 * MS
        self.assert_share(spinning.through("Py_BytesMain"), spinning, 0.99)

    def test_stripped_go_reaches_its_roots(self):
        program = BUILD / "zoom/grows"
        run(program, input="\n", check=False)
        # One run has only a sample or two, and at times none, in which a stack grows.
        path, _ = self.record("-F", 499, "--", "sh", "-c", f"echo | {program}; " * 15, check=False)
        # Its stacks are larger than what is copied of a thread that is preempted.
        walking = folded(path, "--metric", "cpu").through("main.(*walker).descend")
        self.assert_share(walking.through("runtime.goexit"), walking, 0.99)
        assert walking.through("runtime.morestack", "runtime.newstack")

    def test_a_mutexs_owner_is_named(self):
        process = self.start_ready(workload("deadlock"))
        path, _ = self.record("--seconds", 3, "-p", process.pid)
        assert report("stuck", path)["deadlocks"]
