"""What makes a recording's stacks true."""
import math
import re

from pytest import approx

from support.common import BUILD, MS, SECOND, dwell, folded, report, wait_until
from support.extents import check_names
from support.live import LiveTest

MARKS = ("[truncated]", "[no stack]", "[lost]")
WORKS = ("old_work", "new_work")
# How the stack of a program, a thread or the dynamic linker starts.
START = re.compile(r"(_start|_*clone3?|\[new thread\])(;.*)?|"
                   r"ld-linux[^;]*\+0x\w+(;_dl_(start|init)(;.*)?)?")
# Only in these can a thread be without a stack of its own.
WITHOUT_USER = {"do_exit_[k]", "do_execveat_common_[k]"}


def native(name):
    return BUILD / "field/native" / name


def is_marked(stack):
    return stack[1] in MARKS


def user_frames(stack):
    return [name for name in stack[1:] if not name.endswith("_[k]")]


def whole_stacks(path, metric):
    """Returns the recording's whole stacks, and all of them. A stripped program's entry has no
    name, but it is what calls libc's."""
    entries = {user[0] for user in map(user_frames, folded(path))
               if user[1:2] == ["__libc_start_main"] and "+0x" in user[0]}

    def is_whole(stack):
        user = user_frames(stack)
        if not user:
            return WITHOUT_USER & set(stack)
        return START.fullmatch(";".join(user)) or user[0] in entries

    stacks = folded(path, "--metric", metric)
    return stacks.where(is_whole), stacks


# For tests of time on the CPU alone. In a guest, the stacks of waits cost more than those.
FEW_WAITS = ("--budget", 50)


class StackTest(LiveTest):
    frequency = 199

    @classmethod
    def serve(cls, *options, **more):
        """With the buffers that `record` has, which outlast a slow spell of the guest."""
        return super().serve("-F", cls.frequency, "--buffer-mb", 64, *options, **more)

    def watch(self, selection, samples, *names, until=bool):
        """Returns a query for a window from now on. It is as long as it takes this guest to give
        that many samples on the CPU, one through each of the names, and what `until` asks of it."""
        since = self.daemon.now()

        def is_enough():
            now = self.daemon.api("labels?seconds=1&pid=1")["window"]["end"]
            query = f"{selection}&since={since}&until={now}"
            return (self.daemon.api("labels?metric=cpu&" + query)["quality"]["samples"] >= samples
                    and all(map(self.daemon.folded(query + "&metric=cpu").through, names))
                    and until(query) and query)

        return wait_until(is_enough, f"there are {samples} samples, also in {names}", seconds=240)

    def assert_names_are_right(self, path, at_least, *selection):
        pprof = self.scratch() / "wall.pb.gz"
        dwell("export", "--format", "pprof", "-o", pprof, path, *selection)
        checked, wrong = check_names(pprof.read_bytes())
        assert wrong[:5] == []
        assert checked > at_least

    def assert_whole_or_marked(self, path):
        for metric in ("cpu", "offcpu"):
            whole, stacks = whole_stacks(path, metric)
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
