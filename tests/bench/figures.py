"""How a benchmark times a command, and shows a figure."""
import os
import subprocess
from collections import namedtuple

import pytest

from support.common import Case

MB = 1_000_000
Usage = namedtuple("Usage", "seconds bytes")


def usage_of(*command):
    """The CPU time and the peak memory of the quickest of three runs."""
    def once():
        with subprocess.Popen(map(str, command), stdout=subprocess.DEVNULL,
                              stderr=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert not status, command
        return Usage(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)

    return min(once() for _ in range(3))


@pytest.mark.long
class Figures(Case):
    @staticmethod
    def show(what, figure):
        print(f"# {what}: {figure}", flush=True)

    def aim(self, what, value, most, form):
        """A miss fails the benchmark, but the other figures are still measured."""
        self.show(what, f"{form.format(value)} (aim: at most {form.format(most)})")
        if value > most:
            self.add_class_cleanup(pytest.fail, f"missed the aim: {what}", pytrace=False)
