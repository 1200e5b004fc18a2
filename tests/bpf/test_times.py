"""Durations and totals hold whatever the scheduler, the CPUs and the clock do."""
import math
import os
import time
from pathlib import Path

import pytest
from pytest import approx

from support.common import MS, SECOND, STATES, instant_ns, length_ns, truths, wait_until
from support.stacks import StackTest, native

SECOND_CPU = Path("/sys/devices/system/cpu/cpu1/online")


def step_clock(seconds):
    time.clock_settime(time.CLOCK_REALTIME, time.time() + seconds)


class TimeTest(StackTest):
    @classmethod
    def setup_class(cls):
        cls.daemon = cls.serve()

    def measure(self, *names, prefix=(), meanwhile=lambda: None):
        process = self.start_ready(*prefix, native("rhythms"), *names)
        self.go(process)
        meanwhile()
        found = truths(process.communicate(timeout=1200)[0])
        assert set(found) == set(names)
        self.daemon.now()
        return found

    def assert_true_to_its_clocks(self, truth, *groups):
        """The sum of each group of states, both as a total and as samples."""
        name = truth["function"]
        thread, = self.daemon.api(f"threads?since=5m&tid={truth['tid']}")["threads"]
        life_ns = instant_ns(thread["end"]) - instant_ns(thread["start"])
        assert sum(thread[state] for state in STATES) == approx(life_ns, abs=0.02 * life_ns), name
        for states in groups or zip(STATES):
            expected = sum(truth[state] for state in states)
            assert (sum(thread[state] for state in states) ==
                    approx(expected, abs=0.02 * life_ns)), (name, states)
            self.assert_samples_match(truth, states, life_ns)

    def assert_samples_match(self, truth, states, life_ns):
        name, query = truth["function"], f"since=5m&tid={truth['tid']}"
        expected, period_ns = sum(truth[state] for state in states), SECOND / self.frequency
        sampled = sum(self.daemon.folded(f"{query}&metric={state.removesuffix('_ns')}")
                      .through(name).total() for state in states)
        assert sampled == approx(expected, abs=4 * math.sqrt(max(expected, period_ns) * period_ns) +
                                 0.02 * life_ns), (name, states)

    def assert_naps_add_up(self, truth):
        """The kernel's clocks divide a wake-up differently, so only their sum is the judge."""
        query = f"since=1h&tid={truth['tid']}"
        thread, = self.daemon.api("threads?" + query)["threads"]
        life_ns = instant_ns(thread["end"]) - instant_ns(thread["start"])
        assert (sum(thread[state] for state in STATES) ==
                approx(truth["wall_ns"], abs=0.02 * life_ns))
        for state in ("runnable", "blocked"):
            stacks = self.daemon.folded(f"{query}&metric={state}")
            self.assert_sampled(stacks.through(truth["function"]), thread[f"{state}_ns"], state)


