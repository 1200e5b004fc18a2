"""Node, unmodified. Flags only hold it to one tier."""
import pytest

from support.common import run
from support.stores import SOURCES, Captured, Sampled, other_version

recent = pytest.mark.skipif(int(run("node", "-p", "parseInt(process.versions.node)").stdout) < 20,
                            reason="this machine's Node is older than 20")


class TestSampled(Sampled):
    source = SOURCES / "store.js"

    @pytest.fixture(params=[
        pytest.param(("node",), id="installed", marks=recent),
        pytest.param(("node", "--no-opt"), id="installed--no-opt", marks=recent),
        *(other_version("nodejs", version, "node", *tier) for version in ("20", "22", "24", "26")
          for tier in ((), ("--no-opt", "--no-maglev"), ("--jitless",)))])
    def runtime(self, request):
        return request.param


@recent
class TestCaptured(Captured):
    source, runtime, has_dozer = TestSampled.source, ("node",), False
