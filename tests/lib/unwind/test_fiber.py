"""Stacks that a program made by hand."""
from support.common import MS, folded, report
from support.stacks import StackTest, native

ENTRIES = ("on_heap", "on_mapping", "on_own_stack", "deep", "on_boost", "above_zero", "above_junk",
           "above_function", "on_thread")
CUTS = ("cut_by_zero", "cut_by_pointer", "cut_on_fiber")


class TestFibers(StackTest):
    @classmethod
    def setup_class(cls):
        cls.path, _ = cls.record("-F", 99, "--", native("fibers"))
        cls.stacks = [folded(cls.path, "--metric", metric) for metric in ("cpu", "blocked")]

    def assert_starts(self, *names):
        """Both of the work and of the sleep."""
        for stacks in self.stacks:
            working = stacks.through(names[-1], "work")
            assert {stack[1:len(names) + 1] for stack in working} == {names}
            assert working.total() > 20 * MS, names

    def test_a_fibers_stack_begins_at_its_entry(self):
        for entry in ENTRIES:
            self.assert_starts(entry)
        self.assert_starts("trampoline", "below_trampoline")

    def test_a_cut_stack_stays_truncated_and_the_tables_are_not_blamed(self):
        for name in CUTS:
            for stacks in self.stacks:
                assert ({stack[1:3] for stack in stacks.through(name, "work")} ==
                        {("[truncated]", name)})
        notes = " ".join(report("top", self.path)["quality"]["notes"])
        assert "led to no caller" in notes
        assert "without unwind tables" not in notes
