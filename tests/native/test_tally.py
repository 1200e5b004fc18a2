"""The totals of tests/run cannot hide a failure."""
import contextlib
import io
import unittest

from tally import Stage, summarize


def stage_of(status, *lines):
    stage = Stage("some tests")
    with contextlib.redirect_stdout(io.StringIO()):
        stage.read(lines)
        stage.end(status)
    return stage


class Tally(unittest.TestCase):
    def test_a_failure_names_what_runs_it_again(self):
        stage = stage_of(1, "not ok live.test_a.B.test_c (kind='x') (1.0 s)",
                         "not ok setUpClass (field.test_d.E) (2.0 s)", "not ok 3 /unit/name",
                         "not ok web: a view (of two) draws (0.5 s)")
        self.assertEqual([failure.test() for failure in stage.failures],
                         ["live.test_a.B.test_c", "field.test_d.E", None, "a view (of two) draws"])
        self.assertTrue(stage.is_whole)

    def test_a_stage_that_dies_or_is_empty_fails(self):
        for stage in (stage_of(125, "ok a"), stage_of(0), stage_of(125, "not ok a")):
            self.assertFalse(stage.is_whole)
            self.assertIn("ended with status", stage.failures[-1].lines[0])

    def test_the_summary_names_second_tries_and_failures(self):
        failed = stage_of(1, "ok a", "ok b # SKIP why", "not ok c", "#   the reason")
        retried = stage_of(1, "not ok d").failures
        with contextlib.redirect_stdout(io.StringIO()) as text:
            self.assertEqual(summarize([failed], retried), 1)
        self.assertEqual(text.getvalue().splitlines()[1:], [
            "Needed a second try, in some tests: d", "FAILED, in some tests: c", "#   the reason",
            "1 failed at first and passed at a second try", "1 passed, 1 failed, 1 skipped"])
