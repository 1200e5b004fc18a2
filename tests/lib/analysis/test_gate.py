"""diff --fail-above on real recordings."""
from support.common import dwell
from support.live import LiveTest


class TestGate(LiveTest):
    def test_the_gate_fails_a_command_that_became_slower(self):
        old, new = (self.record("--", "sleep", seconds)[0] for seconds in (0.5, 3))
        assert dwell("diff", old, new, "--fail-above", 50, check=False).returncode == 3
