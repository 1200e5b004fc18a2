"""CRuby, unmodified and with no flags but that for YJIT."""
import pytest

from support.stores import SOURCES, Captured, Sampled, other_version


class TestSampled(Sampled):
    source = SOURCES / "store.rb"

    @pytest.fixture(params=[
        pytest.param(("ruby",), id="debian"), pytest.param(("ruby", "--yjit"), id="debian--yjit"),
        *(other_version("ruby", version, "ruby") for version in ("3.2", "3.3", "3.4", "4.0")),
        *(other_version("ruby", version, "ruby", "--yjit") for version in ("3.3", "3.4", "4.0"))])
    def runtime(self, request):
        return request.param


class TestCaptured(Captured):
    source, runtime = TestSampled.source, ("ruby", "--disable-gems")

    def test_the_gvl_and_a_mutex_are_locks(self):
        ruby = self.start_ready(*self.runtime, self.source, "locks")
        kinds = {thread["stack"][thread["culprit"]]["function"]: thread["wait_kind"]
                 for thread in self.stuck(ruby)}
        assert kinds["Store.rest"] == "sleep"
        assert [kind for name, kind in kinds.items() if name.startswith("block")] == ["lock"]
        paths = self.daemon.api(f"rank?seconds=2&metric=blocked&pid={ruby.pid}")["paths"]
        assert ("lock", True) in {
            (path["waiting_on"]["kind"], "Store#price" in [f["function"] for f in path["frames"]])
            for path in paths}
