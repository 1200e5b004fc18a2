"""Every thread of the daemon at once. ThreadSanitizer ends it at the first race."""
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.common import BUILD, ROOT, dwell, workload
from support.live import LiveTest
from support.routes import READING


@pytest.mark.long
@pytest.mark.cpus(1)
@pytest.mark.instruction_clock(1)
class TestThreads(LiveTest):
    def test_capture_queries_counting_and_a_zoom_together(self):
        daemon = self.serve("--source-root", ROOT / "tests")
        self.start("sh", "-c", "while sleep 3; do :; done")
        target = self.start_ready(BUILD / "zoom/flows", "threads")
        paths = [path for method, path in READING if method == "GET" and "diff" not in path]
        with ThreadPoolExecutor(4) as pool:
            zoom = pool.submit(dwell, "zoom", "-p", target.pid, "serve", "--seconds", 2,
                               check=False)
            statuses = set(pool.map(lambda path: daemon.request(path).status,
                                    2 * ["/api/v1/syscalls?seconds=1", *paths]))
        daemon.process.terminate()
        log = daemon.process.stderr.read()
        assert (daemon.process.wait(), statuses) == (0, {200}), log
        assert zoom.result().returncode == 0, zoom.result().stderr

    def test_a_recording(self):
        assert "saved" in self.record("-F", 49, "--", workload("counts"))[1].stderr