class TestTimes(TimeTest):
    @classmethod
    def setup_class(cls):
        cls.add_class_cleanup(SECOND_CPU.write_text, "1")
        SECOND_CPU.write_text("0")
        super().setup_class()
        cls.set_second_cpu("1")

    @classmethod
    def set_second_cpu(cls, *states):
        """A CPU that had no clock may have had code mapped on it, which counts as a loss."""
        def losses():
            return cls.daemon.now() and cls.daemon.api("status")["losses"]["mapping_events"]

        before = losses()
        for state in states:
            SECOND_CPU.write_text(state)
        wait_until(lambda: losses() > before, "the second CPU has a clock again")

    def test_a_thread_that_is_moved_in_its_sleep_while_others_come_and_go(self):
        found = self.measure("migrate", "move_migrant", "churn")
        self.assert_true_to_its_clocks(found["migrate"])

    def test_naps_of_microseconds_keep_their_total(self):
        self.assert_naps_add_up(self.measure("tiny_naps", "churn")["tiny_naps"])

    def test_a_quota_makes_a_thread_runnable_and_never_blocked(self):
        """The thread's own clocks leave out its start and exit, so the quota must spare those."""
        group = Path("/sys/fs/cgroup/fifth")
        (group.parent / "cgroup.subtree_control").write_text("+cpu")
        group.mkdir()
        self.add_cleanup(group.rmdir)
        enter = ("sh", "-c", f'echo $$ >{group}/cgroup.procs && exec "$@"', "sh")
        truth, = self.measure(
            "load_under_quota", prefix=enter,
            meanwhile=lambda: (group / "cpu.max").write_text("20000 100000")).values()
        thread, = self.daemon.api(f"threads?tid={truth['tid']}")["threads"]
        assert thread["runnable_ns"] > 0.75 * truth["wall_ns"]
        self.assert_true_to_its_clocks(truth, ["cpu_ns"], ["runnable_ns", "blocked_ns"])
        waits = self.daemon.folded(f"since=5m&metric=runnable&tid={truth['tid']}")
        self.assert_share(waits.through("load_under_quota", "[cpu quota]"), waits, 0.8)

    def test_a_neighbour_is_not_a_quota(self):
        truth = self.measure("full_load", "half_load", prefix=("taskset", "-c", 0))["full_load"]
        waits = self.daemon.folded(f"since=5m&metric=runnable&tid={truth['tid']}")
        assert waits
        assert not waits.through("[cpu quota]")

    def test_a_cpu_that_was_offline_is_sampled(self):
        on_second = ("taskset", "-c", 1)
        self.assert_true_to_its_clocks(self.measure("full_load", prefix=on_second)["full_load"])
        self.set_second_cpu("0", "1")
        self.assert_true_to_its_clocks(self.measure("full_load", prefix=on_second)["full_load"])

    def assert_the_last_seconds_follow_the_clock(self):
        """A window starts from when it is asked for, and ends when the totals have been read."""
        asked = time.time_ns()
        window = self.daemon.api("threads?pid=1&since=2s")["window"]
        answered = time.time_ns()
        times = [asked, instant_ns(window["start"]) + 2 * SECOND, answered]
        assert times == sorted(times)
        assert asked - MS <= instant_ns(window["end"]) <= answered + MS, (times, window)
        assert (window["gaps"], window["captured_ns"]) == ([], length_ns(window))

    def test_steps_of_the_clock_change_no_duration(self):
        def step(seconds):
            time.sleep(1)
            step_clock(seconds)

        earlier = []
        for seconds in (3600, -3600):
            earlier.append(self.measure("half_load", meanwhile=lambda: step(seconds))["half_load"])
            for truth in earlier:
                self.assert_true_to_its_clocks(truth)
            self.assert_the_last_seconds_follow_the_clock()


@pytest.mark.cpus(1)
class TestRhythms(TimeTest):
    def test_light_and_heavy_loads(self):
        for truth in self.measure("light_load", "half_load", "full_load").values():
            self.assert_true_to_its_clocks(truth, ["cpu_ns"])

    def test_a_job_with_the_period_of_the_samples(self):
        self.assert_true_to_its_clocks(self.measure("in_step")["in_step"], ["cpu_ns"])


@pytest.mark.long
class TestManyNaps(TimeTest):
    def test_a_hundred_thousand_naps_keep_their_total(self):
        self.assert_naps_add_up(self.measure("many_tiny_naps")["many_tiny_naps"])


@pytest.mark.long
@pytest.mark.cpus(8)
class TestEightCores(TimeTest):
    def test_each_of_eight_full_cores_has_its_time(self):
        """Eight CPUs share one instruction clock, so a thread's start and exit take tens of
        milliseconds, which its own measuring leaves out. Totals are held to the whole life's."""
        assert os.cpu_count() == 8
        spinners = [self.start_ready("taskset", "-c", cpu, native("rhythms"), "full_load")
                    for cpu in range(8)]
        for spinner in spinners:
            self.go(spinner)
        found = [truths(spinner.stdout.read())["full_load"] for spinner in spinners]
        usages = [os.wait4(spinner.pid, 0)[2] for spinner in spinners]
        self.daemon.now()
        assert sum(truth["cpu_ns"] for truth in found) > 16 * SECOND, found
        for spinner, truth, usage in zip(spinners, found, usages):
            threads = self.daemon.api(f"threads?since=5m&pid={spinner.pid}")["threads"]
            assert sum(thread["cpu_ns"] for thread in threads) == approx(
                (usage.ru_utime + usage.ru_stime) * SECOND, abs=0.02 * truth["wall_ns"])
            self.assert_samples_match(truth, ["cpu_ns"], truth["wall_ns"])
