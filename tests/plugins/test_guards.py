"""Only echo is run here, so that a guard which fails loads nothing."""
import pytest

from support.common import run


@pytest.mark.parametrize("words", ["build/dwell record -- true", "dwell serve --listen 0",
                                   "dwell zoom -p 1 main", "dwell doctor", "tap raw record -a"])
def test_a_native_test_cannot_start_what_loads_bpf(words):
    with pytest.raises(pytest.fail.Exception, match="would load BPF"):
        run("echo", *words.split())


@pytest.mark.parametrize("words", ["dwell serve --no-capture", "dwell record --help", "dwell rank"])
def test_it_can_start_the_other_commands(words):
    assert run("echo", *words.split()).stdout == words + "\n"
