"""What makes a recording's stacks true."""
import math
import re

from pytest import approx

from support.common import BUILD, MS, SECOND, dwell, folded, report, wait_until
from support.extents import check_names
from support.live import LiveTest

MARKS = ("[truncated]", "[no stack]", "[lost]")
WORKS = ("old_work", "new_work")
# Where a program, the dynamic linker or a thread starts.
START = re.compile(r"_start|ld-linux\S*\+0x\w+|_*clone3?|\[new thread\]")


def native(name):
    return BUILD / "field/native" / name


def is_marked(stack):
    return stack[1] in MARKS


def is_whole(stack):
    """A stripped program's entry has no name, but calls libc's. During exec and exit there are
    only the kernel's frames."""
    user = [name for name in stack[1:] if not name.endswith("_[k]")]
    return (not user or START.fullmatch(user[0]) or
            "+0x" in user[0] and user[1:2] in ([], ["__libc_start_main"]))


# For tests of time on the CPU alone. In a guest, the stacks of waits cost more than those.
FEW_WAITS = ("--budget", 50)


class StackTest(LiveTest):
    frequency = 199

    @classmethod
    def serve(cls, *options, **more):
        """With the buffers that `record` has, which outlast a slow spell of the guest."""
        return super().serve("-F", cls.frequency, "--buffer-mb", 64, *options, **more)

    def watch(self, selection, samples, *names):
        """Returns a query for a window from now on. It is as long as it takes this guest to give
        that many samples on the CPU, and one through each of the names."""
        since = self.daemon.now()

        def is_enough():
            until = self.daemon.api("labels?seconds=1&pid=1")["window"]["end"]
            query = f"{selection}&since={since}&until={until}"
            return (self.daemon.api("labels?metric=cpu&" + query)["quality"]["samples"] >= samples
                    and all(map(self.daemon.folded(query + "&metric=cpu").through, names))
                    and query)

        return wait_until(is_enough, f"there are {samples} samples, also in {names}", seconds=240)

    def assert_names_are_right(self, path, at_least, *selection):
        pprof = self.scratch() / "wall.pb.gz"
        dwell("export", "--format", "pprof", "-o", pprof, path, *selection)
        checked, wrong = check_names(pprof.read_bytes())
        assert wrong[:5] == []
        assert checked > at_least

    def assert_whole_or_marked(self, path):
        for metric in ("cpu", "offcpu"):
            stacks = folded(path, "--metric", metric)
            whole = stacks.where(is_whole)
            assert [stack for stack in stacks - whole if not is_marked(stack)][:3] == []
            self.assert_share(whole, stacks, 0.99)
        assert sum(report("top", path)["quality"]["lost"].values()) == 0

    def sampling_error_ns(self, expected_ns):
        """Four standard deviations of a count of samples."""
        return 4 * math.sqrt(expected_ns * SECOND / self.frequency)

    def assert_sampled(self, stacks, expected_ns, message=None):
        assert stacks.total() == approx(expected_ns, abs=self.sampling_error_ns(expected_ns)), (
            message)

    def assert_only_work(self, stacks, name, ms):
        """The two builds of the work program have their functions at the same place."""
        assert {frame for stack in stacks for frame in stack if frame in WORKS} == {name}, (
            stacks.most_common(3))
        self.assert_sampled(stacks.through(name), ms * MS)
