"""Sampled CPU time of threads that run in short bursts. These need a guest whose clock counts
instructions: on a busy machine, any other gets its timers late, and mostly when it is idle."""
from field import test_times


class Rhythms(test_times.TimeTest):
    def test_light_and_heavy_loads(self):
        for truth in self.measure("light_load", "half_load", "full_load").values():
            self.assert_true_to_its_clocks(truth, ["cpu_ns"])

    def test_a_job_with_the_period_of_the_samples(self):
        self.assert_true_to_its_clocks(self.measure("in_step")["in_step"], ["cpu_ns"])
