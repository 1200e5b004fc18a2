"""Profilers that follow frame pointers cannot get through Debian's Redis."""
from support.common import run
from support.redis import BENCHMARK, RedisTest


class TestFramePointers(RedisTest):
    @classmethod
    def setup_class(cls):
        cls.start_redis()

    def test_perf_record_reaches_main_in_no_stack(self):
        path = self.scratch() / "perf.data"
        run("perf", "record", "-g", "-e", "cpu-clock", "-F", 499, "-N", "-B", "--no-bpf-event",
            "-p", self.redis.pid, "-o", path, "--", *BENCHMARK, "-n", 3000)
        stacks = run("perf", "script", "-i", path, "-F", "ip,sym").stdout.split("\n\n")
        assert len(stacks) > 50
        assert [stack for stack in stacks if "main" in stack.split()] == []

    def test_offcputime_reaches_main_in_no_stack(self):
        output = run("/usr/sbin/offcputime", "-p", self.redis.pid, 3).stdout
        assert "redis-server" in output
        assert "main" not in output.split()
