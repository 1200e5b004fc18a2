"""Records the tutorial's programs for the native tests, and guards a daemon's source."""
import json
import signal

import pytest

from support.common import BUILD, DWELL, OUT, ROOT, dwell, read_until, report, run
from support.live import LiveTest, as_user

CASES = ROOT / "tests/workloads/cases"


class TestSource(LiveTest):
    def assert_saved(self, path, culprit):
        path.chmod(0o644)
        assert culprit in [row["function"] for row in report("top", path)["functions"]]

    @pytest.mark.saves("case-lookup.dwell", "case-fft.dwell")
    def test_the_tutorials_programs_are_recorded(self):
        for name, culprit in ("lookup", "find_item"), ("fft", "bit_reverse"):
            path = OUT / f"case-{name}.dwell"
            dwell("record", "-F", 199, "-o", path, "--", BUILD / "cases" / name)
            self.assert_saved(path, culprit)

    @pytest.mark.saves("case-words.dwell")
    def test_a_script_is_recorded(self):
        """It waits until dwell has recognised its interpreter, which takes a guest seconds."""
        path = OUT / "case-words.dwell"
        script = self.start_ready(
            "/usr/bin/python3", "-IS", "-c", "import runpy, sys; print('ready', flush=True); "
            "input(); runpy.run_path(sys.argv[1])", CASES / "words.py")
        recorder = self.start(DWELL, "record", "-F", 99, "-o", path, "-p", script.pid)
        read_until(recorder.stderr, "Ctrl-C")
        script.communicate("\n")
        recorder.send_signal(signal.SIGINT)
        assert recorder.wait(300) == 0
        self.assert_saved(path, "Index.add")

    def test_a_daemon_shows_source_only_to_those_with_full_rights(self):
        config = self.scratch() / "dwell.conf"
        config.write_text(f"source-root = {CASES}\n")
        daemon = self.serve("--config", config)
        run(*as_user(1234), BUILD / "cases/lookup")
        route = "/api/v1/source?function=find_item"
        assert "item->id != id" in daemon.get(route).decode()

        asking = ["explain", daemon.url, "--comm", "lookup", "--function", "find_item", "--json"]
        assert json.loads(dwell(*asking).stdout)["frames"][-1]["summary_from"] == "comment"
        own = json.loads(run(*as_user(1234), DWELL, *asking).stdout)
        assert (own["frames"][-1]["function"], own["frames"][-1]["summary"],
                own["excerpt"]) == ("find_item", None, None)
        assert "full rights" in " ".join(own["quality"]["notes"])
        listing = json.loads(run(*as_user(1234), "curl", "-s", "--noproxy", "*",
                                 daemon.url + route).stdout)["listing"]
        assert (listing["text"], listing["source"]) == (None, None)
        assert listing["lines"]

        checkout = json.loads(run(*as_user(1234), DWELL, *asking, "--source-root", CASES).stdout)
        assert "item->id != id" in checkout["excerpt"]["text"]
