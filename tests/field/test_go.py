"""Go, from its own tables."""
import time

from common import BUILD, ROOT, has_chain
from live.harness import LiveTest, end

SOURCE = ROOT / "tests/field/languages/service.go"
SERVED = ("runtime.goexit", "net/http.(*conn).serve", "main.handle")


class Go(LiveTest):
    @classmethod
    def setUpClass(cls):
        cls.daemon = cls.serve("--frequency", 199)

    def check(self, program):
        """Returns its stacks on and off the CPU."""
        service = self.start_ready(BUILD / "field/languages" / program)
        time.sleep(1)
        window = self.daemon.api("labels?seconds=4&pid=1")["window"]
        end(service)
        query = f"pid={service.pid}&since={window['start']}&until={window['end']}"
        cpu, blocked = (self.daemon.folded(f"{query}&metric={name}") for name in ("cpu", "blocked"))
        for stacks in (cpu, blocked):
            self.assert_share(stacks.where(lambda s: "[truncated]" not in s), stacks, 0.99)
        for name in ("main.checksum", "main.allocate", "main.readClock"):
            self.assert_share(cpu.through(*SERVED, name), cpu.through(name), 0.98)

        # Large allocations are made on the thread's own stack, and so is the call of the vDSO.
        on_system_stack = cpu.through("runtime.systemstack", "runtime.(*mheap).allocSpan")
        self.assert_share(on_system_stack.through("runtime.mallocgc"), on_system_stack, 0.9)
        nodes = self.daemon.api(f"tree?metric=cpu&limit=100000&{query}")["nodes"]
        self.assertIn("[vdso]", [node["module"] for node in nodes])

        self.assertTrue(any(has_chain(stack, "main.checksum", "main.mix") for stack in cpu))
        inlined = max((node for node in nodes if node["function"] == "main.mix"),
                      key=lambda node: node["cost"])
        self.assertEqual((inlined["file"], inlined["inlined"]), (str(SOURCE), True))
        self.assertIn("the inlined line", SOURCE.read_text().splitlines()[inlined["line"] - 1])
        return cpu, blocked

    def test_a_service(self):
        self.check("go-plain")

    def test_stripped_and_position_independent(self):
        self.check("go-stripped")

    def test_across_cgo(self):
        cpu, blocked = self.check("go-cgo")
        self.assertGreater(blocked.through("runtime.goexit", "main.doze", "doze_in_c").total(),
                           3.9e9)
        for stacks in (cpu, blocked):
            in_c = stacks.through("work_in_c")
            self.assert_share(in_c.through(*SERVED, "main.foreign", "runtime.cgocall"), in_c, 0.99)
