"""Which waits on a futex are hidden, and whose mutex it is."""
import time

from support.common import workload
from support.live import LiveTest, end


class TestFutexes(LiveTest):
    @classmethod
    def setup_class(cls):
        cls.daemon = cls.serve()

    def test_a_join_and_locks_are_told_apart_among_waits_on_shared_futexes(self):
        for name in ("futexes", "futexes-musl", "futexes-static"):
            program = self.start_ready(workload(name))
            threads = self.daemon.api(f"stuck?seconds=0.5&pid={program.pid}")["threads"]
            end(program)
            assert {thread["thread"] for thread in threads if thread["wait_kind"] == "child"} == {
                "join"}
            # The first thread holds the mutex, and musl's does not say so.
            holders = set() if name == "futexes-musl" else {name}
            assert {thread["thread"] for thread in threads if not thread["idle"]} == {
                "rwlock", "mutex", "cross", *holders}

    def test_a_deadlock_is_found_behind_a_hundred_other_mutexes(self):
        program = self.start_ready(workload("futexes"), "crowd")
        self.add_cleanup(end, program)
        answer = self.daemon.api(f"stuck?seconds=0.5&pid={program.pid}")
        assert ([thread["thread"] for thread in answer["threads"] if thread["deadlocked"]] ==
                ["cross", "cross"])
        assert [thread["owner_tid"] for thread in answer["threads"]
                if thread["thread"] == "crowd"] == [program.pid] * 100

    def test_a_deadlock_that_a_signal_ended_is_found_afterwards(self):
        program = self.start_ready(workload("futexes"))
        self.daemon.now()
        time.sleep(0.5)
        later = time.time()
        time.sleep(1)
        end(program)
        answer = self.daemon.api(f"stuck?pid={program.pid}&until={later}")
        deadlocked = [thread for thread in answer["threads"] if thread["deadlocked"]]
        assert [thread["thread"] for thread in deadlocked] == ["cross", "cross"]
