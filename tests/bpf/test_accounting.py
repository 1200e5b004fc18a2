"""Every thread's time is accounted for, and lands in the function that spent it."""
import math
import time

import pytest
from pytest import approx

from support.common import (IS_ARM64, MS, SECOND, STATES, folded, functions, instant_ns, length_ns,
                            read_until, report, truths, workload)
from support.live import LiveTest, losses

SECONDS = 5
# Emulated CPUs take turns, and a turn ends at the next timer. So a slow tick decides when the
# napper's moments on a CPU end, instead of falling into them, and finds only a third of them.
one_cpu = pytest.mark.cpus(1)


def comparable_states(function):
    """The kernel's CPU clock for a thread starts at its wake-up, before the thread is on a CPU;
    dwell counts that moment as runnable. Over thousands of naps it adds up, so there the two
    can be compared only as a sum."""
    if function == "short_naps":
        return [("cpu_ns", "runnable_ns"), ("blocked_ns",)]
    return [(state,) for state in STATES]


@pytest.mark.each_kernel
class Accounts:
    """Checks on a run of the account workload. A subclass captures it in its own way."""
    source = ()
    period_ns = 0

    @classmethod
    def load(cls, output):
        cls.truths = truths(output)
        cls.report = report("threads", *cls.source)
        cls.threads = {thread["thread"]: thread for thread in cls.report["threads"]}
        cls.stacks = {state: folded(*cls.source, "--metric", state.removesuffix("_ns"))
                      for state in STATES}

    def lifetime_ns(self, thread):
        window = self.report["window"]
        start = max(instant_ns(thread["start"]), instant_ns(window["start"]))
        return instant_ns(thread["end"] or window["end"]) - start

    def test_states_add_up_to_each_threads_lifetime(self):
        assert len(self.threads) == 9
        for name, thread in self.threads.items():
            lifetime = self.lifetime_ns(thread)
            assert (sum(thread[state] for state in STATES) ==
                    approx(lifetime, abs=0.02 * lifetime)), name

    def taken_by_napper_ns(self):
        """The kernel takes the napper's moments after its wake-ups from whichever thread still
        runs, which can be a spinner."""
        return max(0, self.truths["short_naps"]["cpu_ns"] - self.threads["napper"]["cpu_ns"])

    def test_totals_match_each_threads_own_clocks(self):
        for name, thread in self.threads.items():
            own = [truth for truth in self.truths.values() if truth["tid"] == thread["tid"]]
            for states in comparable_states(own[0]["function"]) if own else ():
                found = sum(thread[state] for state in states)
                expected = sum(truth[state] for truth in own for state in states)
                error = 0.02 * self.lifetime_ns(thread)
                taken = self.taken_by_napper_ns() * own[0]["function"].startswith("spin_")
                least = expected - error - taken * (states == ("runnable_ns",))
                most = expected + error + taken * (states == ("cpu_ns",))
                assert least <= found <= most, (name, states)

    def sample_ns(self, states):
        """The most time that one sample of these states stands for."""
        return self.period_ns

    def test_each_function_has_its_time_within_sampling_error(self):
        assert len(self.truths) == 9
        threads = {thread["tid"]: thread for thread in self.threads.values()}
        for name, truth in self.truths.items():
            found = {state: self.stacks[state].through(name).total() for state in STATES}
            for states in comparable_states(name):
                expected = sum(truth[state] for state in states)
                sample_ns = self.sample_ns(states)
                # Four standard deviations of a count of samples, and the clocks' own error.
                error = (4 * math.sqrt(max(expected, sample_ns) * sample_ns) +
                         0.02 * self.lifetime_ns(threads[truth["tid"]]))
                sampled = sum(found[state] for state in states)
                assert sampled == approx(expected, abs=error), (name, states)

    def test_two_spinners_on_one_cpu_are_runnable_and_never_blocked(self):
        for name in ("spin_left", "spin_right"):
            wall = self.truths[name]["wall_ns"]
            assert self.stacks["runnable_ns"].through(name).total() > 0.45 * wall
            assert self.stacks["blocked_ns"].through(name).total() < 0.01 * wall

    def test_a_thread_that_never_wakes_has_all_its_time_and_its_stack(self):
        """A recorded one also starts and ends, for which it may have to wait for a CPU."""
        thread = self.threads["ancient"]
        lifetime = self.lifetime_ns(thread) - thread["runnable_ns"]
        asleep = self.stacks["blocked_ns"].through("sleep_for_good", "asleep_from_the_start")
        assert asleep.total() == approx(lifetime, abs=0.02 * lifetime)

    def test_nothing_was_lost(self):
        assert losses(self.report) == {}
        assert self.report["quality"]["complete_stacks"] > 0.99


class TestRecorded(Accounts, LiveTest):
    period_ns = SECOND / 997
    options = ()

    @classmethod
    def setup_class(cls):
        path, done = cls.record(*cls.options, "--", workload("account"), SECONDS)
        cls.source = (path,)
        cls.load(done.stdout)


@one_cpu
class TestRecordedWithKprobe(TestRecorded):
    period_ns = SECOND / 199
    options = ("--resume-hook", "kprobe", "-F", 199)


class ServedAccounts(Accounts):
    period_ns = SECOND / 49
    options = ()

    @classmethod
    def setup_class(cls):
        process = cls.start_ready(workload("account"), SECONDS)
        cls.daemon = cls.serve("--buffer-mb", 64, *cls.options)
        cls.pid, cls.since = process.pid, cls.daemon.now()
        cls.go(process)
        output = read_until(process.stdout, "ready")
        cls.until = cls.daemon.now()
        cls.source = (cls.daemon.url, "--pid", cls.pid, "--since", cls.since, "--until", cls.until)
        cls.load(output)
        # Its last wait began just before `until`, and is too young to have been reported. It must
        # not arrive between two queries that are compared.
        cls.go(process)
        process.wait()
        cls.daemon.now()


