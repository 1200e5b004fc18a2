"""Code that is made at run time, named through perf maps and jitdump files."""
import re

from pytest import approx

from support.common import BUILD, ROOT, SECOND, run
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

    def watch(self, process):
        """Returns its CPU stacks of the next seconds, and the notes on them."""
        query = f"pid={process.pid}&children&metric=cpu"
        answer = self.daemon.api(f"top?seconds=2&{query}")
        window = answer["window"]
        return (self.daemon.folded(f"{query}&since={window['start']}&until={window['end']}"),
                " ".join(answer["quality"]["notes"]))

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

    def assert_named(self, stacks, inner, outer, root):
        hot = stacks.where(lambda stack: inner in ";".join(stack))
        self.assert_share(hot, stacks, 0.6)
        rooted = hot.where(lambda stack: re.search(f"{root}.*{outer}", ";".join(stack)))
        self.assert_share(rooted, hot, 1)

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
        start = ("outerLoop", "middleCall")
        self.assert_no_caller_is_skipped(
            self.start_node("--perf-basic-prof", CALLS), (*start, "leafCall"),
            (*start, "viaBuiltin", "ArrayMap", "leafCall"))

    def test_java_amid_calls_and_returns(self):
        java = self.start_java("Calls")
        self.write_javas_map(java)
        self.assert_no_caller_is_skipped(java, ("middleCall", "applyAsLong", "leafCall"))

    def start_node(self, flag, script):
        return self.start_ready(*self.in_container(), "node", flag,
                                "--interpreted-frames-native-stack", "--no-turbo-inlining",
                                "--no-turbo-inline-array-builtins", script, cwd=self.scratch())

    def test_node_in_a_container(self):
        node = self.start_node("--perf-basic-prof", SCRIPT)
        stacks, notes = self.watch(node)
        end(node)
        self.assert_named(stacks, "innerLoop", "outerLoop", "node::Start")
        assert "--perf-basic-prof" not in notes

    def test_nodes_jitdump_in_a_container(self):
        node = self.start_node("--perf-prof", SCRIPT)
        stacks, _ = self.watch(node)
        end(node)
        self.assert_named(stacks, "innerLoop", "outerLoop", "node::Start")

    def test_node_without_its_flag_is_told_so(self):
        node = self.start_ready("node", SCRIPT)
        _, notes = self.watch(node)
        end(node)
        assert "run node with --perf-basic-prof" in notes

    def start_java(self, name):
        # main would be compiled at a time of its own, perhaps after the map is written.
        return self.start_ready(*self.in_container(), "java",
                                f"-XX:CompileCommand=exclude,{name}::main",
                                "-XX:+PreserveFramePointer", "-XX:-Inline", "-Xshare:auto",
                                "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", PROGRAMS,
                                name)

    def write_javas_map(self, java):
        inside = run("pgrep", "-P", java.pid).stdout.strip()
        run("nsenter", "--target", inside, "--pid", "--mount", "jcmd", "-J-Xint", 1,
            "Compiler.perfmap")
        self.daemon.api("labels?seconds=1&pid=1")  # The map is looked for twice a second.

    def test_java_in_a_container_before_and_after_it_writes_its_map(self):
        java = self.start_java("Spin")
        assert "-XX:+PreserveFramePointer" in self.watch(java)[1]
        self.write_javas_map(java)
        stacks, notes = self.watch(java)
        end(java)
        self.assert_named(stacks, "Spin.innerLoop", "Spin.innerLoop", "JavaMain")
        assert "Java code has no names" not in notes
