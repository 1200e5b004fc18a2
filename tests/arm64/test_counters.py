"""Hardware events, from the counters that QEMU emulates on its instruction clock. There each
instruction takes one cycle and one nanosecond."""
from common import folded, report, truths, workload
from live.harness import LiveTest

PERIOD = 1000003


class Counters(LiveTest):
    @classmethod
    def setUpClass(cls):
        cls.path, done = cls.record("--budget", 5000, "-e", f"cycles,{PERIOD}", "-e",
                                    f"instructions,{PERIOD}", "--", workload("account"), 1)
        cls.truths = truths(done.stdout)

    def test_a_functions_counts_are_its_cpu_time(self):
        for metric in "cycles", "instructions":
            for name in "spin_left", "spin_right":
                truth = self.truths[name]["cpu_ns"]
                self.assertAlmostEqual(folded(self.path, "--metric", metric).through(name).total(),
                                       truth, delta=4 * (truth * PERIOD) ** 0.5, msg=(metric, name))

    def test_instructions_per_cycle(self):
        totals = report("cpus", self.path)["cpus"][0]["totals"]
        self.assertAlmostEqual(totals["instructions"] / totals["cycles"], 1, delta=0.05)
