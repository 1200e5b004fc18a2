"""One program, from every compiler, linker and C library: the same names, chains and shares."""
from itertools import product

from pytest import approx

from support.common import MS, ROOT, folded, has_chain, report, run
from support.stacks import StackTest, is_marked, native

MUSL_PROGRAMS = ("callbacks", "musl-bfd-pie", "musl-bfd-static")
NEIGHBOURS = ("sixty", "thirty", "ten", "call_leaf")


def scoped(program, *names):
    scope = "chain::" if "xx" in program or "rust" in program else ""
    return [name if name == "main" and "rust" not in program else scope + name for name in names]


class TestToolchains(StackTest):
    frequency = 997

    @classmethod
    def setup_class(cls):
        files = sorted(native("chains").iterdir())
        cls.programs = [file.name for file in files]
        cls.path, done = cls.record("--", "sh", "-ec", "for each; do $each; done", "sh", *files,
                                    native("callbacks"))
        cls.truths = dict(zip(cls.programs, done.stdout.splitlines(), strict=True))
        cls.cpu, cls.blocked = (folded(cls.path, "--metric", each) for each in ("cpu", "blocked"))

    def chain(self, stacks, program, *last):
        names = scoped(program, "main", "outer", "inner", *last)
        return stacks.where(lambda stack: stack[0] == program and not is_marked(stack) and
                            has_chain(stack, *names))

    def test_neighbours_have_their_own_time(self):
        assert len(self.programs) == 28
        for program in self.programs:
            for name, ns in zip(NEIGHBOURS, self.truths[program].split(), strict=True):
                self.assert_sampled(self.chain(self.cpu, program, name), int(ns), name)

    def test_no_caller_is_skipped_or_invented(self):
        for program in self.programs:
            own = self.cpu.where(lambda stack: stack[0] == program)
            for names in (["sixty"], ["thirty"], ["ten"], ["call_leaf", "leaf"]):
                self.assert_share(self.chain(own, program, *names),
                                  own.through(*scoped(program, names[-1])), 1)
            asleep = self.chain(self.blocked, program, "sleep_in_libc").through("do_nanosleep_[k]")
            assert asleep.total() == approx(30 * MS, abs=5 * MS), program

    def test_stacks_are_whole(self):
        self.assert_share(self.cpu.where(lambda stack: not is_marked(stack)), self.cpu, 0.99)

    def test_stacks_pass_through_musl_without_its_tables(self):
        for between, name in [("qsort_r", "compare"), ("raise", "handle")]:
            stacks = self.cpu.through("callbacks", name)
            self.assert_share(stacks.through("in_thread", between), stacks, 1)
        for stacks, program in product((self.cpu, self.blocked), MUSL_PROGRAMS):
            own = stacks.through(program)
            assert [stack for stack in own if is_marked(stack) and
                    {"main", "in_thread"} & set(stack)] == []

    def test_names_are_those_of_the_symbol_tables(self):
        self.assert_names_are_right(self.path, 100, "--select",
                                    '{comm=~"rust|gxx.*|gcc-mold-spie|musl.*|library-lld"}')

    def test_lines_and_inlined_calls_need_no_address_ranges_table(self):
        for program, source in [("clang-lld-pie", "chain.c"), ("rust", "chain.rs")]:
            sections = run("readelf", "-SW", native("chains") / program).stdout
            assert ".debug_aranges" not in sections
            lines = (ROOT / "tests/workloads/native" / source).read_text().splitlines()
            # Not always the first: the guest's CPUs share a clock, so a busy one slows the other.
            paths = report("rank", self.path, "--comm", program, "--metric", "cpu")["paths"]
            path = next(path for path in paths if any(
                frame["function"].endswith("sixty") for frame in path["frames"]))
            frames = {frame["function"].split("::")[-1]: frame for frame in path["frames"]}
            for caller, callee in [("outer", "inner"), ("inner", "sixty"), ("sixty", "spend")]:
                assert frames[caller]["file"].endswith(source), frames[caller]
                assert callee + "(" in lines[frames[caller]["line"] - 1]
            assert frames["spend"]["inlined"]
