"""`dwell record` stays out of its command's way."""
import os
import pty
import signal
import time

import pytest
from pytest import approx

from support.common import (BUILD, DWELL, OUT, SECOND, dwell, folded, read_until, report, run,
                            truths, workload)
from support.live import NOBODY, LiveTest, as_user, losses


class TestRecord(LiveTest):
    def test_input_output_and_exit_status_are_the_commands(self):
        script = "cat; echo warning >&2; ls /proc/$$/fd; grep SigBlk /proc/self/status; exit 42"
        path, done = self.record("--", "sh", "-c", script, input="hello\n", check=False)
        assert (done.returncode, done.stdout) == (42, "hello\n0\n1\n2\nSigBlk:\t0000000000000000\n")
        assert done.stderr.startswith("warning\n")
        assert f"saved {path}" in done.stderr
        assert ([(thread["comm"], thread["exit_status"])
                 for thread in report("threads", path)["threads"]] ==
                [("sh", 42), ("cat", 0), ("ls", 0), ("grep", 0)])

    def test_a_command_that_is_gone_at_once_has_its_names(self):
        """The guest's root is an overlay, as a container's is, so inodes prove nothing."""
        path, _ = self.record("--", "true")
        quality = report("top", path)["quality"]
        assert quality["complete_stacks"] == 1, quality["notes"]
        assert not [note for note in quality["notes"] if "could not be opened" in note]

    def test_under_sudo_the_command_and_the_file_are_the_callers(self):
        folder = self.scratch()
        rules = "/etc/sudoers.d/dwell-test"
        with open(rules, "w") as file:
            file.write("nobody ALL=(ALL) NOPASSWD: ALL\nDefaults !fqdn, !pam_acct_mgmt\n")
        self.add_cleanup(os.unlink, rules)
        program = folder / "dwell"
        run("cp", DWELL, program)
        done = run(*as_user(NOBODY), "sudo", program, "record", "-o", folder / "x.dwell", "--",
                   "sh", "-c", "id -u; id -G; echo $USER; kill -TERM $$", cwd=folder, check=False)
        assert (done.returncode, done.stdout) == (143, f"{NOBODY}\n{NOBODY}\nnobody\n"), done.stderr
        assert (folder / "x.dwell").stat().st_uid == NOBODY
        run(*as_user(NOBODY), program, "rank", "x.dwell", cwd=folder)

    def test_ctrl_c_saves_what_there_is(self):
        path = self.scratch() / "x.dwell"
        terminal, inside = pty.openpty()
        process = self.start("setsid", "--ctty", DWELL, "record", "-o", path, "--", "sh", "-c",
                             "echo ready; exec sleep 1000", stdin=inside)
        read_until(process.stdout, "ready")
        time.sleep(1.5)
        os.write(terminal, b"\x03")
        assert process.wait(60) == 128 + signal.SIGINT
        os.close(terminal)
        os.close(inside)
        thread, = report("threads", path)["threads"]
        assert (thread["argv"], thread["signal"]) == (["sleep", "1000"], signal.SIGINT)
        assert thread["blocked_ns"] > SECOND
        assert os.listdir(path.parent) == ["x.dwell"]

    def test_a_running_process_is_recorded_alone_and_left_running(self):
        target = self.start_ready(workload("account"), 1)
        path = self.scratch() / "x.dwell"
        process = self.start(DWELL, "record", "-o", path, "-p", target.pid)
        read_until(process.stderr, "Ctrl-C")
        self.go(target)
        read_until(target.stdout, "ready")
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
        assert target.poll() is None
        threads = report("threads", path)["threads"]
        assert [thread["pid"] for thread in threads] == [target.pid] * 9
        assert folded(path).through("asleep_from_the_start").total() > SECOND

    def test_the_whole_host_to_a_network_file_system(self):
        dwell("record", "-a", "--seconds", 1, "-F", 99, "-o", OUT / "host.dwell")
        names = report("labels", OUT / "host.dwell")["labels"]["comm"]
        assert {"kthreadd", "python3", "dwell"} <= set(names)

    def test_a_command_that_cannot_run_leaves_an_older_file_alone(self):
        path = self.scratch() / "x.dwell"
        path.write_text("older")
        self.assert_refused(dwell("record", "-o", path, "--", "/no/such", check=False), 127,
                            "cannot run /no/such")
        assert (os.listdir(path.parent), path.read_text()) == (["x.dwell"], "older")

    def test_wrong_calls(self):
        for arguments, status, words in [
            ((), 2, "exactly one thing"),
            (("-a", "-p", 1), 2, "exactly one thing"),
            (("-a", "-F", 0), 2, "from 1 to 10000"),
            (("-a", "--seconds", "soon"), 2, "not a duration"),
            (("-a", "-o", "/dev/null"), 2, "not a regular file"),
            (("-p", 4000000), 1, "no process 4000000"),
            (("-o", "/no/such/x", "--", "echo", "ran"), 125, "cannot create /no/such/x"),
        ]:
            self.assert_refused(dwell("record", *arguments, check=False), status, words)

    @pytest.mark.each_kernel
    def test_a_long_wait_keeps_its_large_stack_when_the_cpu_is_taken_back_at_once(self):
        path, done = self.record("-F", 99, "--", "taskset", "-c", 0, workload("overtaken"))
        truth = truths(done.stdout)["large_frame"]
        naps = folded(path, "--metric", "blocked").through("large_frame", "nap")
        assert naps.through("main") == naps
        assert naps.total() == approx(truth["wall_ns"] - truth["cpu_ns"] - truth["runnable_ns"],
                                      abs=0.02 * truth["wall_ns"])

    def test_a_thread_that_has_not_called_anything_yet_has_a_whole_stack(self):
        path, _ = self.record("-F", 997, "--", workload("births"), 400)
        stacks = folded(path, "--metric", "cpu")
        newborn = stacks.where(lambda stack: any("ret_from_fork" in frame for frame in stack))
        assert {stack[1] for stack in newborn} == {"clone3"}
        assert stacks.through("[truncated]", "clone3") == {}

    @pytest.mark.each_kernel
    @pytest.mark.saves("raw-{kernel}")
    def test_raw_records_are_saved_for_the_replay_tests(self, kernel):
        raw = OUT / f"raw-{kernel}"
        raw.mkdir(exist_ok=True)
        run(BUILD / "tests/tap", raw, "record", "-F", 199, "-o", raw / "live.dwell", "--", "sh",
            "-c", f"{workload('stacks')}; {workload('shapes')}; {workload('counts')}; "
            f"dd if=/dev/zero of={raw}/zeroes bs=1 count=500")  # Each write waits in a module.
        assert losses(report("rank", raw / "live.dwell")) == {}
