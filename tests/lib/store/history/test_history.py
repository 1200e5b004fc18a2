"""What happened earlier, whatever happened to the daemon or its disk since."""
import json
import shutil
import time

from pytest import approx

from support.common import (SECOND, dwell, instant_ns, length_ns, read_until, report, run,
                            wait_until, workload)
from support.live import LiveTest


def curl(url):
    return json.loads(run("curl", "-sS", "--fail", url).stdout)


def culprit(path):
    return path["frames"][path["culprit"]]["function"]


class TestHistory(LiveTest):
    def test_a_burst_from_before_a_kill_is_found_by_time_with_curl(self):
        folder = self.scratch()
        first = self.serve(state_dir=folder)
        # The first reading of each file is slow in a guest, and would put capture behind.
        run(workload("burst"), 100)
        first.now()
        began = time.time()
        run(workload("burst"), 1500)
        ended = time.time()
        # Nobody asks, so nothing but the daemon's own pace gets the burst stored.
        time.sleep(10)
        first.process.kill()
        first.process.wait()
        killed = time.time()

        second = self.serve(state_dir=folder)
        burst = f"{second.url}/api/v1/rank?since={began:.3f}&until={ended:.3f}&metric=cpu"
        wait_until(lambda: curl(burst + "&detail=minute")["window"]["resolution"] == 60 * SECOND,
                   "the first daemon's history is rolled up")
        answer = curl(burst)
        assert answer["window"]["gaps"] == []
        assert culprit(answer["paths"][0]) == "rebuild_index"
        assert answer["paths"][0]["cost"] > 1.2 * SECOND

        around = f"{second.url}/api/v1/threads?since={began:.3f}&until={second.now()}&pid=1"
        for detail in ("full", "minute", "hour"):
            answer = curl(f"{around}&detail={detail}")
            gap, = answer["window"]["gaps"]
            assert instant_ns(gap["start"]) / SECOND > killed - 10
            assert instant_ns(gap["end"]) / SECOND > killed
            # The gap is nobody's idle time. Totals are read a moment after a chunk's edge.
            assert (answer["threads"][0]["observed_ns"] ==
                    approx(length_ns(answer["window"]) - length_ns(gap), abs=SECOND / 2))
        rolled = curl(f"{second.url}/api/v1/rank?since=5m&comm=burst&detail=hour")
        assert culprit(rolled["paths"][0]) == "rebuild_index"

    def test_capture_goes_on_past_a_damaged_file_and_a_full_disk(self):
        folder = self.scratch()
        run("mount", "-t", "tmpfs", "-o", "size=8m", "none", folder)
        self.add_cleanup(run, "umount", "--lazy", folder)
        (folder / "history.dwell").write_text("not a database")
        daemon = self.serve(state_dir=folder)
        assert "nothing in it could be read. The file is set aside" in daemon.log

        def history():
            daemon.now()
            return daemon.api("status")["history"]

        with open(folder / "filler", "wb", buffering=0) as filler:
            filler.write(bytes(shutil.disk_usage(folder).free))
        wait_until(lambda: history()["failing"], "the disk is found full")
        assert "the disk is full" in read_until(daemon.process.stderr, "kept in memory")
        run(workload("burst"), 500)
        during = daemon.api("rank?comm=burst&metric=cpu")
        assert culprit(during["paths"][0]) == "rebuild_index"
        assert "in memory only" in " ".join(during["quality"]["notes"])
        assert b"degraded" in daemon.get("/healthz")

        # The disk is still full, but for the room that the daemon holds.
        daemon.process.terminate()
        assert daemon.process.wait(60) == 0
        assert "with what memory held" in daemon.process.stderr.read()
        (folder / "filler").unlink()
        after = report("rank", folder / "history-2.dwell", "--comm", "burst", "--metric", "cpu")
        assert (after["total"], after["window"]["gaps"]) == (during["total"], [])
        assert (folder / "history.dwell").read_text() == "not a database"

    def test_a_start_with_the_clock_400_days_ahead_loses_nothing(self):
        def step(seconds):
            time.clock_settime(time.CLOCK_REALTIME, time.time() + seconds)

        folder, query = self.scratch(), "rank?since=10m&comm=burst&metric=cpu"
        first = self.serve(state_dir=folder)
        run(workload("burst"), 300)
        before = first.api(query)
        first.process.terminate()
        first.process.wait(60)
        step(400 * 86400)
        try:
            second = self.serve(state_dir=folder)
            second.now()
        finally:
            step(-400 * 86400 - 3600)
        self.add_cleanup(step, 3600)
        after = second.api(query)
        assert ((after["total"], after["window"]["resolution"]) ==
                (before["total"], before["window"]["resolution"]))
        assert before["total"] > 0

    def test_a_command_that_removes_its_own_recording_is_recorded_whole(self):
        folder = self.scratch()
        script = f"rm {folder}/*; {workload('burst')} 300"
        dwell("record", "-o", folder / "test.dwell", "--", "sh", "-c", script)
        answer = report("rank", folder / "test.dwell", "--metric", "cpu", "--comm", "burst")
        assert (culprit(answer["paths"][0]), answer["window"]["gaps"]) == ("rebuild_index", [])
