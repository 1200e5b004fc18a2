"""What cannot be read costs only its own names."""
import time
from pathlib import Path
from threading import Thread

from common import MS, folded, report, run
from field.stacks import StackTest, native

KPTR_RESTRICT = Path("/proc/sys/kernel/kptr_restrict")


def endless_name():
    """Valid C++. Each template argument names the one before it twice."""
    digits = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    return "_Z1fI1AIiiE" + "".join(f"S0_IS{digit}_S{digit}_E" for digit in digits) + "Evv"


class Troubles(StackTest):
    def test_hidden_kernel_addresses_cost_only_kernel_names(self):
        self.addCleanup(KPTR_RESTRICT.write_text, KPTR_RESTRICT.read_text())
        KPTR_RESTRICT.write_text("2")
        path, _ = self.record("-F", self.frequency, "--", "sh", "-c",
                              f"{native('old')} 300; sleep 0.2")
        stacks = folded(path)
        self.assertEqual({name for stack in stacks for name in stack if name.endswith("_[k]")} -
                         {"[softirq]_[k]"}, {"[kernel]_[k]"})
        self.assertGreater(stacks.through("sleep", "clock_nanosleep").total(), 190 * MS)
        self.assert_only_work(folded(path, "--metric", "cpu"), "old_work", 300)
        self.assertIn("kptr_restrict", " ".join(report("top", path)["quality"]["notes"]))

    def test_a_file_that_stalls_the_worker_is_given_up(self):
        bad = self.scratch() / "bad"
        run("objcopy", f"--redefine-sym=old_work={endless_name()}", native("old"), bad)
        daemon = self.serve("-F", self.frequency)

        def worker():
            return run("pgrep", "-P", daemon.process.pid, "-f", "worker names").stdout

        run(bad, 300)
        naming = Thread(target=daemon.now)
        naming.start()
        run(native("new"), 300)
        while naming.is_alive():
            asked = time.monotonic()
            daemon.get("/healthz")
            self.assertLess(time.monotonic() - asked, 5)
            naming.join(0.5)
        daemon.now()
        self.assert_only_work(daemon.folded("since=5m&metric=cpu&comm=new"), "new_work", 300)

        before = worker()
        run(bad, 300)
        daemon.now()
        self.assertEqual(worker(), before)
        stacks = daemon.folded("since=5m&metric=cpu&comm=bad").through("__libc_start_main")
        self.assert_sampled(stacks.where(lambda stack: any("bad+0x" in name for name in stack)),
                            600 * MS)
        notes = daemon.api("top?metric=cpu&comm=bad")["quality"]["notes"]
        self.assertIn(f"Names are missing for {bad}", " ".join(notes))
