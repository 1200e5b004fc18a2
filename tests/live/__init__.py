"""Tests that load BPF programs, and so run only inside tests/guest."""
import os

if not os.environ.get("DWELL_TEST_GUEST"):
    raise SystemExit("live tests load BPF programs; run them through tests/guest")
