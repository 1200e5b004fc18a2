"""A stock server without frame pointers, read by stock clients."""
import os
import re
import subprocess

import pytest

from support.common import OUT, dwell, functions, report, run
from support.live import end
from support.redis import CLI, PORT, RedisTest

ROUTES = {"profile": "cpu", "offcpu": "offcpu", "wall": "wall", "syscalls": "syscall",
          "spawns": "spawn"}
# glibc's two frames below a thread's own function have names only with its debug symbols.
THREAD_START = re.compile(r"_*clone3?|libc\.so\.6\+0x")


class TestRedis(RedisTest):
    @classmethod
    def setup_class(cls):
        cls.daemon = cls.serve()
        cls.start_redis()
        cls.start_benchmark()

    def test_go_pprof_reads_all_five_routes_at_once(self):
        tool = run("go", "tool", "-n", "pprof").stdout.strip()
        environment = {**os.environ, "PPROF_TMPDIR": str(self.scratch())}
        self.add_cleanup(end, self.start("sh", "-c", "while sleep 1; do :; done"))
        clients = {route: self.start(*(("go", "tool", "pprof") if route == "profile" else (tool,)),
                                     "-top", "-cum", "-seconds", 5, "-timeout", 100,
                                     "-nodefraction=0",
                                     f"{self.daemon.url}/debug/pprof/{route}", env=environment)
                   for route in ROUTES}
        for route, client in clients.items():
            output, errors = client.communicate(timeout=120)
            assert client.returncode == 0, errors
            assert [line for line in errors.splitlines() if not line.startswith(
                ("Fetching profile over HTTP", "Please wait...", "Saved profile in"))] == []
            assert f"Type: {ROUTES[route]}\n" in output
            assert ("kernel_clone" if route == "spawns" else "aeMain") in output

    @pytest.mark.each_kernel
    def test_stacks_reach_main_or_their_threads_start(self):
        window = self.daemon.api("labels?seconds=6")["window"]
        query = f"pid={self.redis.pid}&since={window['start']}&until={window['end']}&metric="
        for metric in ("cpu", "offcpu", "runnable"):
            stacks = self.daemon.folded(query + metric)
            whole = stacks.where(lambda stack: "main" in stack or THREAD_START.match(stack[1]))
            self.assert_share(whole, stacks, 0.995)

    def test_the_first_path_goes_through_keys_command(self):
        run(*CLI, "debug", "populate", 300000)
        # redis-cli would take longer to read each answer than Redis to make it. With no pattern to
        # match, one callee would have about two thirds of the cost, and by chance be the culprit.
        client = self.start("sh", "-c", "while sleep 0.5; do printf 'KEYS key:*\\r\\nQUIT\\r\\n' "
                            f"| socat -t 60 -b 1000000 - TCP:127.0.0.1:{PORT}; done",
                            stdout=subprocess.DEVNULL)
        answer = report("rank", self.daemon.url, "--comm", "redis-server", "--seconds", 10)
        end(client)
        first = answer["paths"][0]
        assert "keysCommand" in functions(first["frames"])
        assert first["frames"][first["culprit"]]["function"] == "keysCommand"
        assert sum(path["cost"] for path in answer["paths"]) <= answer["total"]

        text = dwell("rank", self.daemon.url, "--comm", "redis-server", "--since",
                     answer["window"]["start"], "--until", answer["window"]["end"]).stdout
        (OUT / "rank-redis.txt").write_text(text)
        assert re.search(r" 1\. [\d.]+% keysCommand.* in redis-server\n", text)
        assert len(text.splitlines()) <= 36
