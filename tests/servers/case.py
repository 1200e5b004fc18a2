"""What the tests of each server share."""
import os
import signal

import pytest

from support.common import SECOND, functions, wait_until
from support.live import LiveTest

IDLE, DELAY = "idle", "delay"
QUIET_SECONDS = 4


@pytest.mark.long
@pytest.mark.real_clock
class ServerTest(LiveTest):
    comm = ""
    daemon = None
    runs_servers = True

    @classmethod
    def start_family(cls, *command, **options):
        """A server whose children end with it."""
        server = cls.start(*command, start_new_session=True, **options)
        cls.add_class_cleanup(os.killpg, server.pid, signal.SIGKILL)
        return server

    def assert_waits(self, function, verdict=DELAY):
        def found():
            threads = self.daemon.api(f"stuck?limit=200&comm={self.comm}")["threads"]
            return [thread for thread in threads if function in functions(thread["stack"])]

        threads = wait_until(found, f"a thread waits in {function}")
        assert [IDLE if thread["idle"] else "unclear" if thread["unclear"] else DELAY
                for thread in threads] == [verdict], [thread.get("because") for thread in threads]

    def assert_quiet(self, selection, least_threads):
        """One thread that is wrongly shown would have the whole window."""
        answer = self.daemon.api(f"rank?metric=blocked&{selection}&seconds={QUIET_SECONDS}")
        window_ns = QUIET_SECONDS * SECOND
        assert answer["total"] < window_ns / 4, answer["paths"][:1]
        assert answer["quality"]["idle_hidden_ns"] > (least_threads - 1) * window_ns
