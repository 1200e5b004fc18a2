"""What dwell costs a server in each runtime, under as much load as one CPU can give it. That CPU
runs the client and the daemon too."""
import re
import time

import pytest

from bench.figures import Figures
from bench.live import memory_bytes
from eval.frameworks import Frameworks
from support.common import run
from support.live import end

SECONDS = 5


@pytest.mark.long
@pytest.mark.cpus(1)
@pytest.mark.instruction_clock(1)
class TestRuntimes(Figures, Frameworks):
    @classmethod
    def setup_class(cls):
        daemon = cls.serve()
        time.sleep(SECONDS)
        cls.idle_bytes = memory_bytes(daemon)
        end(daemon.process)

    @staticmethod
    def throughput(port):
        said = run("wrk", "-t1", "-c4", f"-d{SECONDS}s", f"http://127.0.0.1:{port}/hello",
                   timeout=None).stdout
        return float(re.search(r"Requests/sec: *(\S+)", said)[1])

    @pytest.mark.parametrize("server", ["tomcat", "express", "puma", "php_fpm"])
    def test_a_server(self, server):
        """Bare before and after, since a JIT goes on getting better."""
        port = getattr(self, server)()
        self.throughput(port)
        before = self.throughput(port)
        daemon = self.serve()
        self.throughput(port)
        watched = self.throughput(port)
        added = memory_bytes(daemon) - self.idle_bytes
        end(daemon.process)
        after = self.throughput(port)
        self.show(f"{server}, requests a second, bare", f"{before:,.0f} and {after:,.0f}")
        self.aim(f"{server}, throughput lost", 1 - 2 * watched / (before + after), 0.01, "{:.2%}")
        self.aim(f"{server}, memory above an idle daemon's", added / 1e6, 30, "{:.0f} MB")
