"""One test of each outcome, for tests/plugins/test_batches.py."""
import pytest


@pytest.fixture
def failing_cleanup():
    yield
    raise OSError("the cleanup failed")


def test_passes():
    pass


def test_fails():
    assert "found" == "expected"


def test_is_skipped():
    pytest.skip("for a reason")


def test_fails_in_its_cleanup(failing_cleanup):
    pass
