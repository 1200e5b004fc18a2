"""The linters, through make, which knows what has changed since they last passed."""
import pytest

from support.common import make

slow = pytest.mark.slow


@pytest.mark.parametrize("linter", [
    pytest.param("tidy", marks=slow), pytest.param("javascript", marks=slow), "format", "layers",
    "python", "shell", "go"])
def test_it_finds_nothing(linter):
    make("--keep-going", f"lint-{linter}", timeout=None)
