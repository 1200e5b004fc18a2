"""Go, from its own tables."""
import re

import pytest

from support.common import BUILD, ROOT, Stacks, folded, functions, has_chain, length_ns
from support.live import end
from support.stacks import StackTest, is_marked

SOURCE = ROOT / "tests/workloads/languages/service.go"
SERVED = ("runtime.goexit", "net/http.(*conn).serve", "main.handle")
LEAVES = ("main.checksum", "main.allocate", "main.readClock", "runtime.Stack.func1")


class GoTest(StackTest):
    frequency = 99

    @classmethod
    def setup_class(cls):
        cls.daemon = cls.serve()

    def nodes(self, query):
        return self.daemon.api(f"tree?metric=cpu&limit=100000&{query}")["nodes"]

    def is_in_vdso(self, query):
        return "[vdso]" in [node["module"] for node in self.nodes(query)]

    def check(self, program):
        """Returns its stacks on and off the CPU, and the window that they are from."""
        path = BUILD / "field/languages" / program
        if program.startswith("new") and not path.exists():
            pytest.skip("a current Go comes from conda-forge, which needs micromamba")
        service = self.start_ready(path)
        self.add_cleanup(end, service)
        # A signal that lands in systemstack cuts the stack. Enough samples tell its share from 1%.
        query = self.watch(f"pid={service.pid}", 900, *LEAVES, until=self.is_in_vdso)
        end(service)
        cpu, blocked = (self.daemon.folded(f"{query}&metric={name}") for name in ("cpu", "blocked"))
        for stacks in (cpu, blocked):
            self.assert_share(stacks.where(lambda s: "[truncated]" not in s), stacks, 0.99)
        cpu = cpu.where(lambda stack: not is_marked(stack))
        for name in LEAVES:
            self.assert_share(cpu.through(*SERVED, name), cpu.through(name), 0.98)

        # A traceback is made on the thread's own stack, and so is the call of the vDSO.
        tracing = cpu.through("runtime.Stack.func1")
        self.assert_share(tracing.through("main.traceSelf", "runtime.systemstack"), tracing, 0.98)

        assert any(has_chain(stack, "main.checksum", "main.mix") for stack in cpu)
        inlined = max((node for node in self.nodes(query) if node["function"] == "main.mix"),
                      key=lambda node: node["cost"])
        assert (inlined["file"], inlined["inlined"]) == (str(SOURCE), True)
        assert "the inlined line" in SOURCE.read_text().splitlines()[inlined["line"] - 1]
        self.assert_library_is_not_blamed(query)
        return cpu, blocked, self.daemon.api("labels?" + query)["window"]

    def assert_library_is_not_blamed(self, query):
        for path in self.daemon.api(f"rank?limit=1000&{query}")["paths"]:
            chain = functions(path["frames"])[:path["culprit"] + 1]
            if any(name.startswith("main.") for name in chain):
                assert not re.search(r"^(net|fmt|io|bufio|time|sync)\b", chain[-1]), chain


class TestGo(GoTest):
    def test_stripped_and_position_independent(self):
        self.check("go-stripped")

    def test_a_current_go_stripped_and_position_independent(self):
        self.check("newgo-stripped")

    def test_across_cgo(self):
        self.check_cgo("go-cgo")

    def test_a_current_go_across_cgo(self):
        self.check_cgo("newgo-cgo")

    def check_cgo(self, program):
        cpu, blocked, window = self.check(program)
        assert (blocked.through("runtime.goexit", "main.doze", "doze_in_c").total() >
                0.975 * length_ns(window))
        for stacks in (cpu, blocked):
            in_c = stacks.through("work_in_c")
            self.assert_share(in_c.through(*SERVED, "main.foreign", "runtime.cgocall"), in_c, 0.99)


class TestCallbacks(StackTest):
    def check(self, program):
        if program.startswith("new") and not (BUILD / "field/languages" / program).exists():
            pytest.skip("a current Go comes from conda-forge, which needs micromamba")
        # A signal's handler is on a third stack, and two are copied. Go sends one at our very rate.
        path, _ = self.record("-F", 99, "--", "env", "GODEBUG=asyncpreemptoff=1",
                              BUILD / "field/languages" / program)
        # Of a wait for a CPU only 32 KiB may be copied, and these stacks are larger.
        stacks = Stacks(folded(path, "--metric", "cpu") + folded(path, "--metric", "blocked"))
        down = ("call_down", "main.Down")
        for leaf, callers in (("main.work", ("main.main", *down, *down)),
                              ("work_in_c", ("main.main", *down, *down)),
                              ("main.workForThread", ("start_thread", "thread_main", *down))):
            working = stacks.through(leaf)
            right = working.where(lambda stack: not is_marked(stack) and callers == tuple(
                name for name in stack if name in callers))
            self.assert_share(right, working, 0.9)

    def test_c_frames_above_a_callback(self):
        self.check("go-callbacks")

    def test_c_frames_above_a_callback_in_a_current_go(self):
        self.check("newgo-callbacks")


@pytest.mark.long
class TestPlainGo(GoTest):
    def test_a_service(self):
        self.check("go-plain")

    def test_a_service_of_a_current_go(self):
        self.check("newgo-plain")
