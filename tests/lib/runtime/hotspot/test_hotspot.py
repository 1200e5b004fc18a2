"""HotSpot, unmodified. Flags only choose a tier or a collector."""
import pytest

from support.common import BUILD
from support.stores import SOURCES, Captured, Sampled, other_version


class Java:
    source = SOURCES / "Store.java"

    def command(self, runtime):
        """Of code that it has inlined, the JVM describes only the calls and the safepoints."""
        return (*runtime, "-XX:CompileCommand=quiet",
                "-XX:CompileCommand=dontinline,Store::compare", "-cp", BUILD / "field/languages",
                "Store")


class TestSampled(Java, Sampled):
    @pytest.fixture(params=[
        pytest.param(("java",), id="debian"), pytest.param(("java", "-Xint"), id="debian-Xint"),
        *(other_version("openjdk", version, "java", *flags) for version in ("11", "21", "23", "25")
          for flags in ((), ("-Xint",), ("-XX:TieredStopAtLevel=1",))),
        other_version("openjdk", "25", "java", "-XX:+UseZGC")])
    def runtime(self, request):
        return request.param


class TestCaptured(Java, Captured):
    runtime = ("java", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1")

    def test_a_monitor_and_a_reentrant_lock_have_their_holders(self):
        threads = {thread["thread"]: thread
                   for thread in self.stuck(self.start_ready(*self.command(self.runtime), "locks"))}
        for lock in ("book", "reserve"):
            waiters = [thread for name, thread in threads.items()
                       if name.startswith(f"{lock} waiter")]
            assert waiters
            for waiter in waiters:
                assert (waiter["wait_kind"], waiter["idle"]) == ("lock", False)
                assert waiter["owner_tid"] == threads[f"{lock} holder"]["tid"], waiter["thread"]
                assert waiter["stack"][waiter["culprit"]]["function"] == f"Store.{lock}"
