"""The cases that take minutes at their full size: make field-long."""
import os

from common import BUILD, SECOND, truths
from field import test_go, test_python, test_spawns, test_times, test_troubles
from field.stacks import StackTest, native


class FiveThousandSpawns(test_spawns.Spawns):
    each = 1250


class ManyPythons(StackTest):
    def test_a_quiet_python_keeps_its_frames_through_five_thousand_forks(self):
        daemon, shape = self.serve(), ("/usr/bin/python3", "-S", test_python.SHAPES)
        quiet = self.start_ready(*shape, "hot")
        daemon.api("labels?seconds=1&pid=1")
        self.start_ready(*shape, "forks", "quick").communicate("5000\n")
        self.go(quiet)
        stacks = daemon.folded(f"seconds=2&pid={quiet.pid}&metric=cpu")
        self.assert_share(stacks.through("<module>", "hot"), stacks, 0.99)


class PlainGo(test_go.GoTest):
    def test_a_service(self):
        self.check("go-plain")

    def test_a_service_of_a_current_go(self):
        self.check("newgo-plain")


class HugeDwarf(test_troubles.TroubleTest):
    def test_a_gigabyte_of_dwarf_holds_nothing_up(self):
        for name in ("huge", "huge-zstd"):
            with self.subTest(name):
                huge, other = self.work(BUILD / "field/long" / name), self.work(native("new"))
                self.wait_while_it_answers()
                self.assert_only_work(self.cpu_of(huge), "old_work", 300)
                self.assert_only_work(self.cpu_of(other).through("burn"), "new_work", 300)


class ManyNaps(test_times.TimeTest):
    def test_a_hundred_thousand_naps_keep_their_total(self):
        self.assert_naps_add_up(self.measure("many_tiny_naps")["many_tiny_naps"])


class EightCores(test_times.TimeTest):
    def test_each_of_eight_full_cores_has_its_time(self):
        self.assertEqual(os.cpu_count(), 8)
        spinners = [self.start_ready("taskset", "-c", cpu, native("rhythms"), "full_load")
                    for cpu in range(8)]
        for spinner in spinners:
            self.go(spinner)
        found = [truths(spinner.communicate()[0])["full_load"] for spinner in spinners]
        self.daemon.now()
        self.assertGreater(sum(truth["cpu_ns"] for truth in found), 16 * SECOND, found)
        for truth in found:
            self.assert_true_to_its_clocks(truth, ["cpu_ns"])
