"""PHP, unmodified and with no flags but those that turn on its JIT."""
import pytest

from support.stores import SOURCES, Captured, Sampled, other_version

JIT = ("-dopcache.enable_cli=1", "-dopcache.jit_buffer_size=16M")


class TestSampled(Sampled):
    source, sleeper = SOURCES / "store.php", "serve"

    @pytest.fixture(params=[
        pytest.param(("php",), id="debian"),
        pytest.param(("php", "-dopcache.jit=tracing", *JIT), id="debian-tracing"),
        pytest.param(("php", "-dopcache.jit=function", *JIT), id="debian-function",
                     marks=pytest.mark.long),
        other_version("php", "8.1", "php"), other_version("php", "8.5", "php"),
        other_version("php", "8.1", "php", "-dopcache.jit=tracing", "-dzend_extension=opcache",
                      *JIT),
        other_version("php", "8.5", "php", "-dopcache.jit=tracing", *JIT)])
    def runtime(self, request):
        return request.param


class TestCaptured(Captured):
    source, runtime, has_dozer = TestSampled.source, ("php", "-n"), False
