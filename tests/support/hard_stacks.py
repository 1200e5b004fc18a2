"""Checks on a recording, at `path`, of the stacks and shapes workloads."""
from functools import cached_property

from support.common import MS, ROOT, folded, has_chain, report


class HardStacks:
    @cached_property
    def stacks(self):
        return {metric: folded(self.path, "--comm", "stacks", "--metric", metric)
                for metric in ("cpu", "blocked")}

    def assert_chain(self, *chain, root="main"):
        """Every stack through the chain's last two functions has all of it, on and off CPU."""
        for stacks in self.stacks.values():
            found = stacks.through(*chain[-2:])
            assert found.total() > 50 * MS
            assert found.where(lambda s: root in s and has_chain(s, *chain)) == found

    def test_two_thousand_frames_are_all_there(self):
        for stacks in self.stacks.values():
            deep = stacks.through("main", "deep", "work")
            assert deep.total() > 50 * MS
            assert {stack.count("recurse") for stack in deep} == {2000}

    def test_a_stack_that_is_too_large_keeps_its_leaf_under_one_root(self):
        cut = self.stacks["blocked"].through("recurse", "work").where(lambda s: "deep" not in s)
        assert cut.total() > 100 * MS
        assert {stack[1] for stack in cut} == {"[truncated]"}
        notes = report("rank", self.path, "--comm", "stacks")["quality"]["notes"]
        assert "too large to copy whole" in " ".join(notes)

    def test_large_frames_with_untouched_pages(self):
        self.assert_chain("main", "large_frame", "large_frame", "large_frame", "work")

    def test_a_frameless_leaf_keeps_its_caller(self):
        leaves = self.stacks["cpu"].through("frameless_leaf")
        assert leaves.total() > 200 * MS
        assert leaves.where(lambda s: has_chain(s, "work", "frameless_leaf")) == leaves

    def test_signal_handlers_lead_to_the_code_they_interrupted(self):
        for stacks in self.stacks.values():
            handled = stacks.through("handler")
            callers = [handled.through("main", name).total()
                       for name in ("on_same_stack", "on_alternate_stack")]
            assert min(callers) > 50 * MS
            assert sum(callers) == handled.total()

    def test_the_vdso_is_unwound(self):
        rows = report("top", self.path, "--comm", "stacks", "--metric", "cpu")["functions"]
        assert sum(row["own"] for row in rows if row["module"] == "[vdso]") > 20 * MS
        assert (self.stacks["cpu"].through("[truncated]") ==
                self.stacks["cpu"].through("[truncated]", "recurse"))

    def test_a_call_that_ends_its_function(self):
        self.assert_chain("main", "ends_in_a_call", "never_returns", "work")

    def test_a_thread_reaches_its_start(self):
        found = self.stacks["cpu"].through("in_thread", "work")
        assert found.total() > 50 * MS
        assert {stack.index("in_thread") for stack in found} == {3}

    def test_inlined_frames_have_their_lines(self):
        self.assert_chain("main", "with_inlining", "inlined_outer", "inlined_inner", "work")
        source = ROOT / "tests/workloads/stacks.c"
        lines = source.read_text().splitlines()
        nodes = report("tree", self.path, "--comm", "stacks", "--limit", 100000)["nodes"]
        for name in ("with_inlining", "inlined_outer", "inlined_inner"):
            node, = [node for node in nodes if node["function"] == name]
            assert node["file"] == str(source)
            assert f"the line in {name}" in lines[node["line"] - 1]

    def test_cpp_is_demangled(self):
        stacks = folded(self.path, "--comm", "shapes", "--metric", "cpu").through("main")
        smoothing = stacks.where(lambda s: has_chain(s, "main", "geometry::Mesh<double>::smooth"))
        self.assert_share(smoothing, stacks, 0.5)
