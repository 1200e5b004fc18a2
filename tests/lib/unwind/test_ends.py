"""Stacks at a thread's first instruction, and past a function's last."""
from support.common import BUILD, IS_ARM64, MS, folded, workload
from support.live import LiveTest


class TestEnds(LiveTest):
    def test_a_return_from_a_signal_is_not_taken_for_the_next_function(self):
        path, _ = self.record("-F", 499, "--", workload("returns"))
        stacks = folded(path, "--metric", "cpu", "--comm", "returns")
        trampoline = "__kernel_rt_sigreturn" if IS_ARM64 else "trampoline"
        returning = stacks.through(trampoline).where(lambda stack: "handler" not in stack)
        assert returning.through("main", "take_signals").total() > 30 * MS
        for neighbour in ("never_called", "__kernel_getrandom"):
            assert stacks.through(neighbour) == {}

    def test_a_go_programs_entry_is_a_root(self):
        path, _ = self.record("-e", "page-faults,1", "--", BUILD / "zoom/grows", input="\n",
                              check=False)
        entry = "_rt0_arm64_linux" if IS_ARM64 else "_rt0_amd64_linux"
        stacks = folded(path, "--metric", "page-faults").through(entry)
        assert {stack[:2] for stack in stacks} == {("grows", entry)}
