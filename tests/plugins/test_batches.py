"""The totals cannot hide a failure."""
import os
import sys

from support.common import ROOT, run


def test_every_outcome_arrives_and_a_batch_that_dies_fails(tmp_path):
    done = run(sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "tests/data/outcomes",
               cwd=ROOT, env={**os.environ, "OUT": str(tmp_path)}, check=False)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "1 passed, 4 failed, 1 skipped")
    for words in ("'found' == 'expected'", "the cleanup failed", "for a reason",
                  "ended with status 0 before this test did"):
        assert words in done.stdout
