"""A history whose file is damaged or removed, through a receiver, which loads no BPF."""
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import time
import urllib.request

from support.common import DWELL, ROOT, SECOND, Case, dwell, read_until, report, wait_until
from support.routes import ADMIN_TOKEN, write_tokens

RECORDING = ROOT / "tests/data/format-1-predicted.dwell"
HISTORY = ROOT / "tests/data/format-1.dwell"
ALL = "since=2023-11-14T00:00:00Z&until=2023-11-16T00:00:00Z"
BLOCK = 4096


def damage_notes(answer):
    return [note for note in answer["quality"]["notes"] if "damage" in note]


class Receiver:
    def __init__(self, test, folder, **environment):
        self.tokens, _, self.admin = write_tokens(test.scratch())
        self.process = subprocess.Popen(
            [DWELL, "serve", "--no-capture", "--accept", "--listen", "127.0.0.1:0", "--token-file",
             self.tokens, "--state-dir", folder], text=True, stderr=subprocess.PIPE,
            env={**os.environ, **environment})
        test.add_cleanup(self.stop)
        self.log = read_until(self.process.stderr, "try `dwell rank`")
        self.url, = (line.split()[-1] for line in self.log.splitlines() if "listening on" in line)

    def api(self, path):
        request = urllib.request.Request(f"{self.url}/api/v1/{path}",
                                         headers={"Authorization": f"Bearer {ADMIN_TOKEN}"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
            return json.load(answer)

    def take(self, recording):
        dwell("send", recording, "--to", self.url, "--token-file", self.admin)

    def stop(self):
        self.process.kill()
        self.process.wait()
        self.process.stderr.close()


class TestHistory(Case):
    def test_a_file_of_the_first_release_is_read_whichever_block_is_zeroed(self):
        whole, path = HISTORY.read_bytes(), self.scratch() / "history.dwell"
        totals = []
        for at in range(0, len(whole), BLOCK):
            harmed = whole[:at] + bytes(BLOCK) + whole[at + BLOCK:]
            path.write_bytes(harmed)
            answer = report("top", path, "--metric", "wall")
            totals.append(answer["total"] // SECOND)
            assert path.read_bytes() == harmed
            if totals[-1] < 72:
                assert "30.0 s from 2023-11-14T23:00:" in damage_notes(answer)[0]
        # Only blocks 6 and 7 hold chunks of full detail.
        assert totals == [72] * 6 + [66, 54, 72, 72]

    def test_the_daemon_serves_a_file_without_its_header_and_says_so(self):
        folder = self.scratch()
        (folder / "history.dwell").write_bytes(bytes(BLOCK) + HISTORY.read_bytes()[BLOCK:])
        daemon = Receiver(self, folder)
        assert "history.dwell was found damaged" in daemon.log
        history = daemon.api("status")["history"]
        assert "history.dwell was found damaged" in history["damage"]
        assert history["set_aside_bytes"] == HISTORY.stat().st_size
        answer = daemon.api(f"top?metric=wall&{ALL}")
        assert (answer["total"], damage_notes(answer)) == (72 * SECOND, [history["damage"]])

    def test_a_removed_folder_is_written_again_without_being_asked(self):
        folder = self.scratch() / "state"
        daemon = Receiver(self, folder)
        daemon.take(RECORDING)
        daemon.process.send_signal(signal.SIGSTOP)  # or it may write there before the folder goes
        shutil.rmtree(folder)
        daemon.process.send_signal(signal.SIGCONT)
        read_until(daemon.process.stderr, "its history was copied to")
        assert "another dwell is using it" in dwell(
            "serve", "--no-capture", "--listen", "127.0.0.1:0", "--state-dir", folder,
            check=False).stderr
        wait_until(lambda: not daemon.api("status")["history"]["failing"], "all is well again")
        daemon.stop()
        assert (report("top", folder / "history.dwell", "--metric", "wall")["total"] ==
                report("top", RECORDING, "--metric", "wall")["total"])

    def test_data_from_a_clock_that_was_ahead_can_be_asked_for(self):
        path = self.scratch() / "ahead.dwell"
        shutil.copy(RECORDING, path)
        ahead_ns = time.time_ns() - 1_700_000_000 * SECOND + 400 * 86400 * SECOND
        with sqlite3.connect(path) as file:
            file.execute("UPDATE segments SET clock_ns = clock_ns + ?", (ahead_ns,))
        file.close()
        daemon = Receiver(self, self.scratch())
        daemon.take(path)
        start = daemon.api("status")["history"]["start"]
        assert (daemon.api(f"top?metric=wall&since={start}")["total"] ==
                report("top", RECORDING, "--metric", "wall")["total"])

    def test_a_history_that_has_no_place_is_saved_elsewhere_at_the_stop(self):
        folder, elsewhere = self.scratch() / "state", self.scratch()
        daemon = Receiver(self, folder, TMPDIR=elsewhere)
        daemon.take(RECORDING)
        daemon.process.send_signal(signal.SIGSTOP)
        shutil.rmtree(folder)
        folder.write_text("in the way")
        daemon.process.send_signal(signal.SIGCONT)
        assert "was removed" in daemon.api("status")["history"]["trouble"]
        daemon.process.terminate()
        assert daemon.process.wait(60) == 1
        saved, = elsewhere.iterdir()
        assert f"could only be saved in {saved}" in daemon.process.stderr.read()
        assert (report("top", saved, "--metric", "wall")["total"] ==
                report("top", RECORDING, "--metric", "wall")["total"])
