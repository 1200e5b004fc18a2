"""The faults of test_faults.py and test_more_faults.py that a client sets off, each switched on for
a while in a service that has been at rest. test_incidents.py has those of the other kinds."""
import random
import time

import pytest

from eval import test_faults, test_more_faults
from eval.host import stop_family
from eval.test_incidents import CALM_SECONDS, LEARNING_SECONDS, Incidents

# Nor does the end of its client end a wait for a full pipe.
NO_CLIENT = ("python_logs_to_a_pipe_that_nobody_reads", "a_log_socket_is_full",
             "stuck_follows_a_row_that_is_never_released", "redis_waits_for_its_disk",
             "redis_is_stopped", "a_memory_limit", "a_frozen_server", "memcached_is_stopped",
             "perl_feeds_a_slow_compressor", "rsync_is_throttled")
# A service at rest that starts to compute is no incident. test_incidents.py has these under a load.
ONLY_COMPUTE = ("postgresql_scans", "go-hot")
ANY_KIND = "slowdown|hang|more load"


class Switched(Incidents):
    def after_learning(self, start_client, *arguments):
        time.sleep(LEARNING_SECONDS)
        self.client, self.begun = start_client(*arguments), time.time()

    def load(self, *arguments):
        self.after_learning(super().load, *arguments)

    def repeat(self, *arguments):
        self.after_learning(super().repeat, *arguments)

    def assert_cause(self, *words):
        time.sleep(random.Random(self.name).randint(5, 60))
        stop_family(self.client)
        end = time.time()
        time.sleep(CALM_SECONDS)
        assert self.result_of(self.name, self.begun, end, ANY_KIND, words) == "found"
        # What the test goes on to check is about `rank`.
        raise Found


class Found(Exception):
    pass


def cases(*classes):
    for owner in classes:
        for name, test in vars(owner).items():
            if not name.startswith("test_") or name.removeprefix("test_") in NO_CLIENT:
                continue
            lists = [mark.args[1] for mark in getattr(test, "pytestmark", ())
                     if mark.name == "parametrize"]
            for each in lists[0] if lists else [()]:
                values = getattr(each, "values", each if isinstance(each, tuple) else (each,))
                label = "-".join((name.removeprefix("test_"), *values[:1]))
                if label not in ONLY_COMPUTE:
                    yield pytest.param(test, values, id=label)


@pytest.mark.long
class TestSwitched(Switched):
    php = test_faults.TestOtherFaults.php

    @pytest.mark.parametrize("test, values", cases(
        test_faults.TestFaults, test_faults.TestOtherFaults, test_more_faults.TestMoreFaults))
    def test_it_is_found(self, test, values, request):
        self.name = request.node.callspec.id
        with pytest.raises(Found):
            test(self, *values)
