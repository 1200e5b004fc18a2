"""Pushing over OTLP/HTTP. What it shares with Pyroscope's route is in test_push.py."""
import socket

import pytest

from support.common import BUILD, SECOND, run
from support.otlp import Receiver, partial_success, status
from support.pushing import BLOCKED, WINDOW, PushTest, sample


class TestOtlp(PushTest):
    option, server_class = "--otlp-url", Receiver

    def answer_first_with(self, answer):
        """Pushes two profiles, and returns the status and the log."""
        answers = [answer]
        self.server.behave = lambda body: answers.pop() if answers else self.server.take(body)
        pusher = self.pusher()
        return self.push(pusher, self.work(pusher, 1)), pusher.log()

    def test_profiles_arrive_whole_with_the_conventions_names(self):
        pusher = self.pusher("--push-labels", "region=eu")
        self.store(pusher, [sample(self.end + SECOND, "web", "main", "wait", kind=BLOCKED)])
        assert self.push(pusher, self.work(pusher, 2))["sent"] == 5
        assert self.server.totals() == self.truth
        assert {(path, headers["Content-Type"], headers["Content-Encoding"])
                for _, path, headers, _ in self.server.requests} == {
            ("/v1development/profiles", "application/x-protobuf", "gzip")}
        waits, *running = self.server.profiles
        assert waits["resource"] == {"service.name": "web", "host.name": socket.gethostname(),
                                     "region": "eu"}
        assert (waits["time_ns"], waits["duration_ns"]) == (self.start, WINDOW)
        assert (waits["type"], waits["period_type"]) == (("off_cpu", "nanoseconds"), ())
        assert waits["samples"][0][2] == {"dwell.state": "blocked", "dwell.idle": "false"}
        assert {(profile["type"], profile["period_type"]) for profile in running} == {
            (("cpu", "nanoseconds"),) * 2}
        ids = {profile["id"] for profile in self.server.profiles}
        assert (len(ids), {len(id) for id in ids}) == (5, {16})

    def test_a_restart_sends_nothing_twice(self):
        for _ in range(2):
            pusher = self.pusher()
            self.push(pusher, self.work(pusher, 2))
        assert self.server.totals() == self.truth

    @pytest.mark.parametrize("answer", [*(status(code, b"later") for code in (429, 502, 503, 504)),
                                        (200, {"Content-Type": "text/html"}, b"log in"), None])
    def test_what_may_be_tried_again_loses_nothing(self, answer):
        found, _ = self.answer_first_with(answer)
        assert (found["sent"], found["refused"], found["failed_requests"]) == (2, 0, 1)
        assert self.server.totals() == self.truth

    def test_retry_after_is_kept_to(self):
        self.answer_first_with(status(503, b"later", **{"Retry-After": "2"}))
        assert self.server.requests[1][0] - self.server.requests[0][0] >= 2

    @pytest.mark.parametrize("answer", [status(400, b"no good"), status(404, b"no good"),
                                        partial_success(1, b"no good"),
                                        (500, {"Content-Type": "text/plain"}, b"no good\n")])
    def test_anything_else_is_counted_and_not_sent_again(self, answer):
        found, log = self.answer_first_with(answer)
        assert (found["sent"], found["refused"], len(self.server.requests)) == (1, 1, 2)
        assert "it said: no good" in log

    def test_an_answer_that_is_too_long_is_not_asked_for_again(self):
        found, _ = self.answer_first_with((503, {}, bytes(2 << 20)))
        assert (found["sent"], found["refused"], len(self.server.requests)) == (1, 1, 2)

    def test_a_warning_is_logged(self):
        found, log = self.answer_first_with(partial_success(0, b"use gzip"))
        assert (found["sent"], found["refused"]) == (2, 0)
        assert "it said: use gzip" in log

    def test_two_servers_are_refused(self):
        done = run(BUILD / "tests/push", "--push-url", self.server.url, "--otlp-url",
                   self.server.url, self.folder, check=False)
        self.assert_refused(done, 2, "--push-url and --otlp-url exclude each other")
