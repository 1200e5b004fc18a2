"""diff --fail-above on real recordings."""
from common import dwell
from live.harness import LiveTest


class Gate(LiveTest):
    def test_the_gate_fails_a_command_that_became_slower(self):
        old, new = (self.record("--", "sleep", seconds)[0] for seconds in (0.5, 3))
        self.assertEqual(dwell("diff", old, new, "--fail-above", 50, check=False).returncode, 3)