@one_cpu
class TestServedWithinBudget(ServedAccounts, LiveTest):
    options = ("--budget", 5000)

    def test_waits_are_sampled_as_finely_as_the_cpu(self):
        assert self.report["quality"]["wait_threshold_ns"] == approx(self.period_ns, rel=0.01)


@one_cpu
class TestServed(ServedAccounts, LiveTest):
    """These threads wait more often than the default budget allows, so their waits are thinned."""

    def sample_ns(self, states):
        if states == ("cpu_ns",):
            return self.period_ns
        return self.report["quality"]["wait_threshold_ns"]

    def test_waits_are_thinned_at_most_fourfold(self):
        assert 1.9 < self.report["quality"]["wait_threshold_ns"] / self.period_ns < 4.1

    def totals(self, since, until):
        query = f"pid={self.pid}&since={since}&until={until}"
        threads = self.daemon.api("threads?" + query)["threads"]
        return [self.daemon.folded(query).total(),
                *(sum(thread[state] for thread in threads) for state in STATES)]

    def test_adjacent_windows_add_up_exactly(self):
        start = instant_ns(self.since)
        cuts = [f"{time // SECOND}.{time % SECOND:09}"
                for time in (start + 1234 * MS, start + 3777 * MS)]
        parts = map(self.totals, [self.since, *cuts], [*cuts, self.until])
        assert list(map(sum, zip(*parts))) == self.totals(self.since, self.until)

    def test_the_time_before_the_daemon_is_a_gap(self):
        answer = self.daemon.api(f"threads?pid={self.pid}&until={self.until}")
        gaps = answer["window"]["gaps"]
        assert [gap["start"] for gap in gaps] == [answer["window"]["start"]]
        ancient, = [thread for thread in answer["threads"] if thread["thread"] == "ancient"]
        assert (ancient["blocked_ns"] ==
                approx(length_ns(answer["window"]) - length_ns(gaps[0]), abs=MS))


class Counts:
    """Checks on a run of the counts workload."""

    def test_syscall_counts_and_errors_are_exact(self):
        counted = {row["name"]: (row["count"], row["errors"]) for row in self.syscalls["syscalls"]}
        expected = {"getppid": (20000, 0), "fchdir": (1200, 1200), "syscall_999": (4, 4),
                    "32:getpid": (0 if IS_ARM64 else 7, 0),
                    "clock_nanosleep": (10, 0), "execve": (3, 0),
                    "exit_group": (29, 0),
                    # glibc starts threads and programs with clone3 only on x86-64.
                    "clone": (32 if IS_ARM64 else 25, 0)}
        # Each call is counted, or reported as lost.
        missing = [true - found for name in expected
                   for true, found in zip(expected[name], counted.get(name, (0, 0)))]
        assert losses(self.syscalls) == {}
        assert min(missing) == 0, counted
        assert (max(sum(missing[::2]), sum(missing[1::2])) <=
                self.syscalls["quality"]["lost"]["nested_hook"]), counted

    def test_latency_and_the_calling_code(self):
        row, = [row for row in self.syscalls["syscalls"] if row["name"] == "clock_nanosleep"]
        # The test above holds the count to ten, less those that are reported as lost.
        assert row["count"] * 30 * MS <= row["total_ns"] <= self.truth["wall_ns"], row
        # A bucket spans at most half of its lower bound.
        assert 20 * MS <= row["p50_ns"] <= row["p99_ns"] <= row["max_ns"], row
        assert sum(bucket["count"] for bucket in row["histogram"]) == row["count"]
        assert "sleep_ten_times" in functions(row["callers"][0]["frames"])

    def test_spawn_counts_are_exact_by_stack(self):
        stacks = folded(*self.source, "--metric", "spawn")
        expected = {"start_threads": 4, "fork_children": 25, "spawn_programs": 3}
        assert {name: stacks.through("main", name).total() for name in expected} == expected
        assert stacks.total() == 32

    def test_the_spawn_tree_has_parents_stacks_and_exits(self):
        root, *children = report("threads", *self.source)["threads"]
        assert [child["parent_id"] for child in children] == [root["id"]] * 32
        forked = [child for child in children if "fork_children" in functions(child["spawn_stack"])]
        assert [child["exit_status"] for child in forked] == list(range(25))
        assert ([child["argv"] for child in children if child["comm"] == "true"] ==
                [self.true_argv] * 3)


class RecordedCounts(Counts):
    true_argv = ["true", "an argument"]

    @classmethod
    def setup_class(cls):
        path, done = cls.record("--", workload("counts"))
        cls.source = (path,)
        cls.truth = truths(done.stdout)["sleep_ten_times"]
        cls.syscalls = report("syscalls", path)


@pytest.mark.each_kernel
class TestRecordedCounts(RecordedCounts, LiveTest):
    pass


@pytest.mark.real_clock
class TestCountsWhileCpusRunAtOnce(RecordedCounts, LiveTest):
    pass


@pytest.mark.each_kernel
class TestServedCounts(Counts, LiveTest):
    true_argv = None  # Arguments can hold secrets.

    @classmethod
    def setup_class(cls):
        cls.daemon = cls.serve("--count-syscalls", "--buffer-mb", 64)
        process = cls.start_ready(workload("counts"))
        since = cls.daemon.now()
        cls.truth = truths(process.communicate("\n")[0])["sleep_ten_times"]
        time.sleep(0.1)
        cls.source = (cls.daemon.url, "--pid", process.pid, "--children", "--since", since,
                      "--until", cls.daemon.now())
        cls.syscalls = report("syscalls", *cls.source)
