"""Code that is made at run time: its frames, and its names in perf maps and jitdump files."""
import re

from pytest import approx

from support.common import BUILD, ROOT, SECOND
from support.live import LiveTest, end
from support.stacks import StackTest

PROGRAMS = BUILD / "field/languages"
SCRIPT = ROOT / "tests/workloads/languages/spin.js"
CALLS = ROOT / "tests/workloads/languages/calls.js"


class TestJits(LiveTest):
    @classmethod
    def setup_class(cls):
        cls.daemon = cls.serve()

    def in_container(self):
        """A prefix: its own pids, and its own /tmp unless this checkout is in there."""
        own_tmp = "" if ROOT.is_relative_to("/tmp") else "mount -t tmpfs none /tmp &&"
        return ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child", "sh", "-c",
                f'{own_tmp} exec "$@"', "sh"]

    def run_toy(self, mode):
        process = self.start(*self.in_container(), PROGRAMS / "toy_jit", mode)
        assert process.wait() == 0
        return f"pid={process.pid}&children&metric=cpu&since=1m"

    def test_a_later_name_wins_from_then_on(self):
        for mode in ("map", "dump"):
            stacks = self.daemon.folded(self.run_toy(mode))
            for name in ("first version", "second version"):
                # Four standard deviations of 49 samples.
                assert (stacks.through("main", "run_code", name).total() ==
                        approx(SECOND, abs=0.6 * SECOND)), (mode, stacks)
            assert stacks.through("half writ") == {}

    def test_a_missing_map_costs_only_those_names(self):
        query = self.run_toy("none")
        stacks = self.daemon.folded(query)
        assert stacks.through("main", "run_code", "[anonymous code]").total() > SECOND
        assert "perf map" in " ".join(self.daemon.api("top?" + query)["quality"]["notes"])

    def assert_no_caller_is_skipped(self, process, *chains):
        """A stack that is not marked shows, of the functions in the chains, the start of one."""
        pattern = "|".join({name for chain in chains for name in chain})
        query = StackTest.watch(self, f"pid={process.pid}&children", 400)
        end(process)
        stacks = self.daemon.folded(query + "&metric=cpu").where(
            lambda stack: re.search(pattern, ";".join(stack)))
        whole = stacks.where(lambda stack: "[truncated]" not in stack)
        self.assert_share(whole, stacks, 0.97)
        shown = {tuple(re.findall(pattern, ";".join(stack))) for stack in whole}
        assert shown <= {chain[:length + 1] for chain in chains for length in range(len(chain))}
        assert chains[0] in shown

    def test_node_amid_calls_and_returns(self):
        node = self.start_ready(*self.in_container(), "node", "--no-turbo-inlining",
                                "--no-turbo-inline-array-builtins", CALLS)
        start = ("outerLoop", "middleCall")
        self.assert_no_caller_is_skipped(node, (*start, "leafCall"),
                                         (*start, "viaBuiltin", "ArrayMap", "leafCall"))

    def test_java_amid_calls_and_returns(self):
        java = self.start_ready(*self.in_container(), "java", "-XX:-Inline", "-XX:+UseSerialGC",
                                "-XX:TieredStopAtLevel=1", "-cp", PROGRAMS, "Calls")
        self.assert_no_caller_is_skipped(java, ("middleCall", "applyAsLong", "leafCall"))

    def test_nodes_own_perf_map_and_jitdump_name_its_regular_expressions(self):
        for flag in ("--perf-basic-prof", "--perf-prof"):
            node = self.start_ready(*self.in_container(), "node", flag, SCRIPT, cwd=self.scratch())
            query = StackTest.watch(self, f"pid={node.pid}&children", 60)
            end(node)
            stacks = self.daemon.folded(query + "&metric=cpu")
            self.assert_share(stacks.through("outerLoop", "innerLoop"), stacks, 0.6)
            assert "RegExp" in "".join(stack[-1] for stack in stacks), flag
