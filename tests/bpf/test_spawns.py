"""Processes that live for milliseconds, asked about when all have gone."""
from collections import Counter

import pytest

from support.common import MS, functions, report
from support.stacks import StackTest, native, whole_stacks

WAYS = ("by_fork", "by_vfork", "by_posix_spawn", "by_execveat")


class TestSpawns(StackTest):
    each = 60

    @classmethod
    def setup_class(cls):
        cls.path, _ = cls.record("-F", cls.frequency, "--", native("brood"), cls.each,
                                 native("new"), timeout=3000)
        cls.threads = report("threads", cls.path, "--limit", 100000)["threads"]

    def spawned_in(self, name):
        return [thread for thread in self.threads if name in functions(thread["spawn_stack"] or [])]

    def test_counts_and_parents_are_exact(self):
        assert len(self.threads) == 1 + len(WAYS) * (1 + self.each) + 4
        starters = [thread["id"] for thread in self.threads
                    if thread["pid"] == self.threads[0]["pid"]][1:]
        for way, starter in zip(WAYS, starters, strict=True):
            last_argument = str(native("new")) if way == "by_fork" else "5"
            assert (Counter((child["parent_id"], child["exit_status"], child["argv"][-1])
                            for child in self.spawned_in(way)) ==
                    {(starter, 0, last_argument): self.each})

    def test_their_time_has_names(self):
        whole, stacks = whole_stacks(self.path, "cpu")
        self.assert_share(whole, stacks, 0.99)
        assert report("top", self.path, "--metric", "cpu")["quality"]["named_frames"] > 0.95
        # A child can overshoot its 5 ms, so only the least is known.
        for name, count in [("by_fork", self.each), ("new_work", 3 * self.each)]:
            least = count * 5 * MS
            assert stacks.through(name, "burn").total() > least - self.sampling_error_ns(least), (
                name)

    def test_a_failed_exec_changes_nothing(self):
        child, = self.spawned_in("fail_to_exec")
        assert ((child["comm"], child["argv"], child["exit_status"]) ==
                ("brood", self.threads[0]["argv"], 9))

    def test_long_arguments_are_cut_and_marked(self):
        child, = self.spawned_in("pass_long_arguments")
        assert (child["argv"][0], set(child["argv"][1])) == ("true", {"x"})
        assert [thread for thread in self.threads if thread["argv_truncated"]] == [child]

    def test_an_orphan_keeps_its_true_parent(self):
        child, = self.spawned_in("orphan")
        parent, = [thread for thread in self.threads if thread["id"] == child["parent_id"]]
        assert (parent["exit_status"], child["exit_status"]) == (7, 8)


@pytest.mark.long
class TestFiveThousandSpawns(TestSpawns):
    each = 1250
