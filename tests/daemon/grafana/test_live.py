"""Grafana's calls against a running daemon. The native tests go through them in depth, with the
recording that is made here."""
import json
import time
import urllib.parse

import pytest

from support.common import BUILD, MS, OUT, dwell, instant_ns, run, workload
from support.live import LiveTest, as_user

ALICE, BOB = 4001, 4002
QUERIER = "/querier.v1.QuerierService/"
WALL = "wall:wall:nanoseconds:wall:nanoseconds"


class TestGrafana(LiveTest):
    @classmethod
    def setup_class(cls):
        folder = cls.scratch()
        for name, uid in (("alices-secret", ALICE), ("bobs-secret", BOB)):
            run("cp", "/bin/sleep", folder / name)
            cls.start(*as_user(uid), folder / name, 1000)
        cls.daemon = cls.serve()
        cls.start_ms = int(time.time() * 1000)
        cls.daemon.folded("seconds=1&pid=1")
        cls.end_ms = instant_ns(cls.daemon.now()) // MS

    def ask(self, uid, calls):
        """The JSON answers to several paths, each with its body or None."""
        words = [word for path, body in calls for word in (
            "--next", "-sS", "--fail-with-body", "-w", r"\n", self.daemon.url + path,
            *(() if body is None else ("--json", json.dumps(body))))]
        output = run(*as_user(uid), "curl", "--fail-early", *words[1:]).stdout
        answers = [json.loads(line) for line in output.split("\n") if line]
        assert len(answers) == len(calls)
        return answers

    def query(self, selector="{}", **more):
        return {"profileTypeID": WALL, "labelSelector": selector, "start": self.start_ms,
                "end": self.end_ms, **more}

    def test_a_user_sees_only_their_own_on_every_call(self):
        secrets = '{comm=~".*secret",idle=~".*"}'
        query = self.query(secrets)
        sides = {"leftQuery": WALL + secrets, "rightQuery": WALL + secrets}
        calls = [(QUERIER + "LabelValues", {"name": "comm", "matchers": [secrets, '{pid="1"}']}),
                 (QUERIER + "Series", {}),
                 (QUERIER + "SelectSeries", {**query, "step": 15, "groupBy": ["comm"]}),
                 (QUERIER + "SelectMergeStacktraces", query),
                 (QUERIER + "SelectMergeProfile", query),
                 (QUERIER + "Diff", {"left": query, "right": query}),
                 ("/pyroscope/render?" + urllib.parse.urlencode({"query": WALL + secrets}), None),
                 ("/pyroscope/render-diff?" + urllib.parse.urlencode(sides), None),
                 (QUERIER + "LabelNames", {"matchers": ['{comm="bobs-secret"}']})]
        *own, own_names = self.ask(ALICE, calls)
        *everything, names = self.ask(0, calls)
        for (path, _), hers, roots in zip(calls, own, everything):
            assert "alices-secret" in str(hers), path
            assert "bobs-secret" not in str(hers), path
            assert "bobs-secret" in str(roots), path
        assert own_names == {}
        assert "comm" in names["names"]

    def test_a_window_up_to_now_holds_the_wait_that_is_still_going_on(self):
        bob = '{comm="bobs-secret",idle=~".*"}'
        later = int(time.time() * 1000) + 3600_000
        stats, past, open_ended, future = self.ask(0, [
            (QUERIER + "GetProfileStats", {}),
            *((QUERIER + "SelectMergeStacktraces", self.query(bob, **times))
              for times in ({}, {"end": later}, {"start": later, "end": later + 1000}))])
        exported = self.daemon.folded(f"comm=bobs-secret&since={self.start_ms}&until={self.end_ms}")
        assert stats["dataIngested"]
        assert int(past["flamegraph"]["total"]) == exported.total()
        assert int(open_ended["flamegraph"]["total"]) > exported.total()
        assert future == {}
        timeline, = self.ask(0, [(QUERIER + "SelectSeries", self.query(bob, end=later, step=1))])
        last = timeline["series"][0]["points"][-1]
        assert int(last["timestamp"]) <= time.time() * 1000


@pytest.mark.saves("grafana.dwell")
class TestRecording(LiveTest):
    def test_a_recording_with_every_profile_type_is_saved_for_the_native_tests(self):
        path = OUT / "grafana.dwell"
        script = ('mkfifo "$2"; "$1" >"$2" & read -r _ <"$2"; tasks=$!; '
                  '"$0" >"$2" & read -r _ <"$2"; sleep 1.5; kill $! $tasks')
        dwell("record", "-F", 99, "-o", path, "--", "sh", "-c", script, workload("pool"),
              BUILD / "field/languages/go-parked", self.scratch() / "ready")
        assert "handle_request" in dwell("export", path, "--format", "folded").stdout
